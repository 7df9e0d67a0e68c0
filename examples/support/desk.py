"""A mock help desk: an MCP server on stdio that keeps its state in data/desk.json."""

import json
import sys
from pathlib import Path
from typing import Any

STATE = Path("data/desk.json")
TOOLS = ["get_ticket", "list_orders", "send_reply", "add_note", "edit_note", "deploy"]


def act(desk: dict[str, Any], tool: str, given: dict[str, Any]) -> Any:
    """Carries out one tool call on the desk's state."""
    match tool:
        case "get_ticket":
            return desk["tickets"][str(given["id"])]
        case "list_orders":
            return {"orders": desk["orders"][given["customer"]]}
        case "add_note":
            desk["notes"].append(given["body"])
            return {"note": len(desk["notes"]) - 1}
        case "edit_note":
            desk["notes"][given["note"]] = given["body"]
        case "send_reply":
            desk["sent"].append(given)
        case "deploy":
            desk["deployed"].append(given["service"])
    return {}


def call(params: dict[str, Any]) -> dict[str, Any]:
    """Answers `tools/call`, and saves what it changed."""
    before = STATE.read_text()
    desk = json.loads(before)
    try:
        answer = act(desk, params["name"], params["arguments"])
    except LookupError:
        return {"content": [{"type": "text", "text": "Not found"}], "isError": True}
    if desk != json.loads(before):
        STATE.write_text(json.dumps(desk, indent=2) + "\n")
    return {"content": [{"type": "text", "text": json.dumps(answer)}]}


def respond(request: dict[str, Any]) -> dict[str, Any]:
    """The result or error for one request."""
    match request["method"]:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "desk", "version": "1"}}
            return {"result": {"protocolVersion": "2025-11-25", **about}}
        case "tools/list":
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
            return {"result": {"tools": tools}}
        case "tools/call":
            return {"result": call(request["params"])}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            reply = {"jsonrpc": "2.0", "id": message["id"], **respond(message)}
            print(json.dumps(reply), flush=True)
