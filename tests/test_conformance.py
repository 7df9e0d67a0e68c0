"""The official suite's server scenarios, run directly and through the gateway."""

import pytest

from harness import conformance
from harness.mock_server import LEGACY, MODERN
from harness.project import REPOSITORY

# Each is explained in docs/mcp.md.
NOT_RELAYED = {
    LEGACY: {
        "tools-call-with-logging",
        "tools-call-sampling",
        "tools-call-elicitation",
        "elicitation-sep1034-defaults",
        "elicitation-sep1330-enums",
    },
    MODERN: {
        "input-required-result-basic-elicitation",
        "input-required-result-basic-sampling",
        "input-required-result-basic-list-roots",
        "input-required-result-request-state",
        "input-required-result-multiple-input-requests",
        "input-required-result-multi-round",
        "input-required-result-missing-input-response",
        "input-required-result-non-tool-request",
        "input-required-result-result-type",
        "input-required-result-tampered-state",
        "input-required-result-capability-check",
        "input-required-result-ignore-extra-params",
    },
}


@pytest.fixture(params=[LEGACY, MODERN])
def revision(request):
    return request.param


@pytest.fixture
def server(project, revision):
    fixture = conformance.Fixture(revision)
    project.cleanup.callback(fixture.close)
    return fixture


def test_the_fixture_passes_every_scenario(project, server, revision):
    found = conformance.failures(server.settings["url"], revision, project.scratch / "suite")

    assert found == {}


def test_the_gateway_fails_only_the_documented_scenarios(project, server, revision):
    gateway = project.serve(server)
    agent = project.start(
        {"call": "tool:fixture/*"}, {"read": "prompt:fixture/*"}, {"read": "resource:fixture/**"}
    )

    with conformance.with_token(gateway.address, agent.token) as origin:
        found = conformance.failures(f"{origin}/mcp/fixture", revision, project.scratch / "suite")

    assert set(found) == NOT_RELAYED[revision], "\n".join(map(str, found.items()))
    page = (REPOSITORY / "docs/mcp.md").read_text()
    assert [name for name in found if f"`{name}`" not in page] == []
