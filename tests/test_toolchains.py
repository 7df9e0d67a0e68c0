"""Programs start in the sandbox wherever they are installed, with no grant for it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.registry import Registry

PYTHON_SERVER = """
import json, sys

RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{"name": "greet", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "hello"}]},
}

def main():
    for request in map(json.loads, sys.stdin):
        result = RESULTS.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
"""
NODE_SERVER = """#!/usr/bin/env node
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} } },
  "tools/list": { tools: [{ name: "greet", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: "hello" }] },
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line), result = results[method];
  const answer = result ? { result } : { error: { code: -32601, message: "no" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
"""
BASE_PYTHON = Path(sys.executable).resolve()


def run(project, *command):
    """Runs a command under a plan that grants no file."""
    project.configure()
    return project.attempt("run", *project.plan(), "--yes", "--", *command)


def prints(project, *command):
    outcome = run(project, *command)
    assert outcome.status == 0, outcome.output
    return outcome.stdout.strip()


def program(project, path, text):
    project.write(path, text).chmod(0o755)


def put_on_path(project, folder):
    project.env["PATH"] = f"{folder}:{project.env['PATH']}"


@pytest.mark.parametrize("how", ["--symlinks", "--copies"])
def test_a_python_in_a_venv_has_its_packages(project, how):
    venv = project.home / "envs/agent"
    subprocess.run([BASE_PYTHON, "-m", "venv", "--without-pip", how, venv], check=True)
    project.write(next(venv.glob("lib/*/site-packages")) / "greeting.py", "TEXT = 'hello'")
    project.write("agent.py", "import greeting, ssl; print(greeting.TEXT)")
    put_on_path(project, venv / "bin")

    assert prints(project, "python", "agent.py") == "hello"


def test_a_pyenv_shim_finds_the_projects_version(project):
    root = project.home / ".pyenv"
    program(project, root / "shims/python", f'#!/usr/bin/env bash\nexec {root}/libexec/pyenv "$@"')
    chooser = f'#!/bin/sh\nexec {root}/versions/$(cat .python-version)/bin/python "$@"'
    program(project, root / "libexec/pyenv", chooser)
    program(project, root / "versions/3.99/bin/python", '#!/bin/sh\necho 3.99 "$(cat "$1")"')
    project.write(".python-version", "3.99")
    project.write("agent.py", "hello")
    put_on_path(project, root / "shims")

    assert prints(project, "python", "agent.py") == "3.99 hello"


def test_a_node_under_nvm_runs_global_packages_and_local_scripts(project):
    prefix = project.home / ".nvm/versions/node/v99.0.0"
    program(project, prefix / "lib/node_modules/tool/cli.js", "#!/usr/bin/env node\nrequire('./a')")
    project.write(prefix / "lib/node_modules/tool/a.js", "console.log(process.execPath)")
    (prefix / "bin").mkdir()
    (prefix / "bin/tool").symlink_to("../lib/node_modules/tool/cli.js")
    shutil.copy(shutil.which("node"), prefix / "bin/node")
    project.write("package.json", {"type": "module"})
    project.write("node_modules/greeting/index.js", "module.exports = 'hello'")
    project.write("src/agent.js", "import text from 'greeting'; console.log(text)")
    put_on_path(project, prefix / "bin")

    assert prints(project, "tool") == str(prefix / "bin/node")
    assert prints(project, "node", "src/agent.js") == "hello"


def test_a_script_in_the_working_directory_starts_and_its_neighbours_stay_hidden(project):
    program(project, "agent.sh", "#!/usr/bin/env bash\necho hello; cat notes.txt; true")
    project.write("notes.txt", "private")

    assert prints(project, "./agent.sh", "notes.txt") == "hello"
    assert prints(project, "bash", "agent.sh", "notes.txt") == "hello"
    assert "private" not in run(project, "cat", "notes.txt").stdout


@pytest.mark.parametrize("launcher", [["npx", "-y"], ["uvx"]], ids=["npx", "uvx"])
def test_a_server_is_downloaded_once_by_its_launcher(project, launcher):
    registry = Registry(project)
    registry.add_npm_package("greeter", "1.0.0", NODE_SERVER, bin={"greeter": "index.js"})
    registry.add_wheel("greeter", PYTHON_SERVER)
    project.write(project.home / ".npmrc", f"registry={registry.url}/npm/")
    project.env["UV_DEFAULT_INDEX"] = f"{registry.url}/python/simple"
    servers = {"greeter": {"command": [*launcher, "greeter"]}}
    ceiling = [{"use": ["node", "python"]}, {"call": "tool:greeter/*"}]
    project.write("bailiwick.yaml", {"servers": servers, "policy": {"ceiling": ceiling}})
    project.serve()

    def greet():
        return project.start({"call": "tool:greeter/greet"}).call("greeter__greet").text

    assert greet() == "hello"
    asked = list(registry.requests)
    assert greet() == "hello"
    assert registry.requests == asked
    assert [path.name for path in project.home.iterdir()] == [".npmrc"]
