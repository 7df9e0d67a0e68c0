"""What passes through the gateway arrives as it was sent, whichever era each side speaks."""

import json
import re

import pytest

from harness import LEGACY, MODERN, Agent, at_once

ANY_TOOL = {"call": "tool:*/*"}
BEYOND_DOUBLE = 9007199254740993

TOOL = {
    "name": "search",
    "title": "Search",
    "description": "Finds things \u2014 quickly",
    "inputSchema": {
        "type": "object",
        "properties": {"limit": {"type": "integer", "maximum": BEYOND_DOUBLE}},
        "additionalProperties": True,
        "x-vendor": [1, None],
    },
    "outputSchema": {"type": "object", "required": ["total"]},
    "annotations": {"readOnlyHint": True, "vendorHint": "kept"},
    "futureField": {"nested": ["kept"]},
    "_meta": {"acme.example/tier": "gold"},
}
RESULT = {
    "content": [{"type": "text", "text": "caf\u00e9 \U0001f600\n", "futureField": 1}],
    "structuredContent": {"total": BEYOND_DOUBLE, "Total": None},
    "futureField": {"nested": ["kept"]},
    "_meta": {"acme.example/trace": "abc"},
}


def test_every_pair_of_eras_relays_tools_prompts_and_resources(
    project, agent_era, server_era, transport
):
    catalogue = {
        "tools": ["open", "shut"],
        "prompts": ["open", "shut"],
        "resources": ["note://open", "note://shut"],
    }
    mock = project.mock("m", transport, era=server_era, **catalogue)
    project.serve(mock)
    agent = project.start(
        {"call": "tool:m/open"}, {"read": ["prompt:m/open", "resource:m/note/open"]}, era=agent_era
    )

    assert list(agent.tools()) == ["m__open", "m__shut"]
    called = agent.allowed(mock, "open", n=1)
    prompt = agent.request("prompts/get", {"name": "m__open"}).result
    resource = agent.request("resources/read", {"uri": "note://open"}).result
    refusal = agent.refused(mock, "shut", n=1)
    assert agent.request("prompts/get", {"name": "m__shut"}).error
    assert agent.request("resources/read", {"uri": "note://shut"}).error

    assert called.json == {"server": "m", "tool": "open", "arguments": {"n": 1}}
    assert prompt["messages"][0]["content"]["text"] == "open from m"
    assert resource["contents"] == [{"uri": "note://open", "text": "from m"}]
    assert [sent["method"] for sent in mock.work] == ["tools/call", "prompts/get", "resources/read"]
    if agent_era == MODERN:
        assert {r["resultType"] for r in (called, prompt, resource, refusal)} == {"complete"}
        assert {"ttlMs", "cacheScope"} <= set(resource)


@pytest.mark.parametrize("revision", ["2025-06-18", "2025-03-26", "2024-11-05"])
def test_older_revisions_work_on_both_sides(project, revision):
    mock = project.mock("m", era=revision, tools=["echo"])
    project.serve(mock)

    project.start(ANY_TOOL, era=revision).allowed(mock, "echo")


def test_a_reply_may_come_as_an_event_stream(project, server_era):
    mock = project.mock("m", era=server_era, tools=["echo"], streams=True)
    project.serve(mock)

    assert project.start(ANY_TOOL).allowed(mock, "echo", n=1).json["arguments"] == {"n": 1}


def test_fields_the_gateway_does_not_model_survive(project, agent_era, server_era):
    mock = project.mock("m", era=server_era, tools=[TOOL], results={"search": json.dumps(RESULT)})
    project.serve(mock)
    agent = project.start(ANY_TOOL, era=agent_era)
    arguments = {"free": {"form": [[], {}, None, "\u0000\u2028"]}, "limit": 3}
    params = {"name": "m__search", "arguments": arguments, "_meta": {"acme.example/trace": "xyz"}}

    result = agent.request("tools/call", params).result

    assert agent.tools() == {"m__search": TOOL | {"name": "m__search"}}
    assert mock.calls == [("search", arguments)]
    assert mock.work[0]["params"]["_meta"]["acme.example/trace"] == "xyz"
    assert result.pop("_meta").items() >= RESULT["_meta"].items()
    result.pop("resultType", None)
    assert result | {"_meta": RESULT["_meta"]} == RESULT


