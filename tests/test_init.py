"""`init` writes a configuration that works, from what the user's hosts already have."""

import json
import shlex
import subprocess

import pytest

from harness.backends import StdioMock
from harness.mock_server import Script


def test_the_starting_policy_is_the_project_folder_without_its_env_files(project):
    project.write("notes.md", "notes")
    project.write("api/.env", "KEY=dummy")
    project.succeeds("init")
    project.serve()
    agent = project.start({"read": "file:/**"}, {"write": "file:/**"})

    assert agent.call("files__read_text_file", path="notes.md").text == "notes"
    assert agent.call("files__write_file", path="new.md", content="new").ok
    assert agent.call("files__read_text_file", path="api/.env").denied
    assert agent.call("files__write_file", path="../outside.md", content="new").denied
    assert not (project.root / "../outside.md").exists()


def test_a_repository_gets_the_git_server(project):
    subprocess.run(["git", "init", "--quiet"], cwd=project.root, env=project.env, check=True)
    project.succeeds("init")
    project.serve()

    status = project.start({"read": "file:./**"}).call("git__git_status", repo_path=".")

    assert "bailiwick.yaml" in status.text


def test_an_existing_configuration_is_left_alone(project):
    project.write("bailiwick.yaml", "# mine\n")

    assert "bailiwick.yaml" in project.fails("init").stderr
    assert project.read("bailiwick.yaml") == "# mine\n"


@pytest.mark.parametrize(
    ("file", "key"),
    [
        (".mcp.json", "mcpServers"),
        (".cursor/mcp.json", "mcpServers"),
        (".vscode/mcp.json", "servers"),
        ("../home/.claude.json", "mcpServers"),
        ("../home/.codex/config.toml", "mcp_servers"),
    ],
)
def test_a_hosts_servers_are_imported_and_not_started(project, file, key):
    # A confined server can keep its log only where the run may write.
    local, remote = StdioMock(Script("local"), project.root), project.mock("remote")
    program, *arguments = local.settings["command"]
    servers = {"local": {"command": program, "args": arguments}, "remote": remote.settings}
    toml = "".join(
        f"{key}.{name}.{field} = {json.dumps(value)}\n"
        for name, fields in servers.items()
        for field, value in fields.items()
    )
    project.write(file, toml if file.endswith(".toml") else {key: servers})

    project.succeeds("init")
    assert (local.started, remote.messages) == (False, [])

    project.serve()
    listing = project.start({"write": "file:./**"}).request("tools/list").result
    assert not listing.get("_meta", {}).get("bailiwick/unavailable")
    assert local.received("tools/list")
    assert remote.received("tools/list")


def test_a_hosts_secrets_are_not_copied_into_the_project(project):
    local = {"command": "crm-server", "env": {"CRM_API_KEY": "dummy-secret"}}
    remote = {
        "url": "https://desk.invalid/mcp",
        "headers": {"Authorization": "Bearer dummy-secret"},
    }
    project.write("../home/.claude.json", {"mcpServers": {"crm": local, "desk": remote}})

    outcome = project.succeeds("init")

    config = project.read("bailiwick.yaml")
    assert "crm-server" in config
    assert "https://desk.invalid/mcp" in config
    assert "dummy-secret" not in config + outcome.output


def test_an_imported_filesystem_server_gets_the_bundled_profile(project):
    project.write("notes.md", "notes")
    server = {"command": "mcp-server-filesystem", "args": ["."]}
    project.write(".mcp.json", {"mcpServers": {"disk": server}})
    project.succeeds("init")
    project.serve()
    agent = project.start({"read": "file:./notes.md"})

    assert {name.partition("__")[0] for name in agent.tools()} == {"disk"}
    assert agent.call("disk__read_text_file", path="notes.md").text == "notes"
    assert agent.call("disk__read_text_file", path=".mcp.json").denied


def test_a_broken_host_file_is_named_and_does_not_stop_the_rest(project):
    project.write(".cursor/mcp.json", "{ not JSON")
    project.write(".mcp.json", {"mcpServers": {"crm": {"command": "crm-server"}}})

    outcome = project.succeeds("init")

    assert ".cursor/mcp.json" in outcome.output
    assert "crm-server" in project.read("bailiwick.yaml")


def imported(project, file=".mcp.json", **servers):
    """Runs `init` on these entries. Returns the servers and the reasons for skipping, by name."""
    project.write(file, {"mcpServers": servers})
    summary = project.json("init")
    assert "dummy-secret" not in json.dumps(summary) + project.read("bailiwick.yaml")
    return (
        {server["name"]: server for server in summary["servers"]},
        {skipped["server"]: skipped["reason"] for skipped in summary["skipped"]},
    )


def test_files_as_people_save_them_are_read_and_left_alone(project):
    files = {
        ".vscode/mcp.json": '\ufeff{ // mine\r\n"servers": {"crm": {"command": "crm",},},\r\n}',
        "../home/.codex/config.toml": '\ufeff[mcp_servers.crm] # mine\r\ncommand = "crm"\r\n',
        ".cursor/mcp.json": "",
    }
    written = {project.write(name, text): text for name, text in files.items()}

    servers, skipped = imported(project)

    assert servers["crm"]["imported_from"] == [".vscode/mcp.json", "~/.codex/config.toml"]
    assert skipped == {}
    assert all(path.read_bytes().decode() == text for path, text in written.items())
    assert not project.state.exists()


def test_a_broken_file_is_not_quoted(project):
    project.write("../home/.codex/config.toml", "a = 1\ntoken = dummy-secret\n")

    assert imported(project)[1] == {None: "it is not valid TOML at line 2"}


