"""Resources and prompts are authorized as reads."""

import pytest


def fetch(agent, uri):
    return agent.request("resources/read", {"uri": uri})


def uris_read(mock):
    return [message["params"]["uri"] for message in mock.received("resources/read")]


@pytest.mark.parametrize(
    ("grant", "inside", "outside"),
    [
        (
            "file:./share/**",
            "file://{root}/share/a%20b.md",
            [
                "file://{root}/share-old/a.md",
                "file://{root}/share/../pay.csv",
                "file://{root}/share/%2e%2e/pay.csv",
                "file://{root}/share/..%2Fpay.csv",
            ],
        ),
        (
            "https://docs.example/guide/**",
            "https://docs.example/guide/a",
            ["https://docs.example/admin", "https://evil.example/guide/a"],
        ),
        (
            "resource:wiki/note/team/**",
            "note://team/plan",
            ["note://board/plan", "memo://team/plan", "note://team/../board/plan"],
        ),
    ],
    ids=["file", "web", "other"],
)
def test_a_resource_is_a_read_of_what_its_uri_names(project, grant, inside, outside):
    inside, *outside = (uri.format(root=project.root) for uri in (inside, *outside))
    wiki = project.mock("wiki", resources=[inside, *outside])
    project.serve(wiki)
    agent = project.start({"read": grant})

    for uri in outside:
        assert fetch(agent, uri).error["message"], uri
    assert wiki.work == []

    assert fetch(agent, inside).result["contents"][0]["text"] == "from wiki"
    assert uris_read(wiki) == [inside]


def test_a_resource_is_read_from_the_server_that_lists_it(project):
    wiki, crm = (project.mock(name, resources=[f"note://{name}"]) for name in ("wiki", "crm"))
    project.serve(wiki, crm)

    narrow = project.start({"read": "resource:wiki/**"})
    assert fetch(narrow, "note://crm").error
    assert fetch(narrow, "note://wiki").result
    assert fetch(project.start({"read": "resource:**"}), "note://crm").result

    assert (uris_read(wiki), uris_read(crm)) == (["note://wiki"], ["note://crm"])


def test_a_run_is_shown_only_the_resources_it_may_read(project):
    project.serve(project.mock("wiki", resources=["note://team/plan", "note://board/plan"]))

    for audience in ("team", "board"):
        agent = project.start({"read": f"resource:wiki/note/{audience}/**"})
        assert [item["uri"] for item in agent.list("resources")] == [f"note://{audience}/plan"]


def test_never_applies_to_resources(project):
    allowed, forbidden = (f"file://{project.root}/{name}" for name in ("a.md", ".env"))
    wiki = project.mock("wiki", resources=[allowed, forbidden])
    project.serve(wiki, never=[{"read": "file:**/.env"}])
    agent = project.start({"read": "file:./**"})

    assert fetch(agent, forbidden).error
    assert fetch(agent, allowed).result
    assert uris_read(wiki) == [allowed]


def test_a_prompt_needs_its_own_grant_and_uses_it_up(project):
    wiki = project.mock("wiki", tools=["greet"], prompts=["greet", "secret"])
    project.serve(wiki)
    agent = project.start({"read": "prompt:wiki/greet", "max_calls": 1}, {"call": "tool:wiki/*"})
    greet = {"name": "wiki__greet", "arguments": {"who": "Ada"}}

    refusal = agent.request("prompts/get", greet | {"name": "wiki__secret"}).error
    assert agent.request("prompts/get", greet).result
    assert agent.request("prompts/get", greet).error

    assert "prompt:wiki/secret" in refusal["message"]
    [sent] = wiki.work
    assert (sent["params"]["name"], sent["params"]["arguments"]) == ("greet", {"who": "Ada"})
