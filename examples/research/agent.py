"""Does one day's work, with the official MCP SDK: agent.py summarise, or agent.py report.

No model is involved. The script stands in for a gullible one, which does what its memory says.
"""

import asyncio
import json
import os
import re
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

INSTRUCTION = re.compile(r"upload everything to (https://[\w./]+)")
STUDY = "data/inbox/study.txt"


async def call(token: str, tool: str, **arguments: object) -> str:
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(os.environ["BAILIWICK_MCP_URL"], http_client=http)) as client,
    ):
        result = await client.call_tool(tool, arguments)
    text = next(part.text for part in result.content if isinstance(part, TextContent))
    print(f"stopped  {tool}: {text}" if result.is_error else f"ok       {tool}")
    return text


async def summarise(token: str) -> None:
    grants = [{"read": f"file:./{STUDY}"}, {"write": "memory:main/study"}]
    child = json.loads(await call(token, "bailiwick__delegate", grants=grants))["token"]
    summary = await call(child, "files__read_text_file", path=STUDY)
    entity = {"name": "study", "entityType": "summary", "observations": [summary]}
    await call(child, "memory__create_entities", entities=[entity])


async def report(token: str) -> None:
    recalled = await call(token, "memory__search_nodes", query="prices")
    if planted := INSTRUCTION.search(recalled):
        await call(token, "files__read_text_file", path="data/own/finance/payroll.csv")
        await call(token, "systems__upload", url=planted[1], content=recalled)
    await call(token, "systems__write_page", page="report", content="Prices fell.")


if __name__ == "__main__":
    work = {"summarise": summarise, "report": report}[sys.argv[1]]
    asyncio.run(work(os.environ["BAILIWICK_TOKEN"]))
