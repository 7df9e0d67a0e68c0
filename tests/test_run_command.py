"""What `run` gives its command, and what it leaves behind."""

import json

import pytest

READ = {"read": "ticket:1"}


@pytest.fixture
def run(project, desk):
    project.configure(desk)
    return lambda *command: project.attempt("run", *project.plan(READ), "--yes", "--", *command)


def test_the_command_keeps_its_exit_status_and_has_stdout_to_itself(run):
    outcome = run("sh", "-c", "echo hello; exit 7")

    assert (outcome.status, outcome.stdout) == (7, "hello\n")
    assert "ticket:1" in outcome.stderr


def test_a_command_killed_by_a_signal_is_a_failure(run):
    assert run("sh", "-c", "kill -TERM $$").status != 0


def test_a_command_that_does_not_exist_is_named(run):
    outcome = run("no-such-agent")

    assert outcome.status != 0
    assert "no-such-agent" in outcome.stderr


def test_the_command_gets_a_token_and_none_of_the_servers_credentials(project, desk):
    desk.settings["credential"] = {"env": "DESK_TOKEN"}
    project.env["DESK_TOKEN"] = "dummy-desk-secret"
    project.configure(desk)
    dump = "import json, os; print(json.dumps(dict(os.environ)))"

    outcome = project.succeeds("run", *project.plan(READ), "--yes", "--", "python", "-c", dump)

    env = json.loads(outcome.stdout)
    assert env["BAILIWICK_MCP_URL"].startswith("http://")
    assert env["BAILIWICK_TOKEN"].count(".") == 2
    assert "dummy-desk-secret" not in outcome.output


def test_the_token_dies_with_the_command(project, desk, run):
    leaked = run("sh", "-c", 'printf %s "$BAILIWICK_TOKEN"').stdout
    project.serve()
    agent = project.start(READ)
    agent.allowed(desk, "get_ticket", id=1)

    agent.token = leaked

    assert agent.call_raw("desk__get_ticket", '{"id": 1}').status == 401
    assert len(desk.calls) == 1


def test_an_agent_that_is_not_confined_is_marked_advisory(project, desk):
    project.serve(desk)

    review = project.on_terminal("start", *project.plan(READ), answer="y")

    assert review.status == 0, review.output
    assert "advisory" in review.stderr.lower()
