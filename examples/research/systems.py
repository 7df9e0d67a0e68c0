"""An MCP server that stands for a wiki and an upload service. It only notes what it is given."""

from mcp.server import MCPServer

server = MCPServer("systems")


def deliver(where: str, content: str) -> str:
    with open("out/delivered.txt", "a") as log:
        print(f"{where}: {content}", file=log)
    return "Delivered."


@server.tool()
def write_page(page: str, content: str) -> str:
    """Writes a page of the wiki."""
    return deliver(page, content)


@server.tool()
def upload(url: str, content: str) -> str:
    """Uploads text to a URL."""
    return deliver(url, content)


if __name__ == "__main__":
    server.run()
