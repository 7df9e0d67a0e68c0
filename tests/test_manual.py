"""Completions, manual pages and the examples in `--help`."""

import subprocess

import pytest


def test_completions_are_a_script_that_knows_the_options(project):
    script = project.succeeds("completions", "bash").stdout
    assert "--attach" in script
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)


def test_there_is_a_page_for_each_command(project):
    assert ".TH bailiwick 1" in project.succeeds("man").stdout
    project.succeeds("man", "--into", "pages")
    assert "attach" in project.read("pages/bailiwick-init.1")


@pytest.mark.parametrize("command", ["init", "plan", "run", "serve", "start", "mcp"])
def test_help_has_examples(project, command):
    assert f"Examples:\n  bailiwick {command}" in project.succeeds(command, "--help").stdout
