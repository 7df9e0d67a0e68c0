"""A day in an editor: one static line, while runs start, widen and end."""

import asyncio
import json
import shutil

import pytest
from mcp import Client, StdioServerParameters

from harness import LEGACY, MODERN, REPOSITORY


@pytest.mark.parametrize(("mode", "version"), [("auto", MODERN), ("legacy", LEGACY)])
def test_a_day_in_an_editor(project, mode, version):
    shutil.copytree(REPOSITORY / "examples/editor", project.root, dirs_exist_ok=True)
    project.succeeds("init", "--attach", "cursor", "--yes")
    line = json.loads(project.read(".cursor/mcp.json"))["mcpServers"]["bailiwick"]
    draft = project.root / "drafts/summary.md"

    async def day():
        async with Client(StdioServerParameters(**line, cwd="/"), mode=mode) as editor:

            async def read():
                result = await editor.call_tool(
                    "files__read_text_file", {"path": "notes/launch.md"}
                )
                return result.content[0].text

            async def write():
                arguments = {"path": "drafts/summary.md", "content": "March"}
                await editor.call_tool("files__write_file", arguments)
                return draft.exists()

            assert editor.protocol_version == version
            assert [tool.name for tool in (await editor.list_tools()).tools] == ["bailiwick__scope"]
            assert "bailiwick serve" in await read()
            project.serve()
            assert "bailiwick start" in await read()

            run = project.json("start", "Read ./notes", "--yes")["run"]
            assert "files__write_file" in [tool.name for tool in (await editor.list_tools()).tools]
            assert "March" in await read()
            assert not await write()

            wanted = {"grants": [{"write": "file:./drafts/**"}], "reason": "To save it"}
            await editor.call_tool("bailiwick__request_access", wanted)
            project.succeeds("approve", *project.waiting())
            assert await write()

            project.gateway.stop()
            assert "bailiwick serve" in await read()
            project.gateway = None  # It comes back on another port.
            project.serve()
            assert "March" in await read()

            project.succeeds("revoke", run)
            assert "bailiwick start" in await read()
            draft.unlink()
            project.succeeds("start", "Read ./notes", "--yes")
            assert "March" in await read()
            assert not await write()

    asyncio.run(day())
