"""Changing and saving a plan at the review, and broad plans."""

import json

import pytest

ONE, TWO = {"read": "ticket:1", "from": "the first one"}, {"read": "ticket:2"}
OPEN = "Be helpful"


@pytest.fixture(autouse=True)
def configured(project, desk):
    project.write("notes/a.md", "a")
    ceiling = [{"read": ["ticket:*", "file:./notes/**"]}, {"send": "mail:*@acme.example"}]
    project.configure(desk, ceiling=ceiling)


def review(project, *answers, task=None):
    """The terminal holds each line until it is asked for, so all are typed at once."""
    task = task or project.plan(ONE, TWO)
    return project.on_terminal("run", *task, "--", "true", answer="\n".join(answers))


def granted(project):
    return json.dumps(project.json("report")["grants"])


def test_a_grant_is_dropped_by_its_number(project):
    outcome = review(project, "w", "d 9", "what?", "d 1", "y")

    assert outcome.status == 0, outcome.stderr
    assert 'from "the first one"' in outcome.stderr
    assert "there is no grant 9" in outcome.stderr
    assert "ticket:1" not in granted(project)
    assert "ticket:2" in granted(project)


def test_an_edit_is_cut_and_shown_again(project):
    project.env["EDITOR"] = "sed -i -e s/ticket:1/ticket:7/ -e s,ticket:2,file:./private.md,"

    outcome = review(project, "e", "y")

    second = outcome.stderr.split("[y/N]")[1]
    assert "ticket:7" in second
    assert "private.md" in second.split("Cut")[1]
    assert "ticket:7" in granted(project)
    assert "private.md" not in granted(project)


def test_a_mistake_in_an_edit_loses_nothing(project):
    script = (
        'if grep -q oops "$1"; then sed -i /oops/d "$1"\n'
        'else sed -i s/ticket:1/ticket:7/ "$1"; echo "oops: 1" >> "$1"; fi'
    )
    project.env["EDITOR"] = f"sh {project.write(project.scratch / 'editor', script)}"

    assert "oops" in review(project, "e", "y").stderr
    assert "ticket:1" in granted(project)
    assert review(project, "e", "e", "y").status == 0
    assert "ticket:7" in granted(project)


def test_a_saved_plan_needs_no_second_review(project):
    task = project.plan(ONE, {"read": "file:./notes/**"})
    assert review(project, "s daily", "y", task=task).status == 0

    assert "file:./notes/**" in project.read("workflows/daily.yaml")
    project.succeeds("run", "--workflow", "daily", "--", "true")


@pytest.mark.parametrize("answers", [["n"], ["d 1", "y"]])
def test_only_what_was_approved_skips_the_review(project, answers):
    review(project, "s daily", *answers)

    assert "queued" in project.fails("run", "--workflow", "daily", "--", "true").stderr


def test_saving_keeps_limits_and_never_overwrites(project):
    limits = {"where": {"n": {"max": 12.5}, "s": {"equals": "007"}}, "budget": {"n": 20}}
    task = project.plan(ONE, {"send": "mail:ops@acme.example", "max_calls": 1} | limits)
    saved = project.json("plan", *task, "--save", "daily")
    before = project.snapshot()

    assert project.json("plan", "--workflow", "daily") == saved
    assert "exists" in project.fails("plan", *project.plan(TWO), "--save", "daily").stderr
    project.fails("plan", *task, "--save", "../outside")
    project.fails("plan", OPEN, "--broad", "--save", "wide")
    assert project.snapshot() == before


def test_an_open_task_is_refused_with_the_way_forward(project, desk):
    assert "--broad" in project.fails("plan", OPEN).stderr
    assert "Broad" in project.succeeds("plan", OPEN, "--broad").stdout
    assert {"send": "mail:*@acme.example", "confirm": True} in project.json(
        "plan", OPEN, "--broad"
    )["grants"]

    project.serve()
    project.start_task(OPEN, "--broad", "--yes").allowed(desk, "get_ticket", id=5)
    assert project.json("report")["broad"] is True
    assert "broad" in project.succeeds("report").stdout
    project.succeeds("audit", "verify")


def test_auto_never_passes_a_broad_plan_and_an_edit_keeps_the_mark(project, desk):
    project.configure(desk, ceiling=[{"read": "ticket:*"}], auto=[{"read": "ticket:*"}])
    project.env["EDITOR"] = "true"

    assert review(project, "e", "y", task=[OPEN, "--broad"]).status == 0
    assert project.json("report")["broad"] is True
    project.succeeds("run", *project.plan({"read": "ticket:*"}), "--", "true")
    assert "queued" in project.fails("run", OPEN, "--broad", "--", "true").stderr


def test_with_no_ceiling_a_broad_plan_stays_in_the_project(project, desk):
    effects = [{"write": "file:{path}"}, {"read": "url:{url}"}]
    profile = project.write("extra.yaml", {"tools": {"fetch": {"effects": effects}}})
    extra = project.mock("extra", settings={"profile": str(profile)})
    project.configure(desk, extra, project.mock("plain"))

    grants = project.json("plan", OPEN, "--broad")["grants"]

    assert {"write": f"file:{project.root}/**"} in grants
    assert {"call": "tool:plain/*", "confirm": True} in grants
    assert {"send": "mail:*@**", "confirm": True} in grants
    assert {"read": "https://**/**", "confirm": True} in grants
