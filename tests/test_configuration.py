"""Mistakes in the operator's files are errors that point at the line and suggest the fix."""

import json
import re

import pytest

from harness import Agent

FILES = {
    "bailiwick.yaml": """\
servers:
  desk:
    command: [desk-server]
    profile: ./desk.yaml
    timeout: 30s
policy:
  ceiling:
    - read: ticket:*
  never:
    - read: ticket:0
""",
    "desk.yaml": """\
tools:
  get_ticket:
    effects:
      - read: ticket:{id}
    inert: [view]
""",
    "plan.yaml": """\
intent: Read a ticket
ttl: 15m
grants:
  - read: ticket:1
    max_calls: 3
    where: { view: { max_length: 9 } }
""",
}


@pytest.fixture
def files(project):
    for name, content in FILES.items():
        project.write(name, content)
    return project


@pytest.mark.parametrize(
    ("file", "right", "wrong", "hint"),
    [
        ("bailiwick.yaml", "policy:", "polcy:", "policy"),
        ("bailiwick.yaml", "never:", "nevr:", "never"),
        ("bailiwick.yaml", "timeout:", "timout:", "timeout"),
        ("bailiwick.yaml", "30s", "soon", "soon"),
        ("bailiwick.yaml", "./desk.yaml", "filesytem", "filesystem"),
        ("bailiwick.yaml", "./desk.yaml", "./missing.yaml", "missing.yaml"),
        ("bailiwick.yaml", "never:", "ceiling:", "ceiling"),
        ("bailiwick.yaml", "read: ticket:0", "raed: ticket:0", "read"),
        ("desk.yaml", "inert:", "innert:", "inert"),
        ("desk.yaml", "{id}", "{id", "{"),
        ("plan.yaml", "max_calls:", "max_call:", "max_calls"),
        ("plan.yaml", "max_calls: 3", "max_calls: -3", "-3"),
        ("plan.yaml", "max_length:", "maxlength:", "max_length"),
        ("plan.yaml", "ticket:1", "./reports", "file:"),
        ("plan.yaml", "15m", "forever", "forever"),
    ],
)
def test_a_mistake_is_located_and_explained(files, file, right, wrong, hint):
    files.succeeds("plan", "--plan", "plan.yaml")
    line = FILES[file].partition(right)[0].count("\n") + 1
    files.write(file, FILES[file].replace(right, wrong))

    error = files.fails("plan", "--plan", "plan.yaml").stderr

    assert re.search(rf"{re.escape(file)}:{line}\b", error), error
    assert hint in error


@pytest.mark.parametrize("content", ["servers: [", "\t", "- a list", "\0", "a: &a [*a]"])
def test_a_file_that_is_not_a_configuration_is_an_error(files, content):
    files.write("bailiwick.yaml", content + "\nservers: 1\n")

    assert "bailiwick.yaml" in files.fails("plan", "--plan", "plan.yaml").stderr


def test_a_setting_that_is_not_enforced_is_rejected_rather_than_ignored(files):
    files.write("bailiwick.yaml", FILES["bailiwick.yaml"] + "store: postgres://db.invalid/audit\n")

    assert "store" in files.fails("plan", "--plan", "plan.yaml").stderr


def test_a_server_is_a_command_or_a_url_but_not_both(files):
    both = FILES["bailiwick.yaml"].replace("timeout: 30s", "url: https://desk.invalid/mcp")
    files.write("bailiwick.yaml", both)

    assert "url" in files.fails("plan", "--plan", "plan.yaml").stderr


def test_the_gateway_does_not_start_on_a_broken_configuration(files):
    files.write("bailiwick.yaml", FILES["bailiwick.yaml"].replace("never:", "nevr:"))

    assert "nevr" in files.fails("serve", "--listen", "127.0.0.1:0").stderr


def test_a_missing_configuration_points_to_init(project):
    assert "bailiwick init" in project.fails("plan", "Read ./reports").stderr


def test_starting_without_a_gateway_points_to_serve(files):
    assert "bailiwick serve" in files.fails("start", "--plan", "plan.yaml", "--yes").stderr


def test_relative_paths_follow_the_configuration_and_not_the_working_folder(project, desk):
    project.serve(desk)
    task = project.plan({"read": "file:./notes/**"})
    config = ["--config", project.root / "bailiwick.yaml"]

    outcome = project.succeeds("start", *config, *task, "--yes", "--json", cwd=project.scratch)

    agent = Agent(**json.loads(outcome.stdout))
    agent.allowed(desk, "read_file", path=str(project.root / "notes/a.md"))
    agent.refused(desk, "read_file", path=str(project.scratch / "notes/a.md"))
