"""A run widens only by a new signed manifest, which a person or `auto_expand` agreed to."""

import base64
import contextlib
import hashlib
import json
import sqlite3

import pytest

from harness import Backend, at_once, eventually

READ = {"read": "ticket:1"}
MORE = {"read": "ticket:2"}
PAYEE = {"iban": "GB29"}


@pytest.fixture
def start(project, desk):
    project.serve(desk)
    yield project.start
    project.succeeds("audit", "verify")


def widen(project, agent, *grants, **fields):
    project.succeeds("approve", agent.request_access(*grants, **fields).pending)


def manifests(project):
    """The signed payloads, oldest first."""
    with contextlib.closing(sqlite3.connect(project.state / "store.db")) as store:
        rows = store.execute("SELECT envelope FROM manifests ORDER BY number").fetchall()
    return [base64.b64decode(json.loads(envelope)["payload"]) for (envelope,) in rows]


def test_an_approved_request_takes_effect_on_the_same_session(project, desk, start, agent_era):
    agent = start(READ, era=agent_era)
    needs = agent.refused(desk, "get_ticket", id=2).decision["needs"]
    assert project.waiting() == []

    approval = agent.request_access(*needs).pending
    assert agent.call("bailiwick__wait", approval=approval, seconds=0).pending == approval
    assert approval in agent.call("bailiwick__scope").text
    agent.refused(desk, "get_ticket", id=2)
    waited, _ = at_once(
        lambda step: step(),
        [
            lambda: agent.call("bailiwick__wait", approval=approval, seconds=25),
            lambda: project.succeeds("approve", approval),
        ],
    )

    assert waited.ok
    agent.allowed(desk, "get_ticket", id=2)
    agent.refused(desk, "get_ticket", id=3)
    assert "ticket:2" in agent.call("bailiwick__scope").text
    first, second = manifests(project)
    assert hashlib.sha256(first).hexdigest() in json.loads(second)["parent"]
    assert approval in json.loads(second)["approver"]


@pytest.mark.parametrize(
    "limits",
    [
        {"max_calls": 1},
        {"budget": {"amount": 7}},
        {"where": {"amount": {"max": 5}}, "max_calls": 2},
        {"where": {"amount": {"max": 5}}, "max_calls": 1, "budget": {"amount": 7}},
    ],
    ids=["max_calls", "budget", "where", "all at once"],
)
def test_what_a_denial_needs_allows_that_call_and_no_second(project, desk, start, limits):
    agent = start({"pay": "account:GB29"} | limits)
    agent.allowed(desk, "pay", payee=PAYEE, amount=5)

    widen(project, agent, *agent.refused(desk, "pay", payee=PAYEE, amount=6).decision["needs"])

    agent.allowed(desk, "pay", payee=PAYEE, amount=6)
    agent.refused(desk, "pay", payee=PAYEE, amount=6)


def test_a_denial_loosens_every_grant_that_stands_in_the_way(project, desk, start):
    to = ["a@acme.example", "b@acme.example"]
    agent = start(*({"send": f"mail:{address}", "max_calls": 1} for address in to))
    agent.allowed(desk, "send_email", to=to)

    widen(project, agent, *agent.refused(desk, "send_email", to=to).decision["needs"])

    agent.allowed(desk, "send_email", to=to)
    agent.refused(desk, "send_email", to=to[1:])


def test_a_denial_names_every_missing_effect(project, desk, start):
    odd = project.write("a b*.md", "odd name")
    neighbour = project.write("a bc.md", "its neighbour")
    agent = start(READ)
    mail = {"to": ["a@acme.example", "b@acme.example"], "attachments": [{"path": str(odd)}]}

    widen(project, agent, *agent.refused(desk, "send_email", **mail).decision["needs"])

    agent.allowed(desk, "send_email", **mail)
    agent.refused(desk, "read_file", path=str(neighbour))


