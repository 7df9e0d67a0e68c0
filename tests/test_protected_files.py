"""No grant lets an agent rewrite the policy that binds it, or reach the gateway's keys."""

import pytest

from harness import Backend

EVERYTHING = [{"read": "file:/**"}, {"write": "file:/**"}]


@pytest.mark.parametrize(
    ("protected", "ordinary"),
    [
        ("bailiwick.yaml", "other.yaml"),
        ("bailiwick.lock", "other.lock"),
        ("profiles/desk.yaml", "notes/desk.yaml"),
        ("workflows/new.yaml", "notes/new.yaml"),
        ("bin/server", "bin/other"),
        (".claude/settings.json", "notes/settings.json"),
    ],
)
def test_policy_files_cannot_be_written_even_by_name(project, desk, protected, ordinary):
    project.write("bin/server", "#!/bin/sh\n").chmod(0o755)
    project.serve(desk, Backend("local", command=["./bin/server"]))
    (project.root / "alias").symlink_to(protected)
    agent = project.start(*EVERYTHING, {"write": f"file:./{protected}"})

    for path in (protected, f"bin/../{protected}", "alias"):
        agent.refused(desk, "write_file", path=f"{project.root}/{path}", content="")
    agent.allowed(desk, "write_file", path=f"{project.root}/{ordinary}", content="")
    agent.allowed(desk, "read_file", path=f"{project.root}/{protected}")


def test_the_state_folder_can_be_neither_read_nor_written(project, desk):
    project.serve(desk)
    agent = project.start(*EVERYTHING, {"read": f"file:{project.state}/**"})
    files = [path for path in project.state.rglob("*") if path.is_file()]

    assert files
    for path in map(str, [*files, project.state / "new"]):
        agent.refused(desk, "read_file", path=path)
        agent.refused(desk, "write_file", path=path, content="")
    agent.allowed(desk, "read_file", path=f"{project.state}-notes/a")


@pytest.mark.parametrize("path", [".git/hooks/pre-commit", ".git/config", "lib/.git/config"])
def test_what_makes_git_run_code_needs_a_grant_that_names_it(project, desk, path):
    project.serve(desk)
    write = {"path": str(project.root / path), "content": ""}

    for wide in ("file:./**", "file:**/.git/**"):
        agent = project.start({"write": wide})
        agent.refused(desk, "write_file", **write)
        agent.allowed(desk, "write_file", path=str(project.root / ".git/HEAD"), content="")
    project.start({"write": f"file:./{path}"}).allowed(desk, "write_file", **write)


def test_a_policy_file_cannot_be_replaced_by_moving_its_folder(project, desk):
    files = Backend("files", command=["mcp-server-filesystem", "."], profile="filesystem")
    project.write("staging/triage.yaml", "grants: []")
    project.serve(desk, files)
    agent = project.start(*({verb: "file:./**"} for verb in ("read", "write", "delete")))
    before = project.snapshot()

    for source, destination in (
        ("profiles", "old"),
        ("bailiwick.yaml", "old"),
        ("staging", "workflows"),
    ):
        assert agent.call("files__move_file", source=source, destination=destination).denied
    assert project.snapshot() == before
    assert agent.call("files__move_file", source="staging", destination="old").ok
