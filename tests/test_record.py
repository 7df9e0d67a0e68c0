"""The record says what was decided and what happened, and shows when it has been tampered with."""

import contextlib
import http.client
import json
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import eventually


def sql(project, statement):
    with contextlib.closing(sqlite3.connect(project.state / "store.db")) as store, store:
        return store.execute(statement).fetchall()


def events(project, kind):
    """The records of one kind, read as docs/record.md describes."""
    batches = sql(project, "SELECT lines FROM batches ORDER BY position")
    lines = [line for (batch,) in batches for line in batch.splitlines()]
    recorded = [json.loads(line.split(" ", maxsplit=2)[2])["event"] for line in lines]
    return [event[kind] for event in recorded if kind in event]


@pytest.fixture
def finished(project, desk):
    """The id of a run that made some calls, on a gateway that has since stopped."""
    project.serve(desk)
    agent = project.start({"read": "ticket:eu/*"}, {"comment": "ticket:eu/1"})
    for ticket in ("eu/1", "eu/2", "eu/1"):
        agent.allowed(desk, "get_ticket", id=ticket)
    for _ in range(2):
        agent.refused(desk, "get_ticket", id="us/1")
    project.succeeds("revoke", agent.run)
    assert project.gateway.stop() == 0
    return agent.run


def test_the_report_sets_what_was_granted_against_what_was_used(project, finished):
    report = project.json("report", finished)

    assert report["run"] == finished
    reading, commenting = report["grants"]
    assert "ticket:eu/*" in str(reading["grant"])
    assert (reading["calls"], sorted(reading["used"])) == (3, ["ticket:eu/1", "ticket:eu/2"])
    assert (commenting["calls"], commenting["used"]) == (0, [])
    [denial] = report["denials"]
    assert "get_ticket" in denial["tool"]
    assert "ticket:us/1" in denial["reason"]
    assert denial["count"] == 2


def test_the_report_is_of_the_latest_run_unless_one_is_named(project, finished):
    text = project.succeeds("report").stdout

    assert text == project.succeeds("report", finished).stdout
    assert "ticket:eu/*" in text
    assert "ticket:us/1" in text
    assert "no-such-run" in project.fails("report", "no-such-run").stderr


def test_why_explains_the_latest_refusal_and_what_would_have_allowed_it(project, finished):
    text = project.succeeds("why").stdout

    assert "get_ticket" in text
    assert '- read: "ticket:us/1"' in text
    assert "ticket:us/1" in str(project.json("why"))


def test_an_agent_cannot_put_control_codes_on_the_operators_screen(project, desk):
    project.serve(desk)
    agent = project.start({"read": "ticket:eu/*"})
    hostile = "\x1b[2J\u202e"
    agent.call("desk__get_ticket", id=f"eu/{hostile}")
    agent.refused(desk, "get_ticket", id="eu/1", **{hostile: 1})
    agent.refused(desk, "get_ticket", id=f"us/{hostile}")

    shown = project.succeeds("report").output + project.succeeds("why").output

    assert not {"\x1b", "\u202e"} & set(shown + project.log.read_text())


def test_an_allowed_call_and_its_outcome_are_recorded_apart(project):
    mock = project.mock("m", tools=["echo", "fail", "drop"])
    project.serve(mock)
    agent = project.start({"call": "tool:m/*"})

    for tool in ("echo", "fail", "drop"):
        agent.call(f"m__{tool}")
    project.gateway.stop()

    assert [decision["verdict"] for decision in events(project, "decision")] == ["allow"] * 3
    statuses = [outcome["status"] for outcome in events(project, "outcome")]
    assert statuses == ["succeeded", "failed", "unknown"]


def test_a_crash_under_load_leaves_a_sound_record_of_every_call_that_was_sent(project, desk):
    project.serve(desk)
    agents = [project.start({"comment": "ticket:*"}) for _ in range(4)]

    def work(agent):
        with contextlib.suppress(OSError, http.client.HTTPException):
            for n in range(500):
                agent.call("desk__comment", id=f"{agent.run}-{n}", body="hello")

    with ThreadPoolExecutor(len(agents)) as pool:
        working = [pool.submit(work, agent) for agent in agents]
        eventually(lambda: len(desk.calls) >= 40, "calls are flowing")
        project.gateway.stop(signal.SIGKILL)
    for worker in working:
        worker.result()

    project.succeeds("audit", "verify")
    recorded = {
        e["resource"] for decision in events(project, "decision") for e in decision["effects"]
    }
    assert {f"ticket:{arguments['id']}" for _, arguments in desk.calls} <= recorded

    project.serve()
    assert agents[0].call("desk__comment", id=1, body="hello again").ok
    project.succeeds("audit", "verify")


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE batches SET lines = replace(lines, 'ticket:eu/2', 'ticket:eu/9')",
        """DELETE FROM batches WHERE lines LIKE '%"deny"%'""",
        "DELETE FROM batches WHERE position = (SELECT max(position) FROM batches)",
        "DELETE FROM batches",
        "DELETE FROM runs",
        "DELETE FROM manifests",
    ],
    ids=["edited", "middle cut", "tail cut", "emptied", "run removed", "manifest removed"],
)
def test_tampering_fails_verification_and_names_the_run(project, finished, tampering):
    project.succeeds("audit", "verify")

    sql(project, tampering)

    assert finished in project.fails("audit", "verify").output
    assert finished in project.fails("audit", "verify", "--json").stdout


def test_an_altered_checkpoint_fails_verification(project, finished):
    checkpoints = project.state / "checkpoints.jsonl"
    *earlier, last = map(json.loads, checkpoints.read_text().splitlines())
    last["payload"] = "e30="

    checkpoints.write_text("".join(json.dumps(line) + "\n" for line in [*earlier, last]))

    project.fails("audit", "verify")


def test_a_call_that_cannot_be_recorded_is_not_sent(project, desk):
    project.serve(desk)
    agent = project.start({"comment": "ticket:1"})
    failure = "SELECT raise(FAIL, 'the disk is full')"
    sql(project, f"CREATE TRIGGER full BEFORE INSERT ON batches BEGIN {failure}; END")

    assert not agent.call("desk__comment", id=1, body="hello").ok
    assert desk.work == []

    sql(project, "DROP TRIGGER full")
    agent.allowed(desk, "comment", id=1, body="hello")