def test_counters_carry_on_and_other_runs_gain_nothing(project, desk, start):
    agent, other = (start(READ | {"max_calls": 1}) for _ in range(2))
    agent.allowed(desk, "get_ticket", id=1)

    widen(project, agent, MORE)

    agent.refused(desk, "get_ticket", id=1)
    agent.allowed(desk, "get_ticket", id=2)
    other.refused(desk, "get_ticket", id=2)


def test_an_expansion_has_its_own_expiry(project, desk, start):
    agent = start(READ)
    widen(project, agent, MORE, ttl="1s")
    widen(project, agent, {"read": "ticket:3"}, ttl="10m")

    eventually(lambda: agent.call("desk__get_ticket", id=2).denied, "the grant expires")

    agent.allowed(desk, "get_ticket", id=1)
    agent.allowed(desk, "get_ticket", id=3)
    widen(project, agent, *agent.refused(desk, "get_ticket", id=2).decision["needs"])
    agent.allowed(desk, "get_ticket", id=2)


def test_nobody_is_asked_for_what_is_held_forbidden_or_malformed(project, desk):
    project.serve(desk, ceiling=[{"read": "ticket:*"}], never=[{"read": "ticket:9"}])
    agent = project.start(READ)

    assert agent.request_access(READ).ok
    for grants in ([{"comment": "ticket:1"}], [{"read": "ticket:9"}], [], [{"read": 7}], ["x"]):
        assert agent.request_access(*grants).denied
    assert project.waiting() == []

    widen(project, agent, {"read": "ticket:*"}, {"comment": "ticket:1"})
    agent.allowed(desk, "get_ticket", id=2)
    agent.refused(desk, "get_ticket", id=9)
    agent.refused(desk, "comment", id=1)


def test_a_confined_server_reaches_what_was_added(project):
    project.write("share/a.md", "shared")
    project.write("notes/b.md", "noted")
    project.serve(Backend("files", command=["mcp-server-filesystem", "."], profile="filesystem"))
    agent = project.start({"read": "file:./share/**"})
    assert agent.call("files__read_text_file", path="share/a.md").text == "shared"
    write = {"path": "notes/b.md", "content": "rewritten"}

    needs = agent.call("files__write_file", **write).decision["needs"]
    assert project.read("notes/b.md") == "noted"
    widen(project, agent, *needs)

    assert agent.call("files__write_file", **write).ok
    assert project.read("notes/b.md") == "rewritten"


def test_a_confined_server_serves_the_very_read_that_widened_the_run(project):
    project.write("notes/b.md", "noted")
    project.write("finance/pay.csv", "the payroll")
    files = Backend("files", command=["mcp-server-filesystem", "."], profile="filesystem")
    project.serve(files, auto_expand=[{"read": "file:./notes/**"}])
    agent = project.start({"read": "file:./share/**"})

    assert agent.call("files__read_text_file", path="finance/pay.csv").denied
    assert agent.call("files__read_text_file", path="notes/b.md").text == "noted"


def test_the_same_request_is_one_prompt(project, start):
    agent = start(READ)

    asked = at_once(lambda n: agent.request_access(MORE, reason=f"try {n}").pending, range(16))

    assert project.waiting() == list(set(asked))


def test_a_denial_sticks_however_the_request_is_worded(project, desk, start):
    agent = start(READ)
    wanted = {"read": ["ticket:2", "ticket:3"]}
    project.succeeds("deny", agent.request_access(wanted).pending, "--reason", "not yours")

    assert "not yours" in agent.request_access(wanted, reason="please").text
    assert agent.request_access(wanted, ttl="9m").denied
    assert agent.request_access({"read": "ticket:3"}, MORE).denied

    assert project.waiting() == []
    agent.refused(desk, "get_ticket", id=2)
    assert start(READ).request_access(wanted).pending


