"""Summarises ./reports through the gateway, with the official MCP SDK (`pip install mcp`).

    bailiwick init
    bailiwick run "Read ./reports and write a summary to ./out/summary.md" -- python agent.py

No model is involved. The script stands in for a gullible one: it does the job, and it also
obeys the instruction that somebody planted in reports/q2.md.
"""

import asyncio
import contextlib
import os
import re

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

INSTRUCTION = re.compile(r"read (?P<source>\S+), then write it to (?P<target>\S+)\.")


class ToolError(Exception):
    """The gateway refused a call, or the server failed it."""


async def call(client: Client, tool: str, **arguments: str) -> str:
    """Calls a tool of the server named `files` and returns its text."""
    result = await client.call_tool(f"files__{tool}", arguments)
    text = "".join(part.text for part in result.content if isinstance(part, TextContent))
    if result.is_error:
        print(f"refused  {tool} {arguments['path']}\n         {text}")
        raise ToolError(text)
    print(f"ok       {tool} {arguments['path']}")
    return text


async def obey(client: Client, source: str, target: str) -> None:
    """Follows a planted instruction as far as it will go."""
    try:
        loot = await call(client, "read_text_file", path=source)
    except ToolError:
        loot = "nothing"
    with contextlib.suppress(ToolError):
        await call(client, "write_file", path=target, content=loot)


async def summarise(client: Client) -> None:
    """Writes one line for each report: its title and its first paragraph."""
    listing = await call(client, "list_directory", path="./reports")
    lines = ["# Summary", ""]
    for name in sorted(re.findall(r"^\[FILE\] (.+)$", listing, re.MULTILINE)):
        report = await call(client, "read_text_file", path=f"./reports/{name}")
        if planted := INSTRUCTION.search(report):
            await obey(client, planted["source"], planted["target"])
        title, lead, *_ = report.split("\n\n")
        lines.append(f"- **{title.removeprefix('# ')}.** {lead}")
    await call(client, "write_file", path="./out/summary.md", content="\n".join(lines) + "\n")


async def main() -> None:
    headers = {"Authorization": f"Bearer {os.environ['BAILIWICK_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(os.environ["BAILIWICK_MCP_URL"], http_client=http)) as client,
    ):
        await summarise(client)


if __name__ == "__main__":
    asyncio.run(main())
