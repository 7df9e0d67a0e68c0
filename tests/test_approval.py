"""Who may start a run: a person, `--yes`, or `auto` on a configuration that was accepted."""

import pytest

READ = {"read": "ticket:1"}


def queue(project):
    return [approval["id"] for approval in project.json("approvals")]


@pytest.fixture
def queued(project, desk):
    """Asks for a run with nobody there. Returns the arguments and the id of the queued plan."""
    project.serve(desk)
    task = project.plan(READ)
    outcome = project.fails("start", *task)
    [approval] = queue(project)
    assert approval in outcome.stderr
    return task, approval


def test_with_nobody_to_ask_the_command_does_not_start(project, desk):
    project.configure(desk)
    task, command = project.plan(READ), ["--", "echo", "started"]

    assert "started" not in project.fails("run", *task, *command).stdout
    assert project.succeeds("run", *task, "--yes", *command).stdout == "started\n"


def test_an_approved_plan_starts_once(project, desk, queued):
    task, approval = queued

    project.succeeds("approve", approval)

    project.start_task(*task).allowed(desk, "get_ticket", id=1)
    assert approval not in project.fails("start", *task).stderr


def test_an_approval_covers_only_the_plan_that_was_shown(project, queued):
    task, approval = queued
    project.succeeds("approve", approval)

    project.fails("start", *project.plan({"read": "ticket:*"}))
    project.succeeds("start", *task)


def test_an_approval_does_not_survive_a_change_of_policy(project, desk, queued):
    task, approval = queued
    project.succeeds("approve", approval)

    project.gateway.stop()
    project.serve(desk, never=[{"read": "ticket:2"}])

    project.fails("start", *task)


def test_a_denied_plan_does_not_start_and_cannot_be_approved_afterwards(project, queued):
    task, approval = queued

    project.succeeds("deny", approval)

    assert queue(project) == []
    project.fails("approve", approval)
    project.fails("start", *task)


def test_asking_again_does_not_grow_the_queue(project, queued):
    task, approval = queued

    assert approval in project.fails("start", *task).stderr
    assert queue(project) == [approval]
    assert "ticket:1" in project.succeeds("approvals").stdout


def test_planning_grants_nothing_and_queues_nothing(project, desk):
    project.serve(desk)
    task = project.plan(READ)

    project.succeeds("plan", *task)

    assert queue(project) == []
    project.fails("start", *task)


def test_auto_passes_a_plan_only_if_it_is_wholly_inside(project, desk):
    limited = {"comment": "ticket:eu/1", "max_calls": 2}
    project.serve(desk, auto=[{"read": "ticket:eu/*"}, limited])
    inside = {"read": "ticket:eu/1"}

    project.start_task(*project.plan(inside)).allowed(desk, "get_ticket", id="eu/1")
    project.succeeds("start", *project.plan(inside, limited | {"max_calls": 1}))
    for outside in (
        {"read": "ticket:us/1"},
        {"read": "ticket:eu/**"},
        {"comment": "ticket:eu/1"},
        limited | {"max_calls": 3},
    ):
        project.fails("start", *project.plan(inside, outside))


def test_auto_does_not_pass_a_plan_that_was_cut(project, desk):
    project.serve(desk, ceiling=[{"read": "ticket:*"}], auto=[{"read": "ticket:*"}])

    project.succeeds("start", *project.plan(READ))
    project.fails("start", *project.plan(READ, {"comment": "ticket:1"}))


def test_auto_does_not_pass_an_open_destination(project, desk):
    project.serve(desk, auto=[{"send": "mail:*@acme.example"}])

    project.succeeds("start", *project.plan({"send": "mail:ops@acme.example"}))
    project.fails("start", *project.plan({"send": "mail:*@acme.example"}))


@pytest.mark.parametrize("auto", [{}, {"auto": []}], ids=["absent", "empty"])
def test_an_empty_auto_passes_nothing(project, desk, auto):
    project.serve(desk, **auto)

    project.fails("start", *project.plan(READ))
    project.succeeds("start", *project.plan(READ), "--yes")


def test_a_new_configuration_approves_and_starts_nothing_until_accepted(project, desk):
    local = project.mock("local", "stdio", tools=["echo"])
    project.configure(desk, local, auto=[READ])
    task = project.plan(READ)

    project.succeeds("plan", *task)
    project.fails("run", *task, "--", "true")
    assert not local.started
    assert desk.messages == []

    project.succeeds("run", *task, "--yes", "--", "true")
    project.succeeds("run", *task, "--", "true")


@pytest.mark.parametrize("edited", ["bailiwick.yaml", "profiles/desk.yaml"])
def test_a_changed_configuration_or_profile_must_be_accepted_again(project, desk, edited):
    project.configure(desk, auto=[READ])
    run = ["run", *project.plan(READ), "--", "true"]
    assert "[y/N]" in project.on_terminal(*run, answer="y").stderr
    project.succeeds(*run)

    changed = project.read(edited).replace("ticket:1", "ticket:*").replace("[view]", "[view, all]")
    project.write(edited, changed)

    project.fails(*run)
    assert project.on_terminal(*run, answer="y").status == 0
    project.succeeds(*run)
