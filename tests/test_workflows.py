"""A workflow is a plan with typed parameters, and each value is one literal."""

import pytest

TRIAGE = """\
intent: Triage ticket {id}
params: { id: string }
grants:
  - read: ticket:{id}
  - comment: ticket:{id}
    max_calls: 1
"""


def triage(ticket):
    return "--workflow", "triage", "--set", f"id={ticket}"


@pytest.fixture(autouse=True)
def _workflow(project):
    project.write("workflows/triage.yaml", TRIAGE)


def test_parameters_make_a_manifest_for_one_object(project, desk):
    project.serve(desk)
    agent = project.start_task(*triage(4711), "--yes")

    agent.allowed(desk, "get_ticket", id=4711)
    agent.refused(desk, "get_ticket", id=4712)
    agent.allowed(desk, "comment", id=4711, body="Looking into it")
    agent.refused(desk, "comment", id=4711, body="Again")
    assert project.json("plan", *triage(4711))["intent"] == "Triage ticket 4711"


@pytest.mark.parametrize("value", ["*", "**", "1\n  - read: ticket:2", "[1, 2]", "1/../2"])
def test_a_value_cannot_widen_the_grant(project, desk, value):
    project.serve(desk)
    project.start_task(*triage(2), "--yes").allowed(desk, "get_ticket", id=2)

    if agent := project.try_start_task(*triage(value), "--yes"):
        agent.refused(desk, "get_ticket", id=2)


def test_a_value_cannot_climb_out_of_a_folder(project, desk):
    workflow = {"params": {"name": "string"}, "grants": [{"read": "file:./reports/{name}"}]}
    project.write("workflows/show.yaml", {"intent": "Show a report"} | workflow)
    project.serve(desk)
    show = ["--workflow", "show", "--yes", "--set"]

    agent = project.start_task(*show, "name=q1.md")
    agent.allowed(desk, "read_file", path=str(project.root / "reports/q1.md"))
    if agent := project.try_start_task(*show, "name=../pay.csv"):
        agent.refused(desk, "read_file", path=str(project.root / "pay.csv"))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--workflow", "triage"], "id"),
        ([*triage(1), "--set", "colour=red"], "colour"),
        (["--workflow", "triag", "--set", "id=1"], "triage"),
    ],
    ids=["missing parameter", "unknown parameter", "misspelt workflow"],
)
def test_a_mistake_in_the_arguments_is_named(project, desk, arguments, named):
    project.configure(desk)

    assert named in project.fails("plan", *arguments).stderr


def test_a_value_must_have_its_parameters_type(project, desk):
    project.write("workflows/triage.yaml", TRIAGE.replace("string", "integer"))
    project.configure(desk)

    project.succeeds("plan", *triage(12))
    assert "integer" in project.fails("plan", *triage("twelve")).stderr


def test_auto_passes_a_workflow_as_it_was_accepted(project, desk):
    project.write("workflows/other.yaml", TRIAGE)
    project.serve(desk, auto=[{"workflow": "triage"}])

    project.start_task(*triage(1)).allowed(desk, "get_ticket", id=1)
    project.fails("start", "--workflow", "other", "--set", "id=1")

    project.write("workflows/triage.yaml", TRIAGE.replace("max_calls: 1", "max_calls: 99"))
    project.fails("start", *triage(1))


def test_a_plan_file_cannot_pass_itself_off_as_the_workflow(project, desk):
    project.serve(desk, auto=[{"workflow": "triage"}])
    project.succeeds("start", *triage(1))
    plan = project.json("plan", *triage(1)) | {"grants": [{"read": "ticket:*"}]}

    project.fails("start", "--plan", project.write("forged.json", plan))
