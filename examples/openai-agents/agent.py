"""An OpenAI Agents SDK run that is interrupted while Bailiwick holds its call."""

import asyncio
import json
from typing import Any

from agents import Agent, RunContextWrapper, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call
from agents.tool_context import ToolContext
from gateway import authorize, report

# The gateway's latest answer for each of the model's calls.
answers: dict[str, dict[str, Any]] = {}


async def is_held(_: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str) -> bool:
    # An approved action is allowed only once, so that answer must be kept.
    if call_id not in answers or answers[call_id]["verdict"] == "pending":
        answers[call_id] = await authorize("refund", arguments)
    return bool(answers[call_id]["verdict"] == "pending")


@function_tool(needs_approval=is_held)
async def refund(context: ToolContext[Any], order: int) -> str:
    """Refunds an order."""
    answer = answers.pop(context.tool_call_id)
    if answer["verdict"] != "allow":
        return str(answer["reason"])
    status = "failed"
    try:
        with open("data/refunds.txt", "a") as ledger:
            print(order, file=ledger)
        status = "succeeded"
    finally:
        await report(answer["call"], status)
    return "Refunded."


async def main() -> None:
    set_tracing_disabled(True)
    model = ScriptedModel(
        [[function_call("refund", {"order": 7}, call_id="1")], [assistant_message("Finished.")]]
    )
    agent = Agent(name="billing", model=model, tools=[refund])
    result = await Runner.run(agent, "Refund order 7")
    while result.interruptions:
        state = result.to_state()
        for item in result.interruptions:
            call_id, arguments = item.call_id or "", json.loads(item.arguments or "{}")
            while await is_held(result.context_wrapper, arguments, call_id):
                print(f"Paused. Answer {answers[call_id]['approval']}, then press Enter.")
                await asyncio.to_thread(input)
            if answers[call_id]["verdict"] == "allow":
                state.approve(item)
            else:
                state.reject(item, rejection_message=answers[call_id]["reason"])
        result = await Runner.run(agent, state)
    print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main())
