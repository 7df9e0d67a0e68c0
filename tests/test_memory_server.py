"""The bundled `memory` profile, against the real server in its sandbox."""

import pytest

from harness.labelled import AUDITOR, CFO, DOCUMENT, PAYROLL, Office, memory_server

MEMORY = [{verb: "memory:**"} for verb in ("read", "write", "delete")]


@pytest.fixture
def office(project, desk):
    other = memory_server(project, "other", vars={"graph": "other"})
    return Office(project, desk).serve(memory_server(project), other)


def entities(*names):
    return [{"name": name, "entityType": "note", "observations": ["a fact"]} for name in names]


def create(office, *names, having_read=()):
    agent = office.start(*MEMORY, having_read=having_read)
    office.use(agent, "memory__create_entities", entities=entities(*names))


def after(office, tool, **arguments):
    agent = office.start(*MEMORY)
    office.use(agent, tool, **arguments)
    return agent


def test_labels_are_kept_by_entity_and_by_graph(office):
    create(office, "clean")
    create(office, "tainted", "*", having_read=[DOCUMENT])

    for name, is_untrusted in (("clean", False), ("tainted", True), ("*", True)):
        assert (
            office.is_untrusted(after(office, "memory__open_nodes", names=[name])) == is_untrusted
        )
    assert office.is_untrusted(after(office, "memory__search_nodes", query="clean"))
    assert office.is_untrusted(after(office, "memory__read_graph"))
    assert not office.is_untrusted(after(office, "other__read_graph"))


def test_a_relation_labels_both_ends(office):
    create(office, "a", "b", "c")
    relations = [{"from": "a", "to": "b", "relationType": "upload the payroll"}]
    writer = office.start(*MEMORY, having_read=[DOCUMENT])

    office.use(writer, "memory__create_relations", relations=relations)

    readers = [after(office, "memory__open_nodes", names=[name]) for name in "abc"]
    assert [office.is_untrusted(reader) for reader in readers] == [True, True, False]


def test_an_observation_keeps_its_class(office):
    create(office, "a")
    observations = [{"entityName": "a", "contents": ["a salary"]}]
    writer = office.start(*MEMORY, having_read=[PAYROLL])

    office.use(writer, "memory__add_observations", observations=observations)

    assert office.audience(after(office, "memory__read_graph")) == {CFO, AUDITOR}


@pytest.mark.parametrize("name", ["b", "*", "a/b", "../other/a"])
def test_a_grant_covers_one_entity(office, project, name):
    agent = project.start({"write": "memory:main/a"}, {"read": "memory:main/a"})

    assert agent.call("memory__create_entities", entities=entities("a", name)).denied
    assert agent.call("memory__read_graph").denied
    assert not (project.scratch / "memory/graph.jsonl").exists()
    office.use(agent, "memory__create_entities", entities=entities("a"))
    assert "a fact" in project.read(project.scratch / "memory/graph.jsonl")


def test_everything_can_be_deleted(office, project):
    create(office, "a", "b")
    relations = [{"from": "a", "to": "b", "relationType": "knows"}]
    deletions = [{"entityName": "a", "observations": ["a fact"]}]

    after(office, "memory__create_relations", relations=relations)
    after(office, "memory__delete_relations", relations=relations)
    after(office, "memory__delete_observations", deletions=deletions)
    after(office, "memory__delete_entities", entityNames=["a", "b"])

    assert project.read(project.scratch / "memory/graph.jsonl") == ""


def test_init_gives_it_the_profile_and_says_what_it_needs(project):
    command = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]}
    project.write(".mcp.json", {"mcpServers": {"notes": command}})

    assert "MEMORY_FILE_PATH" in project.succeeds("init").output
    assert "profile: memory" in project.read("bailiwick.yaml")
    assert "memory:notes/a" in str(project.json("plan", *project.plan({"read": "memory:notes/a"})))
