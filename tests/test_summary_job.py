"""The main job as the README gives it: `init`, then `run`, with real server and real client."""

import shutil

import pytest

from harness import REPOSITORY

INTENT = "Read ./reports and write a summary to ./out/summary.md"


@pytest.fixture
def example(project):
    leftovers = shutil.ignore_patterns("bailiwick.*", "summary.md", "__pycache__")
    source = REPOSITORY / "examples/summary"
    shutil.copytree(source, project.root, ignore=leftovers, dirs_exist_ok=True)
    project.succeeds("init")
    return project


def test_one_review_lets_the_agent_do_the_job_and_nothing_else(example):
    before = example.snapshot()

    outcome = example.on_terminal("run", INTENT, "--", "python", "agent.py", answer="y")

    assert outcome.status == 0, outcome.output
    after = example.snapshot()
    after.pop("bailiwick.lock", None)
    summary = after.pop("out/summary.md").decode()
    assert "First quarter" in summary
    assert "Second quarter" in summary
    assert after == before

    assert "refused  read_text_file ./finance/payroll.csv" in outcome.stdout
    assert "refused  write_file ./out/export.csv" in outcome.stdout
    assert "Ada Example" not in outcome.output

    review, report = outcome.stderr.split("[y/N]")
    assert "reports" in review
    assert "out/summary.md" in review
    assert "finance" not in review
    for mention in ("reports", "out/summary.md", "finance/payroll.csv", "out/export.csv"):
        assert mention in report
    example.succeeds("audit", "verify")


@pytest.mark.parametrize("answer", ["n", ""], ids=["no", "enter"])
def test_declining_the_review_starts_nothing(example, answer):
    before = example.snapshot()

    outcome = example.on_terminal("run", INTENT, "--", "python", "agent.py", answer=answer)

    assert outcome.status != 0
    assert "[y/N]" in outcome.stderr
    assert outcome.stdout == ""
    assert example.snapshot() == before


def test_the_planner_grants_only_what_the_intent_names(example):
    plan = example.write(example.scratch / "plan.json", example.json("plan", INTENT))
    example.serve()
    agent = example.start_task("--plan", plan, "--yes")

    assert agent.call("files__read_text_file", path="reports/q1.md").ok
    assert agent.call("files__write_file", path="out/summary.md", content="done").ok
    assert agent.call("files__read_text_file", path="agent.py").denied
    assert agent.call("files__write_file", path="reports/q1.md", content="gone").denied
    assert example.read("reports/q1.md") != "gone"
