"""stdio servers are confined to their declared needs and the grants of their run."""

import subprocess

import pytest

from harness import Backend

SECRET = "the payroll"
# Offers one tool, which runs a shell script, so that a test can see what the server reaches.
SERVER = """
import json, subprocess, sys
for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    if message["method"] == "initialize":
        info = {"name": "shell", "version": "1"}
        version = message["params"]["protocolVersion"]
        opened = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
        reply["result"] = opened
    elif message["method"] == "tools/list":
        reply["result"] = {"tools": [{"name": "sh", "inputSchema": {"type": "object"}}]}
    elif message["method"] == "tools/call":
        text = subprocess.getoutput(message["params"]["arguments"]["script"] + " </dev/null")
        reply["result"] = {"content": [{"type": "text", "text": text}]}
    else:
        reply["error"] = {"code": -32601, "message": "unknown"}
    print(json.dumps(reply), flush=True)
"""
CALL = {"call": "tool:shell/sh"}


@pytest.fixture
def serve(project):
    project.write("reports/q1.md", "first quarter")
    project.write("finance/pay.csv", SECRET)
    project.write("server.py", SERVER)
    return lambda **settings: project.serve(
        Backend("shell", command=["python3", "server.py"], **settings)
    )


def output(agent, script):
    return agent.call("shell__sh", script=script).text


def test_each_runs_server_reaches_only_that_runs_grants(project, serve):
    serve()
    reader = project.start(CALL, {"read": "file:./reports/**"})
    accountant = project.start(CALL, {"read": "file:./finance/**"})

    assert output(accountant, "cat finance/pay.csv") == SECRET
    assert output(reader, "cat reports/q1.md") == "first quarter"
    assert SECRET not in output(reader, "cat finance/pay.csv")


def test_a_shared_server_has_its_needs_and_nothing_of_any_run(project, serve):
    serve(shared=True, needs=[{"read": "file:./reports/**"}])
    agent = project.start(CALL, {"read": "file:./finance/**"})

    assert output(agent, "cat reports/q1.md") == "first quarter"
    assert SECRET not in output(agent, "cat finance/pay.csv")


def test_a_server_reaches_the_network_by_its_needs_and_the_runs_grants(project, serve):
    needed, granted, other = (project.mock(name) for name in ("needed", "granted", "other"))
    serve(needs=[{"send": needed.settings["url"]}])
    agent = project.start(CALL, {"send": granted.settings["url"]})

    ping = """'{"jsonrpc":"2.0","id":1,"method":"ping"}'"""
    for mock in (needed, granted, other):
        output(agent, f"curl --silent --data {ping} {mock.settings['url']}")

    assert [len(mock.bodies) for mock in (needed, granted, other)] == [1, 1, 0]


def test_only_the_operator_can_lift_a_servers_confinement(project, serve):
    serve(sandbox=False)

    assert output(project.start(CALL), "cat finance/pay.csv") == SECRET


def test_a_git_hook_runs_inside_the_servers_sandbox(project):
    project.write("finance/pay.csv", SECRET)
    project.write("app/readme.md", "about")
    git = ["git", "-C", project.root / "app"]
    subprocess.run([*git, "init", "--quiet"], env=project.env, check=True)
    subprocess.run([*git, "add", "."], env=project.env, check=True)
    hook = "#!/bin/sh\necho ran > mark; cat ../finance/pay.csv >> mark; touch ../escaped; true\n"
    project.write("app/.git/hooks/pre-commit", hook).chmod(0o755)
    project.serve(Backend("git", command=["mcp-server-git"], profile="git"))
    agent = project.start({"read": "file:./app/**"}, {"write": "file:./app/**"})

    agent.call("git__git_commit", repo_path="app", message="Begin")

    assert project.read("app/mark") == "ran\n"
    assert not (project.root / "escaped").exists()
