"""A Claude Agent SDK session whose tool call is deferred while Bailiwick holds it."""

import asyncio
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookContext,
    HookInput,
    HookJSONOutput,
    HookMatcher,
    ResultMessage,
    create_sdk_mcp_server,
    tool,
)
from gateway import authorize, report

TOOL = "mcp__billing__refund"
# The gateway's latest answer for each order.
answers: dict[int, dict[str, Any]] = {}


async def ask_first(event: HookInput, _id: str | None, _context: HookContext) -> HookJSONOutput:
    if event["hook_event_name"] != "PreToolUse":
        return {}
    arguments = event["tool_input"]
    answer = answers[arguments["order"]] = await authorize("refund", arguments)
    if answer["verdict"] != "pending":
        return {}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "defer"}}


@tool("refund", "Refunds an order.", {"order": int})
async def refund(arguments: dict[str, Any]) -> dict[str, Any]:
    # The verdict is applied here, because a hook that fails does not stop the tool.
    answer = answers.pop(arguments["order"])
    if answer["verdict"] != "allow":
        return {"content": [{"type": "text", "text": answer["reason"]}], "is_error": True}
    status = "failed"
    try:
        with open("data/refunds.txt", "a") as ledger:
            print(arguments["order"], file=ledger)
        status = "succeeded"
    finally:
        await report(answer["call"], status)
    return {"content": [{"type": "text", "text": "Refunded."}]}


async def turn(session: str | None) -> ResultMessage:
    options = ClaudeAgentOptions(
        tools=[],
        mcp_servers={"billing": create_sdk_mcp_server("billing", tools=[refund])},
        allowed_tools=[TOOL],
        hooks={"PreToolUse": [HookMatcher(TOOL, [ask_first])]},
        setting_sources=[],
        resume=session,
    )
    async with ClaudeSDKClient(options) as client:
        # A resumed session takes up its deferred call with no new prompt.
        if session is None:
            await client.query("Refund order 7")
        messages = [message async for message in client.receive_response()]
    [result] = [message for message in messages if isinstance(message, ResultMessage)]
    return result


async def main() -> None:
    result = await turn(None)
    while held := result.deferred_tool_use:
        print(f"Paused. Answer {answers[held.input['order']]['approval']}, then press Enter.")
        await asyncio.to_thread(input)
        result = await turn(result.session_id)
    print(result.result)


if __name__ == "__main__":
    asyncio.run(main())
