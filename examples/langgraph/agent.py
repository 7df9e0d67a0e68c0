"""A LangGraph graph that is interrupted while Bailiwick holds its call."""

import asyncio
import os
from typing import Any

import httpx2
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

CALL = {"name": "refund", "args": {"order": 7}, "id": "1"}
MODEL = GenericFakeChatModel(messages=iter([AIMessage("", tool_calls=[CALL]), "Finished."]))


async def call_gateway(name: str, arguments: dict[str, Any]) -> str:
    headers = {"Authorization": f"Bearer {os.environ['BAILIWICK_TOKEN']}"}
    # A resumed tool runs again from its start. The gateway sends an approved call only once.
    while True:
        async with httpx2.AsyncClient(headers=headers) as http:
            transport = streamable_http_client(os.environ["BAILIWICK_MCP_URL"], http_client=http)
            async with Client(transport) as gateway:
                result = await gateway.call_tool(name, arguments)
        decision = (result.meta or {}).get("bailiwick/decision", {})
        if decision.get("verdict") != "pending":
            return "".join(part.text for part in result.content if isinstance(part, TextContent))
        interrupt(decision["approval"])


@tool
async def refund(order: int) -> str:
    """Refunds an order."""
    return await call_gateway("billing__refund", {"order": order})


async def think(state: MessagesState) -> MessagesState:
    return {"messages": [await MODEL.ainvoke(state["messages"])]}


async def main() -> None:
    builder = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode([refund]))
    builder.add_edge(START, "think").add_edge("tools", "think")
    builder.add_conditional_edges("think", tools_condition)
    graph = builder.compile(checkpointer=InMemorySaver())
    thread: RunnableConfig = {"configurable": {"thread_id": "1"}}

    task: MessagesState = {"messages": [HumanMessage("Refund order 7")]}
    state = await graph.ainvoke(task, thread)
    while held := state.get("__interrupt__"):
        print(f"Paused. Answer {held[0].value}, then press Enter.")
        await asyncio.to_thread(input)
        state = await graph.ainvoke(Command(resume=True), thread)
    print(state["messages"][-1].content)


if __name__ == "__main__":
    asyncio.run(main())
