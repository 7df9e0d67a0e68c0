"""Calls that are cancelled, and servers that answer anyway."""

import http.client
import json
from urllib.parse import urlsplit

import pytest

from harness import LEGACY, MODERN, eventually
from harness.background import in_background, recorded


def statuses(project):
    return [outcome["status"] for outcome in recorded(project, "outcome")]


def state(project, approval):
    (entry,) = [it for it in project.json("approvals", "--all") if it["id"] == approval]
    return entry["state"]


def give_up_on(agent, mock, tool):
    """Makes a call and, once the server has it, leaves as a host of the agent's era does."""
    message = agent.message("tools/call", {"name": tool, "arguments": {}})
    headers = {name: value for name, value in agent.headers("tools/call", tool).items() if value}
    link = http.client.HTTPConnection(urlsplit(agent.url).netloc)
    link.request("POST", "/mcp", json.dumps(message), headers)
    eventually(lambda: mock.calls, "the call arrives")
    if agent.era != MODERN:
        agent.notify("notifications/cancelled", {"requestId": message["id"]})
        assert b"result" not in link.getresponse().read()
    link.close()


def test_a_result_after_the_client_cancels_is_recorded_as_late(project, transport, agent_era):
    mock = project.mock("m", transport, tools=["outlast"], era=LEGACY)
    project.serve(mock)
    agent = project.start({"call": "tool:m/outlast"}, era=agent_era)

    give_up_on(agent, mock, "m__outlast")

    eventually(lambda: statuses(project) == ["cancelled", "late"], "the result is recorded")
    assert len(mock.received("notifications/cancelled")) == 1
    assert project.json("why", "--about", "outlast")["outcome"] == "late"
    agent.allowed(mock, "outlast")
    eventually(lambda: len(statuses(project)) == 3, "the second result is recorded")
    _, late, prompt = recorded(project, "outcome")
    assert (prompt["status"], prompt["result"]) == ("succeeded", late["result"])


@pytest.mark.parametrize("command", ["revoke", "disable"])
def test_a_late_result_is_withheld_and_settles_its_approval(project, command):
    mock = project.mock("m", tools=["outlast"], era=LEGACY)
    project.serve(mock)
    agent = project.start({"call": "tool:m/outlast", "confirm": True})
    approval = agent.call("m__outlast", word="hidden").decision["approval"]
    project.succeeds("approve", approval)
    call = in_background(agent.call, "m__outlast", word="hidden")
    eventually(lambda: mock.calls, "the call arrives")

    project.succeeds(command, agent.run if command == "revoke" else "m__outlast")

    assert call.result().denied
    eventually(lambda: state(project, approval) == "succeeded", "the approval is settled")
    assert statuses(project) == ["cancelled", "late"]
    if command == "disable":
        project.succeeds("enable", "m__outlast")
        repeat = agent.call("m__outlast", word="hidden")
        assert repeat.decision["replay"]
        assert "hidden" not in repeat.text
    assert len(mock.calls) == 1


def test_an_approved_action_outlives_a_host_that_gives_up(project, agent_era, server_era):
    mock = project.mock("m", tools=["meet"], era=server_era)
    project.serve(mock)
    agent = project.start({"call": "tool:m/meet", "confirm": True}, era=agent_era)
    approval = agent.call("m__meet").decision["approval"]
    project.succeeds("approve", approval)

    give_up_on(agent, mock, "m__meet")
    assert state(project, approval) == "dispatched"
    mock.server.mcp.pair.wait()

    eventually(lambda: state(project, approval) == "succeeded", "the action ends")
    repeat = agent.call("m__meet")
    assert repeat.decision["replay"]
    assert '"tool": "meet"' in repeat.text
    assert (len(mock.calls), mock.received("notifications/cancelled")) == (1, [])
