"""The `time`, `fetch`, `playwright` and `github` profiles, against the real servers.

No tool of the last two is ever called.
"""

import pytest

from harness import PEERS
from harness.backends import Backend

PYTHON, NODE = PEERS / "web_servers/bin", PEERS / "listed_servers/node_modules/.bin"
COMMANDS = {
    "time": [f"{PYTHON}/mcp-server-time", "--local-timezone", "UTC"],
    "fetch": [f"{PYTHON}/mcp-server-fetch", "--ignore-robots-txt", "--allow-private-ips"],
    "playwright": [f"{NODE}/playwright-mcp", "--headless", "--isolated"],
    "github": [f"{NODE}/mcp-server-github"],
}
SAVES = ["console_messages", "find", "network_request", "network_requests", "snapshot"]
LEFT_OUT = {
    "playwright": {
        "tools": ["browser_evaluate", "browser_run_code_unsafe"],
        "arguments": sorted(
            [f"browser_{tool}.filename" for tool in [*SAVES, "take_screenshot"]]
            + ["browser_tabs.url"]
        ),
    },
    "github": {"tools": ["create_repository", "fork_repository"], "arguments": []},
}


def real(name):
    return Backend(name, command=COMMANDS[name], profile=name)


@pytest.mark.parametrize("name", COMMANDS)
def test_everything_is_classified_or_left_out_on_purpose(project, name):
    project.configure(real(name))
    project.succeeds("pin", "--yes")

    expected = LEFT_OUT.get(name, {"tools": [], "arguments": []})
    assert project.json("doctor")["uncovered"] == {name: expected}


def test_init_gives_each_its_profile(project):
    servers = {name: {"command": words[0], "args": words[1:]} for name, words in COMMANDS.items()}
    project.write(".mcp.json", {"mcpServers": servers})
    project.succeeds("init")

    for name in COMMANDS:
        assert f"profile: {name}" in project.read("bailiwick.yaml")


def test_time(project):
    project.serve(real("time"))

    agent = project.start({"read": "clock:time"})
    assert "Asia/Tokyo" in agent.call("time__get_current_time", timezone="Asia/Tokyo").text
    other = project.start({"read": "clock:other"})
    assert other.call("time__get_current_time", timezone="UTC").denied


def test_fetch_stays_on_its_grant_through_redirects(project, web):
    site = web.site(secure=False)
    site.pages["/docs/in"] = lambda visit: visit.reply(status=302, location="/docs/page")
    site.pages["/docs/out"] = lambda visit: visit.reply(status=302, location="/private")
    project.serve(real("fetch"))
    agent = project.start({"read": f"{site.url}/docs/**"})

    def fetch(path):
        return agent.call("fetch__fetch", url=site.url + path, raw=True)

    assert "hello from the mock" in fetch("/docs/in").text
    assert fetch("/private").denied
    assert not fetch("/docs/out").ok
    assert site.seen == ["GET /docs/in", "GET /docs/page", "GET /docs/out"]


def test_github_arguments_cannot_leave_the_repository(project):
    project.configure(real("github"))
    _, plan = project.plan({"read": "github:acme/site/**"})
    cases = [
        ({"path": ".github/read me.md", "branch": "fix/a"}, "allow"),
        ({"path": "", "owner": "ACME"}, "allow"),
        ({"path": "a", "repo": "other"}, "deny"),
        ({"path": "../../other/contents/a"}, "deny"),
        ({"path": "a/%2e%2e/b"}, "deny"),
    ]
    calls = [
        {
            "call": "github__get_file_contents",
            "with": {"owner": "acme", "repo": "site"} | arguments,
            "expect": verdict,
        }
        for arguments, verdict in cases
    ]
    tests = [{"name": "one repository", "plan": str(plan), "calls": calls}]
    project.write("bailiwick.tests.yaml", {"tests": tests})

    project.succeeds("test")
