"""The official SDKs, which validate what they receive, as agents."""

import asyncio
import json
import subprocess

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from harness import DATA, LEGACY, MODERN, PEERS, Backend, ToolResult


@pytest.fixture
def files(project):
    project.write("public/a.md", "for anyone")
    project.write("private/a.md", "for nobody")
    return Backend("files", command=["mcp-server-filesystem", "."], profile="filesystem")


@pytest.mark.parametrize(("mode", "version"), [("auto", MODERN), ("legacy", LEGACY)])
def test_the_python_sdk_uses_tools_prompts_and_resources(project, files, mode, version):
    wiki = project.mock("wiki", prompts=["greet"], resources=["note://team/plan"])
    project.serve(files, wiki)
    agent = project.start({"read": ["file:./public/**", "prompt:wiki/*", "resource:wiki/**"]})

    async def session():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {agent.token}"}) as http,
            Client(streamable_http_client(agent.url, http_client=http), mode=mode) as client,
        ):
            assert client.protocol_version == version
            tools = (await client.list_tools()).tools
            assert "files__read_text_file" in [tool.name for tool in tools]

            allowed = await client.call_tool("files__read_text_file", {"path": "public/a.md"})
            assert allowed.content[0].text == "for anyone"
            refused = await client.call_tool("files__read_text_file", {"path": "private/a.md"})
            assert refused.is_error
            assert refused.meta["bailiwick/decision"]["verdict"] == "deny"

            [prompt] = (await client.list_prompts()).prompts
            assert (await client.get_prompt(prompt.name)).messages
            [resource] = (await client.list_resources()).resources
            assert (await client.read_resource(resource.uri)).contents
            assert (await client.list_resource_templates()).resource_templates == []

    asyncio.run(session())


def test_the_typescript_sdk_reads_results_and_refusals(project, files):
    project.serve(files)
    agent = project.start({"read": "file:./public/**"})
    client = ["node", DATA / "typescript_client.cjs", agent.url, agent.token]

    printed = subprocess.check_output(
        [*client, "public/a.md", "private/a.md"],
        env=project.env | {"NODE_PATH": str(PEERS / "node/node_modules")},
        timeout=60,
    )

    allowed, refused = map(ToolResult, json.loads(printed))
    assert allowed.text == "for anyone"
    assert refused.denied
