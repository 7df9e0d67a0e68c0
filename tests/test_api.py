"""Tools that the agent's own code runs: authorize, then report."""

import json
from urllib.parse import urljoin

import pytest

from harness import Agent, Backend, at_once, eventually
from harness.background import recorded
from harness.labelled import CFO, DOCUMENT, Office

READ = {"read": "ticket:1"}
COMMENT = {"comment": "ticket:1", "confirm": True}


def local(**settings):
    return Backend("own", **{"profile": "./profiles/desk.yaml", "local": True} | settings)


def post(agent, step, body, token=None):
    caller = Agent(agent.run, urljoin(agent.url, f"/v1/{step}"), token or agent.token)
    return caller.post(body if isinstance(body, str) else json.dumps(body), caller.headers())


def authorize(agent, tool, server="own", **arguments):
    response = post(agent, "authorize", {"server": server, "tool": tool, "arguments": arguments})
    assert response.status == 200, response.body
    return response.message


def report(agent, answer, status="succeeded"):
    return post(agent, "report", {"call": answer["call"], "status": status}).status


def outcomes(project):
    return [outcome["status"] for outcome in recorded(project, "outcome")]


@pytest.fixture
def served(project, desk):
    project.serve(desk, local())
    return project


def test_a_call_is_decided_and_its_own_run_reports_it_once(served):
    agent, other = served.start(READ), served.start(READ)

    allowed, denied = (authorize(agent, "get_ticket", id=number) for number in (1, 2))

    assert (allowed["verdict"], denied["verdict"]) == ("allow", "deny")
    assert denied["needs"] == [{"read": "ticket:2"}]
    assert "call" not in denied
    assert [report(by, allowed) for by in (other, agent, agent)] == [404, 200, 404]
    assert outcomes(served) == ["succeeded"]
    served.succeeds("audit", "verify")


def test_local_and_mcp_servers_keep_to_their_own_endpoints(served):
    agent = served.start(READ)

    assert "desk__get_ticket" in agent.tools()
    assert not [name for name in agent.tools() if name.startswith("own")]
    assert agent.call("own__get_ticket", id=1).denied
    assert authorize(agent, "get_ticket", server="desk", id=1)["verdict"] == "deny"
    served.succeeds("pin", "--yes")
    assert list(json.loads(served.attempt("doctor", "--json").stdout)["uncovered"]) == ["desk"]


def test_no_report_refunds_a_charge(served):
    agent = served.start({"comment": "ticket:1", "max_calls": 1})
    first = authorize(agent, "comment", id=1)

    assert [report(agent, first, status) for status in ("not_sent", "failed")] == [400, 200]
    assert authorize(agent, "comment", id=1)["verdict"] == "deny"


def test_an_approved_action_is_allowed_once(served):
    agent = served.start(COMMENT)
    approval = authorize(agent, "comment", id=1)["approval"]
    served.succeeds("approve", approval)

    answers = at_once(lambda _: authorize(agent, "comment", id=1), range(4))

    [allowed] = [answer for answer in answers if answer["verdict"] == "allow"]
    assert report(agent, allowed) == 200
    assert served.approval(approval)["state"] == "succeeded"
    assert authorize(agent, "comment", id=1)["verdict"] == "replay"


def test_an_unreported_action_becomes_unknown_and_is_not_allowed_again(project, desk):
    project.serve(local(timeout="1s"))
    agent = project.start(COMMENT)
    approval = authorize(agent, "comment", id=1)["approval"]
    project.succeeds("approve", approval)
    allowed = authorize(agent, "comment", id=1)

    eventually(lambda: project.approval(approval)["state"] == "unknown", "it is given up on")

    assert report(agent, allowed) == 404
    assert authorize(agent, "comment", id=1)["cause"] == "unknown_outcome"


def test_a_gateway_that_stops_records_unreported_calls(served):
    authorize(served.start(READ), "get_ticket", id=1)

    served.gateway.stop()

    assert outcomes(served) == ["unknown"]


def test_labels_are_inherited_at_authorization_and_at_the_report(project, desk):
    office, note = Office(project, desk).serve(local()), "data/own/note.txt"
    project.write(note, "clean")
    early, silent = office.start(), office.start()
    before = authorize(early, "read_file", path=str(project.root / note))
    office.write(office.reader(DOCUMENT), note)
    assert not office.is_untrusted(early)

    assert report(early, before) == 200
    authorize(silent, "read_file", path=str(project.root / note))

    assert office.is_untrusted(early)
    assert office.is_untrusted(silent)


def test_a_secret_is_not_authorized_to_leave(served):
    agent = served.start({"send": f"mail:{CFO}"})

    assert authorize(agent, "send_email", to=[CFO], body="hello")["verdict"] == "allow"
    assert authorize(agent, "send_email", to=[CFO], body=agent.token)["verdict"] == "deny"


def test_bad_requests_authorize_nothing(served):
    agent = served.start(READ)
    good = '{"server": "own", "tool": "get_ticket", "arguments": {"id": 1}}'
    repeated, misspelt = good.replace("1}", '2, "id": 1}'), good.replace("arguments", "args")

    for bad in (repeated, misspelt, good[:-1], "[]"):
        assert post(agent, "authorize", bad).status == 400
    assert post(agent, "authorize", good, token="wrong").status == 401
    assert post(agent, "authorize", good).message["verdict"] == "allow"


@pytest.mark.parametrize(
    "settings", [{"profile": None}, {"command": ["true"]}, {"profile": "filesystem"}]
)
def test_a_local_entry_promises_nothing_that_needs_a_relay(project, desk, settings):
    project.configure(local(**settings))

    assert "local" in project.fails("start", *project.plan(READ), "--yes").stderr
