"""`bailiwick labels`: the chain back to the first source, and clearing a label."""

import pytest

PROFILE = {
    "kinds": {"note": {"private": True}},
    "tools": {
        "fetch": {"effects": [{"read": "page:{id}"}]},
        "recall": {"effects": [{"read": "note:{id}"}], "result": "trusted"},
        "remember": {"effects": [{"write": "note:{id}"}], "result": "trusted"},
        "mail": {"effects": [{"send": "mail:{to}"}], "result": "trusted"},
    },
}
GRANTS = [{"read": ["page:*", "note:**"]}, {"write": "note:**"}, {"send": "mail:*"}]


@pytest.fixture
def notes(project):
    """A page has gone into `a/first`, and a later run has copied that into `a/second`."""
    project.write("notes.yaml", PROFILE)
    notes = project.mock(
        "notes", tools=list(PROFILE["tools"]), settings={"profile": "./notes.yaml"}
    )
    project.serve(notes)
    for tool, source, target in (
        ("fetch", "outside", "a/first"),
        ("recall", "a/first", "a/second"),
    ):
        agent = project.start(*GRANTS)
        agent.allowed(notes, tool, id=source)
        agent.allowed(notes, "remember", id=target)
    return notes


def mails_after_reading(project, notes, note):
    agent = project.start(*GRANTS)
    agent.call("notes__recall", id=note)
    before = len(notes.calls)
    agent.call("notes__mail", to="anyone@outside.example")
    return len(notes.calls) > before


@pytest.mark.usefixtures("notes")
def test_a_label_is_explained_back_to_its_first_source(project):
    [explained] = project.json("labels", "note:a/second")

    [reason] = explained["reasons"]
    assert [read["resource"] for read in reason["chain"]] == ["note:a/first", "page:outside"]
    assert "page:outside" in project.succeeds("labels", "--run", reason["chain"][0]["run"]).stdout
    assert project.json("labels", "note:other") == []
    assert [found["resource"] for found in project.json("labels")] == [
        "note:a/first",
        "note:a/second",
    ]


def test_clearing_frees_that_resource_alone_and_is_on_the_record(project, notes):
    assert not mails_after_reading(project, notes, "a/first")

    assert project.json("labels", "--clear", "note:a/first", "--reason", "checked")["cleared"] == 1

    assert mails_after_reading(project, notes, "a/first")
    assert not mails_after_reading(project, notes, "a/second")
    assert "page:outside" in project.succeeds("labels", "note:a/second").stdout
    project.gateway.stop()
    project.succeeds("audit", "verify")
    assert b'"label_cleared"' in (project.state / "store.db").read_bytes()


def test_a_tree_is_cleared_whole_and_a_looser_pattern_is_refused(project, notes):
    project.fails("labels", "--clear", "note:a/f*")
    assert not mails_after_reading(project, notes, "a/first")

    assert project.json("labels", "--clear", "note:a/**")["cleared"] == 2
    assert mails_after_reading(project, notes, "a/second")
