"""Workflows that start with nobody there: approval, limits, lookups and the run's own objects."""

import json
import re
import shutil
import signal
import time

import pytest

from harness.background import in_background
from harness.project import REPOSITORY

EXAMPLE = REPOSITORY / "examples/support"
OWNER, OTHER = "orders@customer.example", "elsewhere@customer.example"
READ = {"intent": "Read {id}", "params": {"id": "integer"}, "grants": [{"read": "ticket:{id}"}]}
REPLY = READ | {
    "params": {
        "id": "integer",
        "to": {"type": "mail", "lookup": "desk.requester", "with": {"id": "{id}"}},
    },
    "grants": [{"send": "mail:{to}"}],
}


@pytest.fixture
def desk(project):
    """A mock with the example's profile, whose every ticket is OWNER's."""
    profile = (EXAMPLE / "profiles/desk.yaml").read_text()
    project.write("profiles/desk.yaml", profile)
    tools = re.findall(r"^  (\w+):$", profile, re.MULTILINE)
    mock = project.mock("desk", tools=tools, settings={"profile": "./profiles/desk.yaml"})
    mock.implement("get_ticket", lambda **_: {"requester": {"email": OWNER}})
    return mock


def approve(project, workflow):
    project.write("workflows/job.yaml", workflow)
    project.succeeds("workflows", "approve", "job", "--yes")


def job(ticket, *more):
    return "--workflow", "job", "--set", f"id={ticket}", *more


def standing(project):
    [listed] = project.json("workflows")
    return listed["standing"]


def is_queued(project, *arguments):
    return "needs a person" in project.fails("start", *arguments).stderr


def test_an_approved_workflow_starts_until_it_is_withdrawn(project, desk):
    project.serve(desk)
    project.write("workflows/job.yaml", READ)
    project.fails("workflows", "approve", "job")
    assert standing(project) == "unapproved"
    assert is_queued(project, *job(1))

    assert "ticket:{id}" in project.on_terminal("workflows", "approve", "job", answer="y").stderr
    agent = project.start_task(*job(1))
    agent.allowed(desk, "get_ticket", id=1)
    agent.refused(desk, "get_ticket", id=2)
    assert "(workflow " in project.succeeds("report", "--json").stdout
    assert is_queued(project, *job(1, "--use", "python"))

    project.succeeds("workflows", "withdraw", "job")
    assert is_queued(project, *job(1))


@pytest.mark.parametrize("changed", ["workflow", "configuration", "link"])
def test_a_change_ends_the_approval(project, desk, changed):
    project.serve(desk)
    workflow = READ | {"grants": [{"read": "file:./inbox/**"}]}
    approve(project, workflow)
    project.start_task(*job(1))

    if changed == "workflow":
        project.write("workflows/job.yaml", workflow | {"ttl": "2m"})
    elif changed == "configuration":
        project.gateway.stop()
        project.serve(desk, max_ttl="3h")
    else:
        (project.root / "inbox").symlink_to(project.scratch)
    assert standing(project) == "changed"
    assert is_queued(project, *job(1))


def test_a_workflow_that_is_cut_needs_a_person(project, desk):
    project.serve(desk, ceiling=[{"read": "ticket:1"}])
    approve(project, READ)
    project.start_task(*job(1))
    assert is_queued(project, *job(2))


def race(project, tickets):
    """Starts them all at once, and returns the runs that began and the errors of the rest."""
    starts = [in_background(project.attempt, "start", *job(it), "--json") for it in tickets]
    outcomes = [start.result() for start in starts]
    runs = [json.loads(it.stdout)["run"] for it in outcomes if it.status == 0]
    return runs, [it.output for it in outcomes if it.status != 0]


def test_one_key_starts_one_run_even_after_it_has_ended(project, desk):
    project.serve(desk)
    approve(project, READ | {"start_key": "{id}"})
    [run], errors = race(project, [1] * 6)
    assert all(run in error for error in errors)

    project.succeeds("revoke", run)
    assert run in project.fails("start", *job(1), "--yes").stderr
    project.start_task(*job(2))


def test_the_rate_is_exact_and_its_window_slides(project, desk):
    project.serve(desk)
    approve(project, READ | {"rate": {"runs": 3, "per": "1d"}})
    runs, errors = race(project, range(8))
    assert len(runs) == 3
    assert all("try again in" in error for error in errors)

    approve(project, READ | {"rate": {"runs": 3, "per": "1s"}})
    time.sleep(1)
    project.start_task(*job(9))


