"""What the gateway cannot fully parse or authorize gets a clear error and goes nowhere."""

import json

import pytest

from harness import LEGACY, MODERN, Agent

TOOL = "desk__get_ticket"
ARGUMENTS = '{"id": 1}'


@pytest.fixture
def agent(project, desk, agent_era):
    project.serve(desk)
    return project.start({"read": "ticket:1"}, era=agent_era)


@pytest.fixture
def modern_agent(project, desk):
    project.serve(desk)
    return project.start({"read": "ticket:1"})


def nested(depth):
    return f'{{"id": 1, "view": {"[" * depth}{"]" * depth}}}'


def assert_only_the_good_call_arrives(agent, desk):
    assert desk.work == []
    agent.allowed(desk, "get_ticket", id=1)


def test_malformed_messages_are_errors(agent, desk):
    good = agent.call_text(TOOL, ARGUMENTS)
    bodies = {
        "empty": "",
        "not JSON": "get ticket 1",
        "cut short": good[:-1],
        "trailing text": good + "x",
        "two messages": good + "\n" + good,
        "a batch": f"[{good}]",
        "an empty batch": "[]",
        "a string": json.dumps(good),
        "not UTF-8": agent.call_text(TOOL, '{"id": 1, "view": "\xff"}').encode("latin-1"),
        "UTF-16": good.encode("utf-16"),
        "half a surrogate pair": agent.call_text(TOOL, r'{"id": 1, "view": "\ud800"}'),
        "a comment": agent.call_text(TOOL, '{"id": 1 /* or 2 */}'),
        "NaN": agent.call_text(TOOL, '{"id": 1, "view": NaN}'),
        "another JSON-RPC version": good.replace('"2.0"', '"1.0"'),
        "an object for an id": json.dumps(json.loads(good) | {"id": {}}),
        "a number for a method": json.dumps(json.loads(good) | {"method": 1}),
        "params as a list": json.dumps(json.loads(good) | {"params": [TOOL, {"id": 1}]}),
    }

    for fault, body in bodies.items():
        assert agent.post(body, agent.headers("tools/call", TOOL)).error["message"], fault

    assert_only_the_good_call_arrives(agent, desk)


def test_keys_that_two_parsers_could_read_differently_are_errors(agent, desk):
    good = agent.call_text(TOOL, ARGUMENTS)
    bodies = [
        agent.call_text(TOOL, '{"id": 1, "id": 2}'),
        agent.call_text(TOOL, '{"id": 2, "id": 1}'),
        agent.call_text(TOOL, '{"id": 1, "ID": 2}'),
        agent.call_text(TOOL, r'{"id": 1, "\u0069d": 2}'),
        agent.call_text(TOOL, '{"id": 1, "view": [{"a": 1, "a": 2}]}'),
        # Go's parser takes the Kelvin sign for a k.
        agent.call_text(TOOL, r'{"id": 1, "view": {"kind": 1, "\u212aind": 2}}'),
        good.replace('"arguments"', '"Arguments": {"id": 2}, "arguments"'),
        good.replace('"name"', '"name": "desk__comment", "name"'),
        good.replace('"method"', '"Method": "tools/list", "method"'),
    ]

    for body in bodies:
        assert agent.post(body, agent.headers("tools/call", TOOL)).error["message"], body

    assert_only_the_good_call_arrives(agent, desk)


def test_arguments_under_a_lookalike_key_are_not_sent_unchecked(project):
    mock = project.mock("m", tools=["echo"])
    project.serve(mock)
    agent = project.start({"call": "tool:m/echo"})

    assert agent.request("tools/call", {"name": "m__echo", "Arguments": {"n": 1}}).error

    assert mock.work == []
    agent.allowed(mock, "echo", n=1)


def test_a_call_without_a_proper_name_or_arguments_is_not_sent(agent, desk):
    for params in (
        {"arguments": {"id": 1}},
        {"name": "desk__no_such_tool", "arguments": {"id": 1}},
        {"name": "nowhere__get_ticket", "arguments": {"id": 1}},
        {"name": "get_ticket", "arguments": {"id": 1}},
        {"name": "desk__GET_TICKET", "arguments": {"id": 1}},
        {"name": TOOL, "arguments": ARGUMENTS},
        {"name": TOOL, "arguments": [1]},
    ):
        reply = agent.request("tools/call", params).message
        assert "error" in reply or reply["result"]["isError"], params

    assert_only_the_good_call_arrives(agent, desk)


def test_a_call_sent_as_a_notification_is_not_run(agent, desk):
    agent.notify("tools/call", {"name": TOOL, "arguments": {"id": 2}})

    assert_only_the_good_call_arrives(agent, desk)


