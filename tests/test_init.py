"""`init` writes a configuration that works, from what the user's hosts already have."""

import json
import subprocess

import pytest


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
    local, remote = project.mock("local", "stdio"), project.mock("remote")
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
    listing = project.start({"read": "file:./**"}).request("tools/list").result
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
