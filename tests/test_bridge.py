"""`bailiwick mcp`, line by line."""

import itertools
import json
import select
import shlex
import subprocess

import pytest

from harness import BINARY, LEGACY, MODERN, ToolResult, eventually
from harness.labelled import AUDITOR, CFO, PAYROLL, Office
from harness.waiting import DEADLINE

CHANGED = "notifications/tools/list_changed"


class Editor:
    def __init__(self, project, era=LEGACY, **env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self.process = project.cleanup.enter_context(
            subprocess.Popen([BINARY, "mcp"], cwd=project.root, env=project.env | env, **pipes)
        )
        self.era, self.ids = era, itertools.count(1)

    def write(self, text):
        self.process.stdin.write(f"{text}\n".encode())

    def tell(self, method, **params):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}))

    def ask(self, method, meta=None, **params):
        meta, number = meta or {}, next(self.ids)
        if self.era == MODERN:
            meta["io.modelcontextprotocol/protocolVersion"] = MODERN
            meta["io.modelcontextprotocol/clientCapabilities"] = {}
        request = {"id": number, "method": method, "params": params | {"_meta": meta}}
        self.write(json.dumps({"jsonrpc": "2.0"} | request))
        return number

    def next(self):
        assert select.select([self.process.stdout], [], [], DEADLINE)[0]
        return json.loads(self.process.stdout.readline())

    def until(self, method):
        while self.next().get("method") != method:
            pass

    def call(self, tool, /, **arguments):
        self.ask("tools/call", name=tool, arguments=arguments)
        return ToolResult(self.next()["result"])


@pytest.fixture
def lab(project):
    mock = project.mock("lab", tools=["echo", "meet", "progress", "outlast", "add_tool"])
    project.serve(mock)
    return mock


@pytest.mark.parametrize("era", [LEGACY, MODERN])
def test_calls_overlap_report_progress_and_are_cancelled(project, lab, era):
    project.start({"call": "tool:lab/*"})
    editor = Editor(project, era)

    asked = {editor.ask("tools/call", name="lab__meet", arguments={}) for _ in range(2)}
    replies = [editor.next(), editor.next()]
    assert {reply["id"] for reply in replies if ToolResult(reply["result"]).ok} == asked

    editor.ask("tools/call", {"progressToken": "p"}, name="lab__progress", arguments={})
    assert [editor.next()["params"]["progress"] for _ in range(2)] == [1, 2]
    assert "result" in editor.next()

    slow = editor.ask("tools/call", name="lab__outlast", arguments={})
    eventually(lambda: lab.calls_of("outlast"), "the call arrives")
    editor.tell("notifications/cancelled", requestId=slow)
    assert editor.call("lab__outlast").ok
    assert editor.call("lab__echo").ok


@pytest.mark.parametrize("era", [LEGACY, MODERN])
def test_the_start_and_end_of_a_run_are_announced(project, lab, era):
    editor = Editor(project, era)
    if era == MODERN:
        editor.ask("subscriptions/listen", notifications={"toolsListChanged": True})
        editor.until("notifications/subscriptions/acknowledged")
    else:
        editor.tell("notifications/initialized")

    agent = project.start({"call": f"tool:{lab.name}/*"})
    editor.until(CHANGED)
    project.succeeds("revoke", agent.run)
    editor.until(CHANGED)


def test_a_child_is_never_the_current_run(project, lab):
    parent = project.start({"call": "tool:lab/*"})
    project.start_task(*project.plan({"call": "tool:lab/meet"}), "--parent", parent.run, "--yes")

    assert Editor(project).call("lab__echo").ok
    assert lab.calls_of("echo")


def test_the_run_in_the_environment_is_never_swapped_for_another(project, lab):
    given = project.start({"call": "tool:lab/meet"})
    project.start({"call": "tool:lab/*"})
    editor = Editor(project, BAILIWICK_MCP_URL=given.url, BAILIWICK_TOKEN=given.token)

    assert editor.call("lab__echo").denied
    project.succeeds("revoke", given.run)
    assert editor.call("lab__echo").denied
    assert not lab.calls
    project.env["BAILIWICK_TOKEN"] = given.token
    assert "both" in project.fails("mcp").stderr


def test_it_works_inside_the_sandbox(project):
    lab = project.mock("lab", tools=["echo"])
    project.configure(lab)
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "lab__echo"}}
    line = f"echo {shlex.quote(json.dumps(call))} | {shlex.quote(str(BINARY))} mcp"

    outcome = project.shell(line, {"call": "tool:lab/echo"}, {"read": f"file:{BINARY}"})

    assert ToolResult(json.loads(outcome.stdout or "{}").get("result", {})).ok, outcome.output
    assert len(lab.calls) == 1, outcome.output


def test_a_new_run_keeps_the_label_until_the_bridge_restarts(project, desk):
    office = Office(project, desk).serve()
    first, editor = office.start(), Editor(project)
    office.use(editor, "files__read_text_file", path=PAYROLL)
    project.succeeds("revoke", first.run)

    office.start()
    assert office.audience(editor) == {CFO, AUDITOR}
    office.start()
    assert len(office.audience(Editor(project))) == 3


def test_it_outlives_bad_lines_and_a_missing_configuration(project):
    editor = Editor(project)
    editor.write("not JSON")
    assert editor.next()["error"]["code"] == -32700
    assert "bailiwick.yaml" in editor.call("any").text