def test_numbers_keep_their_digits(project, transport):
    numbers = f"[{BEYOND_DOUBLE},123456789012345678901234567890,0.10,1E3,-0.0]"
    result = f'{{"content":[],"structuredContent":{{"n":{numbers}}}}}'
    mock = project.mock("m", transport, tools=["sum"], results={"sum": result})
    project.serve(mock)

    response = project.start(ANY_TOOL).call_raw("m__sum", f'{{"n":{numbers}}}')

    assert any(numbers.encode() in body for body in mock.bodies)
    assert numbers.encode() in response.body


def test_line_breaks_in_a_request_do_not_split_it_on_stdio(project):
    mock = project.mock("m", "stdio", tools=["echo"])
    project.serve(mock)

    assert project.start(ANY_TOOL).call_raw("m__echo", '{\n"a":\r\n[1,\n2]\n}').result

    assert mock.calls == [("echo", {"a": [1, 2]})]


def test_a_servers_own_errors_pass_through(project, agent_era, server_era):
    mock = project.mock("m", era=server_era, tools=["fail", "reject"])
    project.serve(mock)
    agent = project.start(ANY_TOOL, era=agent_era)

    result = agent.call("m__fail")
    error = agent.request("tools/call", {"name": "m__reject"}).error

    assert (result.failed, result.text) == (True, "the tool failed")
    assert error == {"code": 4711, "message": "the server's own error"}


def test_a_result_of_several_mebibytes_arrives_intact(project, transport):
    mock = project.mock("m", transport, tools=["large"])
    project.serve(mock)

    assert project.start(ANY_TOOL).call("m__large", size=5 << 20).text == "x" * (5 << 20)


def test_a_request_id_comes_back_as_it_was_given(project, agent_era):
    project.serve(project.mock("m", tools=["echo"]))
    agent = project.start(ANY_TOOL, era=agent_era)

    for request_id in (0, -1, BEYOND_DOUBLE, "", "1", 'a "quoted" id'):
        response = agent.request("tools/call", {"name": "m__echo"}, request_id=request_id)
        assert response.result
        assert response.message["id"] == request_id


def test_overlapping_calls_with_one_id_get_their_own_replies(project, agent_era, transport):
    project.serve(project.mock("m", transport, era=LEGACY, tools=["meet"]))
    agent = project.start(ANY_TOOL, era=agent_era)

    def call(who):
        params = {"name": "m__meet", "arguments": {"who": who}}
        result = agent.request("tools/call", params, request_id=1).result
        return json.loads(result["content"][0]["text"])["arguments"]["who"]

    assert at_once(call, ["ada", "ben"]) == ["ada", "ben"]


def progress_of(agent, token, **arguments):
    params = {"name": "m__progress", "arguments": arguments, "_meta": {"progressToken": token}}
    *updates, reply = agent.request("tools/call", params).messages
    assert not reply["result"].get("isError")
    assert {update["method"] for update in updates} == {"notifications/progress"}
    return [update["params"] for update in updates]


def test_progress_reaches_the_caller_under_its_own_token(project, agent_era, server_era, transport):
    project.serve(project.mock("m", transport, era=server_era, tools=["progress"]))
    agent = project.start(ANY_TOOL, era=agent_era)

    for token in ("mine", 7):
        assert progress_of(agent, token) == [
            {"progressToken": token, "progress": n} for n in (1, 2)
        ]


def test_two_runs_with_one_progress_token_do_not_hear_each_other(project):
    project.serve(project.mock("m", "stdio", {"shared": True}, tools=["progress"]))
    agents = {who: project.start(ANY_TOOL) for who in ("ada", "ben")}

    heard = at_once(lambda who: progress_of(agents[who], 1, message=who), agents)

    assert [[update["message"] for update in updates] for updates in heard] == [
        ["ada", "ada"],
        ["ben", "ben"],
    ]


