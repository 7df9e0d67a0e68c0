"""`init --attach` and `--detach`."""

import json
import tomllib
from pathlib import Path

import pytest

EVERY = "claude-code,codex,cursor,vscode"
VSCODE = (
    '\ufeff{\r\n  // mine\r\n  "servers": {\r\n'
    '    "old": { "type": "sse", "url": "https://old.example/sse" },\r\n'
    '    "wiki": { "url": "https://wiki.example/mcp", "headers": { "X-Key": "s3cret" } }\r\n'
    "  },\r\n}\r\n"
)
CODEX = '# mine\nmodel = "m"\n\n[mcp_servers.cat]\ncommand = "cat"\nargs = ["-u"]\n'


@pytest.fixture
def files(project):
    local = {str(project.root): {"mcpServers": {"tac": {"command": "tac"}}}}
    return [
        project.write(".vscode/mcp.json", VSCODE),
        project.write(project.home / ".codex/config.toml", CODEX),
        project.write(project.home / ".claude.json", {"theme": "dark", "projects": local}),
    ]


def test_imported_servers_are_replaced_and_restored(project, files):
    before = [file.read_bytes() for file in files]
    asked = project.fails("init", "--attach", EVERY)
    assert "- wiki" in asked.stderr
    assert "old stays" in asked.stderr
    assert "s3cret" not in asked.output
    assert [file.read_bytes() for file in files] == before

    changes = project.json("init", "--attach", EVERY, "--yes")["changes"]

    vscode, codex, claude = (file.read_bytes().decode() for file in files)
    assert vscode.startswith("\ufeff{\r\n  // mine\r\n")
    assert "old.example" in vscode
    assert "wiki" not in vscode
    assert codex.startswith('# mine\nmodel = "m"\n')
    assert list(tomllib.loads(codex)["mcp_servers"]) == ["bailiwick"]
    assert list(json.loads(claude)["projects"][str(project.root)]["mcpServers"]) == ["bailiwick"]
    assert {Path(change["backup"]).stat().st_mode & 0o777 for change in changes} == {0o600}
    assert "Already" in project.succeeds("init", "--attach", EVERY).stdout

    project.succeeds("init", "--detach", "--yes")
    assert [file.read_bytes() for file in files] == before
    assert not (project.root / ".cursor/mcp.json").exists()
    assert "no host" in project.fails("init", "--detach", "--yes").stderr


def test_detaching_keeps_later_edits(project, files):
    _, codex, claude = files
    expected = json.loads(claude.read_text().replace("dark", "light"))
    project.succeeds("init", "--attach", EVERY, "--yes")
    codex.write_text("# later\n" + codex.read_text())
    claude.write_text(claude.read_text().replace("dark", "light"))

    project.succeeds("init", "--detach", "--yes")

    assert codex.read_text().startswith("# later\n# mine\n")
    assert tomllib.loads(codex.read_text()) == tomllib.loads(CODEX)
    assert json.loads(claude.read_text()) == expected


@pytest.mark.parametrize("answer", ["y", "n"])
def test_it_asks_first(project, answer):
    project.on_terminal("init", "--attach", "cursor", answer=answer)
    assert (project.root / ".cursor/mcp.json").exists() == (answer == "y")


@pytest.mark.parametrize("text", ["{ broken", '{"servers": 3}', "[]"])
def test_one_bad_file_leaves_all_unchanged(project, text):
    project.write(".vscode/mcp.json", text)
    assert ".vscode/mcp.json" in project.fails("init", "--attach", EVERY, "--yes").stderr
    assert project.read(".vscode/mcp.json") == text
    assert not (project.root / ".mcp.json").exists()
