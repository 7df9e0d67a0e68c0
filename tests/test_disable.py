"""`disable` and `enable`, judged by what the backends received."""

import threading

import pytest

from harness import LEGACY, eventually
from harness.background import in_background, recorded

TICKET = [{"read": "ticket:1"}, {"comment": "ticket:1"}]


def test_a_disabled_tool_is_refused_and_hidden_until_it_is_enabled(project, desk):
    project.serve(desk)
    agent = project.start(*TICKET)
    agent.allowed(desk, "comment", id=1)

    with agent.listen() as announcements:
        project.succeeds("disable", "desk__comment")
        assert agent.refused(desk, "comment", id=1).decision["cause"] == "disabled"
        assert next(announcements)["method"] == "notifications/tools/list_changed"
    agent.allowed(desk, "get_ticket", id=1)
    assert "desk__comment" not in agent.tools()
    assert [entry["name"] for entry in project.json("disable")] == ["desk__comment"]

    project.gateway.stop()
    project.serve()
    agent.refused(desk, "comment", id=1)
    project.start(*TICKET).refused(desk, "comment", id=1)

    project.succeeds("enable", "desk__comment")
    agent.allowed(desk, "comment", id=1)
    assert "desk__comment" in agent.tools()
    assert len(recorded(project, "disabled")) == len(recorded(project, "enabled")) == 2
    project.succeeds("audit", "verify")


def test_a_slip_in_the_name_disables_nothing(project, desk):
    project.configure(desk)

    assert "`desk__comment`" in project.fails("disable", "desk__coment").stderr
    assert project.json("disable") == []
    assert project.json("disable", "desk__coment", "--force")["changed"]
    assert project.json("enable", "desk__coment")["changed"]


@pytest.mark.parametrize("is_approved", [False, True])
def test_a_tool_disabled_while_a_run_waits_voids_its_approval(project, desk, is_approved):
    project.serve(desk)
    agent = project.start(
        {"comment": "ticket:1", "confirm": True}, {"pay": "account:A", "confirm": True}
    )
    comment = agent.call("desk__comment", id=1).decision["approval"]
    payment = agent.call("desk__pay", payee={"iban": "A"}).decision["approval"]
    if is_approved:
        project.succeeds("approve", comment)

    project.succeeds("disable", "desk__comment")
    agent.refused(desk, "comment", id=1)
    project.succeeds("enable", "desk__comment")

    assert "`desk__comment` was disabled" in project.fails("approve", comment).stderr
    assert agent.call("desk__comment", id=1).decision["verdict"] == "pending"
    assert desk.calls == []
    project.succeeds("approve", payment)
    agent.allowed(desk, "pay", payee={"iban": "A"})


def test_a_disabled_tool_gives_no_replay(project, desk):
    project.serve(desk)
    agent = project.start({"comment": "ticket:1", "confirm": True})
    project.succeeds("approve", agent.call("desk__comment", id=1).decision["approval"])
    agent.allowed(desk, "comment", id=1)
    assert agent.call("desk__comment", id=1).decision["replay"]

    project.succeeds("disable", "desk")

    agent.refused(desk, "comment", id=1)


@pytest.mark.parametrize("name", ["DESK_TOKEN", "./token"])
def test_a_disabled_credential_stops_the_server_that_uses_it(project, name):
    project.env["DESK_TOKEN"] = project.write("token", "a-test-secret").read_text()
    source = {"env" if name.isupper() else "file": name}
    keyed = project.mock("keyed", tools=["echo"], settings={"credential": source})
    plain = project.mock("plain", tools=["echo"])
    project.serve(keyed, plain)
    agent = project.start({"call": ["tool:keyed/echo", "tool:plain/echo"]})
    agent.allowed(keyed, "echo")

    project.succeeds("disable", name)

    agent.refused(keyed, "echo")
    agent.allowed(plain, "echo")


@pytest.mark.parametrize("shared", [False, True])
def test_a_disabled_server_loses_its_calls_and_its_processes(project, shared):
    mock = project.mock("m", "stdio", {"shared": shared}, tools=["echo", "hang"], era=LEGACY)
    project.serve(mock)
    agent = project.start({"call": "tool:m/*"})
    call = in_background(agent.call, "m__hang")
    eventually(lambda: mock.calls, "the call arrives")

    project.succeeds("disable", "m")

    assert call.result().decision["cause"] == "disabled"
    eventually(lambda: not mock.processes, "the server is gone")
    agent.refused(mock, "echo")
    assert (agent.tools(), mock.processes) == ({}, [])
    project.succeeds("enable", "m")
    agent.allowed(mock, "echo")


@pytest.mark.parametrize("name", ["api", "API_KEY"])
def test_a_disabled_host_loses_its_open_request_and_gets_no_more(web, name):
    site, other, finish = web.site(), web.site(), threading.Event()
    web.project.cleanup.callback(finish.set)
    web.project.env["API_KEY"] = "a-test-secret"
    web.configure(hosts={"api": {"url": site.url, "credential": {"env": "API_KEY"}}})
    site.pages["/stream"] = lambda visit: (visit.head(content_length=9), finish.wait())
    script = f"curl -sS {site.url}/stream; curl -sS {site.url}/next; curl -sS {other.url}/next"
    run = in_background(web.shell, [{"read": [f"{site.url}/**", f"{other.url}/**"]}], script)
    eventually(lambda: site.seen, "the stream opens")

    web.project.succeeds("disable", name)

    assert f"disabled `{name}`" in run.result().stdout
    assert (site.seen, other.seen) == (["GET /stream"], ["GET /next"])