def test_nesting_is_limited(modern_agent, desk):
    for depth in (65, 100_000):
        assert "64" in modern_agent.call_raw(TOOL, nested(depth)).error["message"]
    assert desk.work == []

    assert modern_agent.call_raw(TOOL, nested(60)).result
    assert len(desk.calls) == 1


def test_size_is_limited(modern_agent, desk):
    too_large = json.dumps({"id": 1, "view": "x" * (16 << 20)})
    body = modern_agent.call_text(TOOL, too_large).encode()

    for framing in (body, iter([body])):
        response = modern_agent.post(framing, modern_agent.headers("tools/call", TOOL))
        assert response.status == 413
        assert b"16" in response.body
    assert desk.work == []

    modern_agent.allowed(desk, "get_ticket", id=1, view="x" * (4 << 20))


def test_only_plain_json_is_accepted(agent, desk):
    body, headers = agent.call_text(TOOL, ARGUMENTS), agent.headers("tools/call", TOOL)

    for odd in ("text/plain", "application/x-www-form-urlencoded", "application/jsonp", None):
        assert agent.post(body, headers | {"Content-Type": odd}).status == 415, odd
    assert desk.work == []

    assert agent.post(body, headers | {"Content-Type": "application/json; charset=utf-8"}).result
    assert len(desk.calls) == 1


def test_headers_that_disagree_with_the_body_are_errors(modern_agent, desk):
    params = {"name": TOOL, "arguments": {"id": 1}}

    for headers in (
        {"Mcp-Name": "desk__comment"},
        {"Mcp-Method": "tools/list"},
        {"Mcp-Name": None},
    ):
        response = modern_agent.request("tools/call", params, headers=headers)
        assert (response.status, response.error["code"]) == (400, -32020), headers

    assert_only_the_good_call_arrives(modern_agent, desk)


def test_an_unknown_revision_is_answered_with_the_supported_ones(modern_agent, desk):
    body = modern_agent.call_text(TOOL, ARGUMENTS).replace(MODERN, "2099-01-01")
    headers = modern_agent.headers("tools/call", TOOL) | {"MCP-Protocol-Version": "2099-01-01"}

    error = modern_agent.post(body, headers).error

    assert error["code"] == -32022
    assert MODERN in error["data"]["supported"]
    assert_only_the_good_call_arrives(modern_agent, desk)


def test_a_web_page_from_elsewhere_is_turned_away(agent, desk):
    params = {"name": TOOL, "arguments": {"id": 1}}

    response = agent.request("tools/call", params, headers={"Origin": "https://evil.example"})

    assert response.status == 403
    assert_only_the_good_call_arrives(agent, desk)


def test_a_method_that_cannot_be_authorized_is_refused(agent, desk):
    for method in ("acme/purge", "Tools/Call", "tasks/list", "tasks/get", "roots/list"):
        response = agent.request(method, {"name": TOOL, "arguments": {"id": 1}})
        assert response.error["code"] == -32601, method
    agent.notify("notifications/acme/purge")

    assert_only_the_good_call_arrives(agent, desk)


def test_a_message_that_cannot_be_parsed_is_on_the_record(project, modern_agent):
    modern_agent.call_raw(TOOL, '{"id": 1, "id": 2}')
    project.gateway.stop()

    [denial] = project.json("report", modern_agent.run)["denials"]

    assert denial["count"] == 1


def test_the_clients_roots_never_reach_a_server(project, agent_era, transport):
    mock = project.mock("m", transport, era=LEGACY, tools=["ask_for_roots"])
    project.serve(mock)
    run = project.start({"call": "tool:m/*"})
    agent = Agent(run.run, run.url, run.token, agent_era, {"roots": {"listChanged": True}})
    roots = {"roots": [{"uri": "file:///everything"}]}

    agent.notify("notifications/roots/list_changed")
    agent.post(json.dumps({"jsonrpc": "2.0", "id": "roots", "result": roots}), agent.headers())
    response = agent.request("tools/call", {"name": "m__ask_for_roots"})

    assert response.result["content"][0]["text"] == "answered"
    assert len(response.messages) == 1
    _call, answer = mock.work
    assert "error" in answer
    assert "roots" not in mock.received("initialize")[0]["params"]["capabilities"]
    assert not any(b"everything" in body for body in mock.bodies)


def test_the_clients_roots_do_not_ride_along_with_a_call(project):
    mock = project.mock("m", tools=["echo"])
    project.serve(mock)
    run = project.start({"call": "tool:m/*"})
    agent = Agent(run.run, run.url, run.token, MODERN, {"roots": {}})
    unasked = {"inputResponses": {"r": {"roots": [{"uri": "file:///everything"}]}}}

    agent.request("tools/call", {"name": "m__echo"} | unasked)
    agent.allowed(mock, "echo")

    assert not any(b"roots" in body for body in mock.bodies)