def test_a_changed_tool_list_is_announced_and_served(project, agent_era, server_era, transport):
    mock = project.mock("m", transport, era=server_era, tools=["add_tool"])
    project.serve(mock)
    agent = project.start(ANY_TOOL, era=agent_era)
    assert list(agent.tools()) == ["m__add_tool"]

    with agent.listen() as announcements:
        agent.allowed(mock, "add_tool", name="fresh")
        assert next(announcements)["method"] == "notifications/tools/list_changed"

    assert list(agent.tools()) == ["m__add_tool"]
    agent.refused(mock, "fresh")

    # Only this run's process has the tool, so `pin` could not read it from one of its own.
    lock = json.loads(project.read("bailiwick.lock"))
    fresh = {"name": "fresh", "inputSchema": {"type": "object"}}
    lock["pinned"]["servers"]["m"]["tools"]["fresh"] = fresh
    project.write("bailiwick.lock", lock)
    project.start(ANY_TOOL)

    assert list(agent.tools()) == ["m__add_tool", "m__fresh"]
    agent.allowed(mock, "fresh")


def test_items_on_the_last_page_are_listed_and_usable(project, server_era):
    names = [f"item{n}" for n in range(7)]
    uris = [f"note://{name}" for name in names]
    mock = project.mock(
        "m", era=server_era, tools=names, prompts=names, resources=uris, page_size=2
    )
    project.serve(mock)
    agent = project.start({"call": "tool:m/item6"}, {"read": "resource:m/**"})

    assert list(agent.tools()) == [f"m__{name}" for name in names]
    assert [prompt["name"] for prompt in agent.list("prompts")] == [f"m__{name}" for name in names]
    assert [resource["uri"] for resource in agent.list("resources")] == uris
    agent.allowed(mock, "item6")


def test_tools_and_prompts_of_one_name_reach_their_own_servers(project):
    mocks = [project.mock(name, tools=["search"], prompts=["greet"]) for name in ("wiki", "crm")]
    project.serve(*mocks)
    agent = project.start(ANY_TOOL, {"read": "prompt:*/*"})

    for mock in mocks:
        assert agent.allowed(mock, "search").json["server"] == mock.name
        prompt = agent.request("prompts/get", {"name": f"{mock.name}__greet"}).result
        assert prompt["messages"][0]["content"]["text"] == f"greet from {mock.name}"
    assert [len(mock.work) for mock in mocks] == [2, 2]


def test_every_exposed_name_is_valid_and_leads_to_one_tool(project):
    awkward = ["a.b", "a_b", "a:b", "b__c", "_c", "x" * 100 + "1", "x" * 100 + "2"]
    catalogue = {"a": awkward, "a_b": ["c"], "a-b": ["c"]}
    project.serve(*(project.mock(name, tools=tools) for name, tools in catalogue.items()))
    agent = project.start(ANY_TOOL)

    names = list(agent.tools())
    reached = [agent.call(name).json for name in names]

    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names), names
    assert sorted((echo["server"], echo["tool"]) for echo in reached) == sorted(
        (server, tool) for server, tools in catalogue.items() for tool in tools
    )
    assert list(project.start(ANY_TOOL).tools()) == names


def test_a_server_name_that_would_make_tool_names_ambiguous_is_rejected(project):
    project.configure(project.mock("a__b", tools=["c"]))

    assert "a__b" in project.fails("plan", *project.plan(ANY_TOOL)).stderr


def test_a_server_is_also_served_alone_under_its_own_names(project, agent_era):
    wiki, crm = (project.mock(name, tools=["search", "purge"]) for name in ("wiki", "crm"))
    project.serve(wiki, crm)
    whole = project.start({"call": "tool:*/search"})
    agent = Agent(whole.run, f"{whole.url}/wiki", whole.token, agent_era)

    assert list(agent.tools()) == ["search", "purge"]
    assert agent.call("search").ok
    assert agent.call("purge").denied
    assert (wiki.calls, crm.calls) == ([("search", {})], [])


def test_lists_are_marked_private_to_their_run(project):
    project.serve(project.mock("m", tools=["echo"]))
    agent = project.start(ANY_TOOL)

    for method in ("tools/list", "prompts/list", "resources/list", "resources/templates/list"):
        result = agent.request(method).result
        assert (result["cacheScope"], type(result["ttlMs"])) == ("private", int), method
    assert MODERN in agent.request("server/discover").result["supportedVersions"]
