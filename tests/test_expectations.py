"""`bailiwick test`, and whether it agrees with the gateway."""

import json

import pytest

PLAN = {
    "intent": "Triage {id}",
    "params": {"id": "integer"},
    "grants": [{"read": "ticket:{id}", "max_calls": 2}, {"send": "mail:*"}],
}
MAIL = {"to": ["anyone@outside.example"], "subject": "s", "body": "b"}
CALLS = [
    ("desk__send_email", MAIL, "allow"),
    ("desk__get_ticket", {"id": 8}, "deny"),
    ("desk__get_ticket", {"id": 7}, "allow"),
    ("desk__get_ticket", {"id": 7}, "allow"),
    ("desk__get_ticket", {"id": 7}, "deny"),
]


@pytest.fixture
def check(project, desk):
    project.write("workflows/triage.yaml", PLAN)
    profile = project.read("profiles/desk.yaml")
    project.write("profiles/desk.yaml", profile.replace("[view]\n    result: trusted", "[view]"))
    project.configure(desk)

    def check(*calls):
        calls = [{"call": call, "with": given, "expect": verdict} for call, given, verdict in calls]
        test = {"name": "triage", "workflow": "triage", "set": {"id": 7}, "calls": calls}
        project.write("bailiwick.tests.yaml", {"tests": [test]})
        return project.attempt("test", "--json")

    return check


def test_its_verdicts_are_the_gateways(project, desk, check):
    assert check(*CALLS, ("GET https://paste.example/", {}, "deny")).status == 0
    assert desk.messages == []

    project.serve()
    agent = project.start_task("--workflow", "triage", "--set", "id=7", "--yes")
    for call, given, _ in CALLS:
        agent.call(call, **given)
    assert len(desk.calls) == sum(verdict == "allow" for _, _, verdict in CALLS)


def test_a_wrong_expectation_fails_with_the_reason(check):
    outcome = check(CALLS[2], ("desk__send_email", MAIL, "allow"))

    assert outcome.status != 0
    [failed] = [one for one in json.loads(outcome.stdout) if not one["passed"]]
    assert (failed["verdict"], failed["cause"]) == ("pending", "open_destination")


def test_a_misspelt_server_or_an_empty_file_does_not_pass(check):
    assert "bailiwick.tests.yaml:" in check(("dsek__get_ticket", {}, "deny")).stderr
    assert check().status != 0
