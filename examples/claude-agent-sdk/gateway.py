"""Bailiwick's API for tools that the agent runs itself."""

import asyncio
import json
import os
from typing import Any
from urllib.parse import urljoin
from urllib.request import Request, urlopen


def post(step: str, **body: object) -> dict[str, Any]:
    url = urljoin(os.environ["BAILIWICK_MCP_URL"], f"/v1/{step}")
    headers = {
        "Authorization": f"Bearer {os.environ['BAILIWICK_TOKEN']}",
        "Content-Type": "application/json",
    }
    with urlopen(Request(url, json.dumps(body).encode(), headers), timeout=30) as response:
        return dict(json.load(response))


async def authorize(tool: str, arguments: object) -> dict[str, Any]:
    return await asyncio.to_thread(
        post, "authorize", server="billing", tool=tool, arguments=arguments
    )


async def report(call: int, status: str) -> None:
    await asyncio.to_thread(post, "report", call=call, status=status)
