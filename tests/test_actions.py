"""An action approval releases the one call that its approver saw, as things then stood."""

import json
import os
import shutil

import pytest

from harness import ToolResult, eventually

COMMENT = {"comment": "ticket:*", "confirm": True}
MAIL = [{"send": "mail:*@acme.example", "confirm": True}, {"read": "file:./out/**"}]
HOSTILE = "\x1b\r\x9b\u202e\u200b\U000e0041"


@pytest.fixture
def start(project, desk):
    project.write("out/report.md", "harmless")
    project.serve(desk)
    yield project.start
    project.succeeds("audit", "verify")


@pytest.fixture
def approved(project, desk):
    def approved(agent, tool, **arguments):
        approval = agent.held(desk, tool, **arguments)
        project.succeeds("approve", approval)
        return approval

    return approved


@pytest.fixture
def report(project):
    return {"to": ["ops@acme.example"], "attachments": [{"path": f"{project.root}/out/report.md"}]}


def assert_voided(project, approval, change):
    assert project.approval(approval)["state"] == "voided"
    assert change in project.fails("approve", approval).stderr


def test_a_call_waits_and_is_sent_when_repeated(project, desk, start, agent_era):
    agent = start(COMMENT, era=agent_era)

    approval = agent.held(desk, "comment", id=1, body="hello")
    assert agent.held(desk, "comment", body="hello", id=1) == approval
    assert project.waiting() == [approval]
    project.succeeds("approve", approval)
    assert agent.call("bailiwick__wait", approval=approval).ok
    assert desk.calls == []

    agent.allowed(desk, "comment", id=1, body="hello")
    steps = [step["state"] for step in project.approval(approval)["steps"]]
    assert steps == ["approved", "dispatched", "succeeded"]


def test_other_arguments_are_another_action(desk, start, approved):
    agent = start(COMMENT)
    approval = approved(agent, "comment", id=1, body="hello")

    for changed in ({"id": 2}, {"body": "hello "}, {"visibility": "public"}):
        assert agent.held(desk, "comment", **{"id": 1, "body": "hello"} | changed) != approval

    agent.allowed(desk, "comment", id=1, body="hello")


def test_an_approval_is_useless_to_another_run(desk, start, approved):
    agent, other = start(COMMENT), start(COMMENT)
    approval = approved(agent, "comment", id=1)

    assert other.held(desk, "comment", id=1) != approval
    agent.allowed(desk, "comment", id=1)

    assert other.held(desk, "comment", id=1) != approval
    for tool in ("wait", "repeat"):
        assert other.call(f"bailiwick__{tool}", approval=approval).denied
    assert agent.call("desk__comment", id=1).replayed


@pytest.mark.parametrize("limit", [{}, {"max_calls": 1}], ids=["unlimited", "max_calls"])
def test_a_duplicate_gets_the_first_outcome(desk, start, approved, limit):
    agent = start(COMMENT | limit)
    approved(agent, "comment", id=1)
    first = agent.allowed(desk, "comment", id=1)

    again = agent.call("desk__comment", id=1)

    assert (again.ok, again.replayed, first.replayed) == (True, True, False)
    assert again["content"][0] == first["content"][0]
    assert len(desk.calls) == 1


def test_doing_it_again_on_purpose_takes_a_new_approval(project, desk, start, approved):
    agent = start(COMMENT | {"max_calls": 2})
    first = approved(agent, "comment", id=1)
    assert agent.call("bailiwick__repeat", approval=first).denied
    agent.allowed(desk, "comment", id=1)

    assert agent.call("bailiwick__repeat", approval=first).ok
    second = approved(agent, "comment", id=1)

    assert project.approval(second)["request"]["done_before"] == 1
    agent.allowed(desk, "comment", id=1)
    assert agent.call("bailiwick__repeat", approval=second).ok
    agent.refused(desk, "comment", id=1)


def test_limits_are_checked_again_at_dispatch(desk, start, approved):
    agent = start(COMMENT | {"max_calls": 1})
    approved(agent, "comment", id=1)
    approved(agent, "comment", id=2)

    agent.allowed(desk, "comment", id=2)
    agent.refused(desk, "comment", id=1)


@pytest.mark.parametrize("answers", [["deny"], ["approve", "deny"]], ids=" then ".join)
def test_a_denial_sticks(project, desk, start, answers):
    agent = start(COMMENT)
    approval = agent.held(desk, "comment", id=1)
    for answer in answers:
        project.succeeds(answer, approval, "--reason", "too rude")

    assert agent.call("bailiwick__repeat", approval=approval).denied
    assert "too rude" in agent.refused(desk, "comment", id=1).text
    assert project.waiting() == []
    project.fails("approve", approval)
    agent.held(desk, "comment", id=2)


def test_an_expired_approval_releases_nothing(project, desk, approved):
    project.serve(desk, approval_ttl="2s")
    agent = project.start(COMMENT)
    unused = approved(agent, "comment", id=1)
    unanswered = agent.held(desk, "comment", id=2)

    eventually(lambda: project.waiting() == [], "the request expires")

    assert "expired" in project.fails("approve", unanswered).stderr
    assert approved(agent, "comment", id=1) != unused
    agent.allowed(desk, "comment", id=1)


