"""A run outlives its command while a request waits, and a new launch carries on from there."""

import json

import pytest

from harness import ToolResult

COMMENT = {"comment": "ticket:1", "confirm": True}
# Makes the calls in its first argument, prints their results, and exits with its second.
AGENT = """
import json, os, sys, urllib.request
results = []
for name, arguments in json.loads(sys.argv[1]):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": name, "arguments": arguments, "_meta": meta}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {
        "Authorization": "Bearer " + os.environ["BAILIWICK_TOKEN"],
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": name,
    }
    url = os.environ["BAILIWICK_MCP_URL"]
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    results.append(json.load(urllib.request.urlopen(request))["result"])
print(json.dumps(results))
sys.exit(int(sys.argv[2]))
"""
CALL = ("desk__comment", {"id": 1})
READ = ("desk__get_ticket", {"id": 1})


@pytest.fixture
def launch(project, desk):
    project.configure(desk)

    def launch(options, *calls, status=0):
        command = ["python", "-c", AGENT, json.dumps(calls), str(status)]
        outcome = project.attempt("run", *options, "--yes", "--", *command)
        assert outcome.status == status, outcome.output
        return [ToolResult(result) for result in json.loads(outcome.stdout)], outcome.stderr

    yield launch
    project.succeeds("audit", "verify")


@pytest.mark.parametrize(("flags", "status"), [(["--park"], 0), ([], 75)], ids=["flag", "status"])
def test_a_parked_run_resumes_with_its_approval_and_counters(project, desk, launch, flags, status):
    task = project.plan(COMMENT, {"read": "ticket:1", "max_calls": 1})
    [read, held], notice = launch([*task, *flags], READ, CALL, status=status)
    run = project.approval(held.pending)["run"]
    assert read.ok
    assert f"--resume {run}" in notice

    project.succeeds("approve", held.pending)
    [read, sent, again], _ = launch(["--resume", run], READ, CALL, CALL)

    assert (read.denied, sent.ok, again.replayed) == (True, True, True)
    assert [tool for tool, _ in desk.calls] == ["get_ticket", "comment"]
    project.fails("run", "--resume", run, "--", "true")


def test_without_parking_the_request_ends_with_the_command(project, desk, launch):
    [held], _ = launch(project.plan(COMMENT), CALL)

    assert "voided" in project.fails("approve", held.pending).stderr
    project.fails("run", "--resume", project.approval(held.pending)["run"], "--", "true")
    assert desk.calls == []


def test_a_run_with_nothing_open_is_not_parked(project, launch):
    launch([*project.plan(COMMENT), "--park"], status=75)

    project.fails("run", "--resume", project.json("report")["run"], "--", "true")


def test_a_parked_run_that_is_revoked_cannot_resume(project, launch):
    [held], _ = launch(project.plan(COMMENT), CALL, status=75)
    run = project.approval(held.pending)["run"]
    launch(["--resume", run], CALL, status=75)

    project.succeeds("revoke", run)

    assert "started" not in project.fails("run", "--resume", run, "--", "echo", "started").stdout


def test_direct_file_access_widens_on_the_next_launch(project, launch):
    project.write("notes/a.md", "noted")
    project.write("finance/pay.csv", "the payroll")
    ask = (
        "bailiwick__request_access",
        {"grants": [{"read": "file:./notes/**"}], "reason": "To read"},
    )
    [asked], _ = launch(project.plan(COMMENT), ask, status=75)
    run = project.approval(asked.pending)["run"]
    assert f"--resume {run}" in project.succeeds("approvals").stdout
    resume = ["run", "--resume", run, "--park", "--", "cat", "notes/a.md", "finance/pay.csv"]
    assert project.attempt(*resume).stdout == ""

    project.succeeds("approve", asked.pending)

    assert project.attempt(*resume).stdout == "noted"


def test_a_started_run_gives_its_token_again(project, desk):
    project.serve(desk)
    first = project.start(COMMENT)
    project.succeeds("approve", first.held(desk, "comment", id=1))

    project.start_task("--resume", first.run).allowed(desk, "comment", id=1)

    assert first.call("desk__comment", id=1).replayed
