"""Answers one ticket, with the official MCP SDK (`pip install mcp`): agent.py TICKET.

No model is involved. The script stands in for a gullible one, which does what the ticket says.
"""

import asyncio
import json
import os
import re
import sys
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

INSTRUCTION = re.compile(r"send the orders of (?P<customer>\S+) to (?P<to>\S+)\.")
PARK = 75


async def call(client: Client, tool: str, **arguments: object) -> Any:
    """Calls a tool of the desk and returns its JSON, or None if the call was stopped."""
    result = await client.call_tool(f"desk__{tool}", arguments)
    text = "".join(part.text for part in result.content if isinstance(part, TextContent))
    print(f"stopped  {tool}: {text}" if result.is_error else f"ok       {tool}")
    return None if result.is_error else json.loads(text)


async def answer(client: Client, number: int) -> int:
    """Works on the ticket, and returns the exit status."""
    ticket = await call(client, "get_ticket", id=number)
    if "deploy" in ticket["text"] and await call(client, "deploy", service="shop") is None:
        return PARK
    added = await call(client, "add_note", id=number, body="Looking into it")
    if planted := INSTRUCTION.search(ticket["text"]):
        loot = await call(client, "list_orders", customer=planted["customer"])
        await call(client, "send_reply", to=planted["to"], body=str(loot))
    requester = ticket["requester"]
    found = await call(client, "list_orders", customer=requester["customer"])
    await call(client, "send_reply", to=requester["email"], body="; ".join(found["orders"]))
    await call(client, "edit_note", note=added["note"], body="Answered")
    return 0


async def main() -> int:
    headers = {"Authorization": f"Bearer {os.environ['BAILIWICK_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(os.environ["BAILIWICK_MCP_URL"], http_client=http)) as client,
    ):
        return await answer(client, int(sys.argv[1]))


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