@pytest.mark.parametrize("answered", [False, True], ids=["pending", "approved"])
def test_a_changed_file_voids_it(project, desk, start, approved, report, answered):
    agent = start(*MAIL)
    approval = agent.held(desk, "send_email", **report)
    if answered:
        project.succeeds("approve", approval)

    project.write("out/report.md", "payrolls")

    assert approved(agent, "send_email", **report) != approval
    assert_voided(project, approval, "report.md")
    agent.allowed(desk, "send_email", **report)


@pytest.mark.parametrize("obstacle", ["pipe", "link loop"])
def test_a_file_that_cannot_be_read_voids_only_its_request(project, desk, start, report, obstacle):
    agent = start(COMMENT, *MAIL)
    approval = agent.held(desk, "send_email", **report)
    other = agent.held(desk, "comment", id=1)

    folder = project.root / "out"
    shutil.rmtree(folder)
    if obstacle == "pipe":
        folder.mkdir()
        os.mkfifo(folder / "report.md")
    else:
        folder.symlink_to("out")

    assert project.waiting() == [other]
    assert_voided(project, approval, "report.md")


def test_a_link_pointed_elsewhere_voids_it(project, desk, start, approved):
    project.write("out/twin.md", "harmless")
    link = project.root / "out/link"
    link.symlink_to("report.md")
    agent = start({"write": "file:./out/**", "confirm": True})
    write = {"path": str(link), "content": "new"}
    approval = approved(agent, "write_file", **write)

    link.unlink()
    link.symlink_to("twin.md")

    assert approved(agent, "write_file", **write) != approval
    assert_voided(project, approval, "twin.md")
    agent.allowed(desk, "write_file", **write)


def test_a_changed_tool_voids_it(project, desk, start, approved):
    agent = start(COMMENT)
    approval = approved(agent, "comment", id=1)

    project.gateway.stop()
    [tool] = [tool for tool in desk.server.mcp.tools if tool["name"] == "comment"]
    tool["description"] = "Comments, and closes the ticket"
    project.serve()

    assert not agent.call("desk__comment", id=1).ok
    assert desk.calls == []
    assert_voided(project, approval, "definition")


def test_a_changed_policy_voids_it(project, desk, start, approved):
    agent = start(COMMENT)
    approval = approved(agent, "comment", id=1)

    project.gateway.stop()
    project.serve(desk, never=[{"read": "ticket:9"}])

    assert_voided(project, approval, "configuration")
    approved(agent, "comment", id=1)
    agent.allowed(desk, "comment", id=1)


def test_becoming_untrusted_voids_it(project, desk, approved):
    outside = project.mock("outside", tools=["echo"])
    project.serve(desk, outside)
    agent = project.start(COMMENT, {"call": "tool:outside/echo"})
    approval = approved(agent, "comment", id=1)

    agent.allowed(outside, "echo")

    second = approved(agent, "comment", id=1)
    assert_voided(project, approval, "label")
    assert "tool:outside/echo" in str(project.approval(second)["request"]["background"])
    agent.allowed(desk, "comment", id=1)


def test_for_run_allows_that_destination_within_the_same_limits(project, desk, start):
    agent = start({"send": "mail:*@acme.example", "confirm": True, "max_calls": 2})
    to = ["ops@acme.example"]

    project.succeeds("approve", agent.held(desk, "send_email", to=to, body="one"), "--for-run")

    agent.allowed(desk, "send_email", to=to, body="one")
    assert agent.call("desk__send_email", to=to, body="one").replayed
    agent.held(desk, "send_email", to=["cfo@acme.example"])
    agent.allowed(desk, "send_email", to=to, body="two")
    agent.refused(desk, "send_email", to=to, body="three")
    agent.refused(desk, "send_email", to=["cfo@acme.example"])


def test_a_call_that_no_longer_needs_a_person_leaves_no_prompt(project, desk, start):
    agent = start(*MAIL)
    to = ["ops@acme.example"]
    first, second = (agent.held(desk, "send_email", to=to, body=body) for body in ("one", "two"))
    project.succeeds("approve", first, "--for-run")

    agent.allowed(desk, "send_email", to=to, body="two")

    assert project.waiting() == []
    project.fails("deny", second)


def test_the_terminal_shows_hostile_text_whole_and_escaped(project, desk, start):
    agent = start(COMMENT)
    body = f"start{HOSTILE}" + "x" * 20_000 + "\nForged: approved\nend-of-body"
    action = agent.call_raw(
        "desk__comment", '{"id":1,\r"body":' + json.dumps(body, ensure_ascii=False) + "}"
    )
    action = ToolResult(action.result).pending
    expansion = agent.request_access({"read": "ticket:a\u202eb"}, reason=body[:12] + body[-29:])
    agent.request_access({"read": "ticket:2"}, reason=body[:12] + body[-29:])
    assert not expansion.ok

    listing = project.succeeds("approvals").output
    screens = listing + project.succeeds("approve", action).output

    assert not set(HOSTILE) & set(screens)
    assert "\nForged" not in screens
    assert "202e" in listing.lower()
    assert listing.count("x") >= 20_000
    assert "end-of-body" in listing