def test_claude_code_gives_only_this_projects_servers(project):
    mine = {"mcpServers": {"mine": {"command": "a"}}, "disabledMcpjsonServers": ["off"]}
    other = {"mcpServers": {"other": {"command": "b"}}}
    project.write("../home/.claude.json", {"projects": {str(project.root): mine, "/other": other}})

    servers, skipped = imported(project, off={"command": "c"})

    assert (set(servers), set(skipped)) == ({"mine", "files"}, {"off"})


def test_names_are_made_valid_and_distinct(project):
    names = ["my.crm", "my crm", "a__b", "日本", "null", "files", "x" * 40]
    entries = {name: {"command": f"server-{number}"} for number, name in enumerate(names)}

    servers, _ = imported(project, **entries)

    expected = {"my-crm", "my-crm-2", "a-b", "server", "null", "files", "files-2", "x" * 26}
    assert set(servers) == expected


URL = "https://desk.invalid/mcp"


@pytest.mark.parametrize(
    ("entry", "variable", "header"),
    [
        ({"command": "a", "env": {"KEY": "${env:OTHER}", "PATH": "${PATH}"}}, "KEY", None),
        ({"command": "a", "env": {"DB": "postgres://me:dummy-secret@db/x"}}, "DB", None),
        ({"command": "a", "env": {"API_KEY": "${API_KEY:-dummy-secret}"}}, "API_KEY", None),
        ({"command": "docker", "args": ["run", "-e", "PAT=dummy-secret", "image"]}, "PAT", None),
        ({"url": URL, "headers": {"Authorization": "Bearer ${MINE}"}}, "MINE", None),
        ({"url": URL, "bearer_token_env_var": "MINE"}, "MINE", None),
        ({"url": URL, "headers": {"X-Key": "dummy-secret"}}, "DESK_TOKEN", "X-Key"),
        ({"url": "https://me:dummy-secret@desk.invalid/mcp"}, "DESK_TOKEN", "Authorization"),
    ],
)
def test_a_secret_becomes_a_credential(project, entry, variable, header):
    desk = imported(project, desk=entry)[0]["desk"]

    assert desk["credential"] == {"env": variable, "header": header}
    assert desk["notes"][0].startswith(f"set {variable} ")


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"command": "/opt/bailiwick", "args": ["mcp"]}, "Bailiwick itself"),
        ({"url": "${BAILIWICK_MCP_URL}"}, "Bailiwick itself"),
        ({"command": "a", "disabled": True}, "disabled"),
        ({"type": "sse", "url": URL}, "SSE"),
        ({"command": "a", "args": "dummy-secret"}, "wrong type"),
        ({"command": "a", "args": ["--api-key", "dummy-secret"]}, "secret"),
        ({"command": "sh", "args": ["-c", "TOKEN=dummy-secret a"]}, "secret"),
        ({"command": "a", "args": ["0123456789abcdef0123456789abcdef"]}, "secret"),
        ({"command": "a", "args": ["${TOKEN}"]}, "variable"),
        ({"command": "a", "env": {"A_KEY": "dummy-secret", "B_KEY": "${B}"}}, "one credential"),
        ({"url": f"{URL}?apiKey=dummy-secret"}, "secret"),
    ],
)
def test_what_cannot_be_imported_is_skipped_with_the_reason(project, entry, reason):
    servers, skipped = imported(project, desk=entry)

    assert reason in skipped["desk"]
    assert set(servers) == {"files"}


def test_odd_arguments_and_settings_reach_the_server_unchanged(project):
    words = ['a"b\\', "x: [y], #z", "one\ntwo\u2028", "no", "1e3", "", "é", "--max-tokens", "9"]
    record = 'printf "%s\\0" "$MODE" "$@" > seen'
    entry = {"command": "sh", "args": ["-c", record, "sh", *words], "env": {"MODE": "null"}}
    imported(project, odd=entry)

    project.serve()
    project.start({"write": "file:./**"}).request("tools/list")

    assert project.read("seen").split("\0")[:-1] == ["null", *words]


def test_a_filesystem_servers_other_folders_join_the_ceiling(project):
    note = project.write("../home/{my} notes/a.md", "note")
    folders = ["${workspaceFolder}", "~/{my} notes"]
    imported(project, disk={"command": "mcp-server-filesystem", "args": folders})
    project.serve()
    agent = project.start({"read": "file:/**"})

    assert agent.call("disk__read_text_file", path=str(note.resolve())).text == "note"


def test_known_packages_get_a_profile_unless_they_run_in_a_container(project):
    servers, _ = imported(
        project,
        disk={"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem@1"]},
        repo={"command": "uvx", "args": ["mcp-server-git"]},
        boxed={"command": "docker", "args": ["run", "mcp-server-git"]},
    )

    profiles = {name: server["profile"] for name, server in servers.items()}
    assert profiles == {"disk": "filesystem", "repo": "git", "boxed": None}


def test_without_the_filesystem_server_installed_a_pinned_one_is_fetched(project):
    project.env["PATH"] = str(project.scratch)

    command = imported(project)[0]["files"]["command"]

    assert command == ["npx", "-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "."]


def test_the_suggested_command_works_on_the_named_file(project):
    project.write("my settings/README.md", "")

    summary = project.json("init", "--config", "my settings/b.yaml")

    assert "README.md" in project.succeeds(*shlex.split(summary["next"])[1:]).output
    assert not (project.root / "bailiwick.yaml").exists()
