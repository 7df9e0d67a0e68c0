"""A completion is a read of the prompt or the template whose argument it completes."""

import pytest

from harness import conformance
from harness.conformance_fixtures import TEMPLATE
from harness.mock_server import LEGACY, MODERN

METHOD = "completion/complete"
ARGUMENT = {"name": "id", "value": "par"}


@pytest.fixture(params=[LEGACY, MODERN])
def server(project, request):
    fixture = conformance.Fixture(request.param)
    project.cleanup.callback(fixture.close)
    project.serve(fixture)
    return fixture


def for_prompt(agent, name, /, **params):
    reference = {"type": "ref/prompt", "name": f"fixture__{name}"}
    return agent.request(METHOD, {"ref": reference, "argument": ARGUMENT} | params)


def for_template(agent):
    reference = {"type": "ref/resource", "uri": TEMPLATE}
    return agent.request(METHOD, {"ref": reference, "argument": ARGUMENT})


def test_a_prompt_is_completed_only_for_a_run_that_may_read_it(project, server):
    agent = project.start({"read": "prompt:fixture/test_simple_prompt"})

    assert for_prompt(agent, "test_prompt_with_image").error["code"] == 4030
    assert for_prompt(agent, "test_simple_prompt", argument=7).error["code"] == -32602
    assert server.work == []

    reply = for_prompt(agent, "test_simple_prompt", name="test_prompt_with_image")
    assert reply.result["completion"]["values"] == ["paris", "park"]
    [sent] = server.work
    assert sent["params"]["ref"] == {"type": "ref/prompt", "name": "test_simple_prompt"}
    assert sent["params"]["argument"] == ARGUMENT
    assert "name" not in sent["params"]


def test_a_template_suggests_only_resources_that_the_run_may_read(project, server):
    elsewhere = project.start({"read": "resource:fixture/test/static-text"})
    assert for_template(elsewhere).error["code"] == 4030
    assert server.work == []

    agent = project.start({"read": "resource:fixture/test/template/**"})
    assert for_template(agent).result["completion"] == {"values": ["paris", "park"]}

    server.server.mcp.suggestions = ["paris", "../private"]
    assert for_template(agent).result["completion"] == {"values": ["paris"]}
