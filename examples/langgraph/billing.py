"""An MCP server that stands for a billing system."""

from mcp.server import MCPServer

server = MCPServer("billing")


@server.tool()
def refund(order: int) -> str:
    """Refunds an order."""
    with open("data/refunds.txt", "a") as ledger:
        print(order, file=ledger)
    return "Refunded."


if __name__ == "__main__":
    server.run()
