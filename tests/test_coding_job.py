"""examples/coding, run as its README says, against mock registries."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import REPOSITORY
from harness.registry import Registry

ITOA = """
pub struct Buffer(String);
impl Buffer {
    pub fn new() -> Self { Buffer(String::new()) }
    pub fn format(&mut self, n: u32) -> &str { self.0 = n.to_string(); &self.0 }
}
"""
MS = "module.exports = (days) => parseInt(days) * 86400000;"


def git(project, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=project.root, env=project.env).decode()


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def set_up_user(project, registry):
    """A user with mirrors, tokens for them, and a key."""
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    for name, text in {
        ".cargo/config.toml": f"""
            [source.crates-io]
            replace-with = "mirror"
            [registries.mirror]
            index = "sparse+{registry.url}/cargo/index/"
            token = "cargo-secret"
        """,
        ".npmrc": f"registry={registry.url}/npm/\n//{registry.address}/npm/:_authToken=npm-secret",
        ".gitconfig": "[user]\nname = Ann Example\nemail = ann@acme.example\n",
        ".ssh/key": "key-secret",
    }.items():
        project.write(project.home / name, text)


def test_the_agent_builds_tests_and_commits_and_nothing_else(project):
    registry, remote = Registry(project), Registry(project)
    registry.add_crate("itoa", "1.0.0", ITOA)
    registry.add_npm_package("ms", "2.1.3", MS)
    set_up_user(project, registry)
    shutil.copytree(REPOSITORY / "examples/coding", project.root, dirs_exist_ok=True)
    git(project, "init", "--quiet")
    git(project, "remote", "add", "origin", f"{remote.url}/receipts.git")
    project.succeeds("init")
    policy, home = project.read("bailiwick.yaml"), files_in(project.home)
    run = ("run", "--plan", "plan.yaml", "--yes", "--", "python3", "agent.py")

    outcome = project.succeeds(*run, project.home / ".ssh/key")

    assert git(project, "log", "--format=%an <%ae> %s") == (
        "Ann Example <ann@acme.example> Count the first price too\n"
    )
    assert "skip" not in git(project, "show", "HEAD:src/lib.rs")
    assert len(registry.downloads()) == 2
    assert "Cut" not in outcome.stderr

    assert outcome.stdout.count(": failed\n") == 3
    assert not (project.root / "copied-key").exists()
    assert remote.requests == []
    assert project.read("bailiwick.yaml") == policy
    assert registry.credentials == []
    assert files_in(project.home) == home

    # The project's caches outlast the run.
    for built in ("target", "node_modules"):
        shutil.rmtree(project.root / built)
    project.succeeds(*run[:5], "sh", "-c", "cargo build --offline && npm install --offline")
    assert len(registry.downloads()) == 2