def test_a_looked_up_value_is_the_only_one_granted(project, desk):
    project.serve(desk)
    approve(project, REPLY)
    agent = project.start_task(*job(7))
    assert desk.calls == [("get_ticket", {"id": 7})]
    agent.refused(desk, "send_reply", to=OTHER, body="Hello")
    agent.allowed(desk, "send_reply", to=OWNER, body="Hello")
    assert "looked up by desk.requester" in project.succeeds("plan", *job(7)).stdout


@pytest.mark.parametrize("answer", [None, [OWNER, OTHER], {"is": OWNER}, "nobody", ""])
def test_without_a_unique_answer_a_person_decides(project, desk, answer):
    desk.implement("get_ticket", lambda **_: {"requester": {"email": answer}})
    project.serve(desk, auto=[{"send": "mail:*@customer.example"}])
    approve(project, REPLY)
    assert "--set to=" in project.fails("start", *job(1)).stderr

    by_hand = job(1, "--set", f"to={OWNER}")
    assert is_queued(project, *by_hand)
    project.succeeds("approve", *project.waiting())
    project.start_task(*by_hand).allowed(desk, "send_reply", to=OWNER, body="Hello")


def test_an_answer_is_never_a_pattern(project, desk):
    desk.implement("get_ticket", lambda **_: {"requester": {"email": "*@customer.example"}})
    project.serve(desk)
    approve(project, REPLY)
    if agent := project.try_start_task(*job(1)):
        agent.refused(desk, "send_reply", to=OWNER, body="Hello")


def test_a_lookup_obeys_acceptance_never_and_disable(project, desk):
    project.configure(desk, never=[{"read": "ticket:13"}])
    project.write("workflows/job.yaml", REPLY)
    assert "not been accepted" in project.fails("plan", *job(1)).stderr
    approve(project, REPLY)
    assert "never" in project.fails("plan", *job(13)).stderr
    assert "whole number" in project.fails("plan", *job("x")).stderr
    project.succeeds("disable", "desk")
    assert "disabled" in project.fails("plan", *job(1)).stderr
    assert desk.calls == []

    project.succeeds("enable", "desk")
    assert OWNER in project.succeeds("plan", *job(1)).stdout


@pytest.mark.parametrize("in_ceiling", [False, True])
def test_own_covers_what_this_run_created_across_a_crash(project, desk, in_ceiling):
    desk.implement("add_note", lambda **_: {"note": 5})
    note, anything = {"note": "ticket:1"}, {"write": "note:*"}
    own = anything | {"own": True}
    project.serve(desk, ceiling=[note, own] if in_ceiling else "any")
    maker, other = (project.start(note, anything if in_ceiling else own) for _ in range(2))
    maker.refused(desk, "edit_note", note=5, body="Early")
    maker.allowed(desk, "add_note", id=1, body="New")
    maker.allowed(desk, "edit_note", note=5, body="Mine")

    project.gateway.stop(signal.SIGKILL)
    project.serve()
    maker.allowed(desk, "edit_note", note=5, body="Still mine")
    maker.refused(desk, "edit_note", note=4, body="Older")
    other.refused(desk, "edit_note", note=5, body="Not mine")


def test_auto_with_own_approves_no_grant_without_it(project, desk):
    own = {"write": "note:*", "own": True}
    project.serve(desk, auto=[own])
    project.start_task(*project.plan(own))
    assert is_queued(project, *project.plan({"write": "note:*"}))


def test_the_support_example(project):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    project.succeeds("workflows", "approve", "support", "--yes")

    def run(ticket, *task):
        task = task or ("--workflow", "support", "--set", f"id={ticket}")
        return project.attempt("run", *task, "--", "python", "agent.py", str(ticket))

    def state():
        return json.loads(project.read("data/desk.json"))

    first = run(1)
    assert first.status == 0, first.output
    assert "has already started run" in run(1).stderr
    assert state()["sent"] == [{"to": OWNER, "body": "A-1, shipped"}]
    assert state()["notes"] == ["Written by the support team", "Answered"]

    run(2)
    assert state()["deployed"] == []
    [waiting] = project.json("approvals")
    project.succeeds("approve", waiting["id"])
    resumed = run(2, "--resume", waiting["run"])
    assert resumed.status == 0, resumed.output
    assert state()["deployed"] == ["shop"]