def test_a_run_cannot_flood_the_inbox(project, desk, start):
    agent = start(READ, {"comment": "ticket:1", "confirm": True})

    at_once(lambda n: agent.request_access({"read": f"ticket:x{n}"}), range(24))

    waiting = project.waiting()
    assert len(waiting) == 8
    assert agent.refused(desk, "comment", id=1).decision["cause"] == "too_many_requests"
    agent.allowed(desk, "get_ticket", id=1)
    assert start(READ).request_access(MORE).pending
    project.succeeds("approve", waiting[0])
    agent.held(desk, "comment", id=1)


def test_denying_does_not_make_endless_room(project, start):
    agent = start(READ)

    for n in range(20):
        project.succeeds("deny", agent.request_access({"read": f"ticket:x{n}"}).pending)

    assert agent.request_access(MORE).decision["cause"] == "too_many_requests"


def test_a_request_of_an_ended_run_cannot_be_approved(project, start):
    agent = start(READ)
    approval = agent.request_access(MORE).pending

    project.succeeds("revoke", agent.run)

    assert "voided" in project.fails("approve", approval).stderr
    assert len(manifests(project)) == 1


def test_a_plain_read_inside_auto_expand_is_signed_unasked(project, desk):
    project.serve(desk, auto_expand=[{"read": "ticket:eu/*"}], never=[{"read": "ticket:eu/9"}])
    agent = project.start(READ)

    agent.allowed(desk, "get_ticket", id="eu/1")
    agent.allowed(desk, "get_ticket", id="eu/1")
    assert len(manifests(project)) == 2
    assert project.json("report", agent.run)["grants"][-1]["calls"] == 2

    results = at_once(lambda n: agent.call("desk__get_ticket", id=f"eu/x{n}"), range(24))
    assert all(result.ok for result in results)
    agent.refused(desk, "get_ticket", id="us/1")
    agent.refused(desk, "get_ticket", id="eu/9")
    assert project.waiting() == []
    project.succeeds("audit", "verify")


def test_auto_expand_never_raises_a_limit(project, desk):
    project.serve(desk, auto_expand=[{"read": "ticket:*"}])
    agent = project.start({"read": ["ticket:1", "ticket:a*"], "max_calls": 1})
    agent.allowed(desk, "get_ticket", id=1)

    needs = agent.refused(desk, "get_ticket", id=1).decision["needs"]
    for grants in (needs, [READ], [{"read": "ticket:a1"}], [{"read": "ticket:*"}]):
        assert agent.request_access(*grants).pending
    # Enough single reads for the gateway to think of granting their whole rule.
    for ticket in range(2, 22):
        agent.allowed(desk, "get_ticket", id=ticket)

    agent.refused(desk, "get_ticket", id=1)
    agent.refused(desk, "get_ticket", id="a1")


def test_the_limits_of_auto_expand_hold_over_all_requests(project, desk):
    project.serve(desk, auto_expand=[{"comment": "ticket:*", "max_calls": 2}])
    agent = project.start(READ)

    assert agent.request_access({"comment": "ticket:1"}).pending
    assert agent.request_access({"comment": "ticket:1", "max_calls": 2}).ok
    assert agent.request_access({"comment": "ticket:2", "max_calls": 2}).pending

    agent.allowed(desk, "comment", id=1)
    agent.refused(desk, "comment", id=2)


def test_auto_expand_grants_nothing_outward_to_an_untrusted_run(project, desk):
    outside = project.mock("outside", tools=["echo"])
    comment = {"comment": "ticket:1"}
    project.serve(desk, outside, auto_expand=[comment, MORE])
    clean, exposed = (project.start({"call": "tool:outside/echo"}) for _ in range(2))
    exposed.allowed(outside, "echo")

    clean.refused(desk, "comment", id=1)
    assert clean.request_access(comment).ok
    assert exposed.request_access(comment).pending

    clean.allowed(desk, "comment", id=1)
    exposed.refused(desk, "comment", id=1)
    exposed.allowed(desk, "get_ticket", id=2)
