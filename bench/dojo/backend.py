"""A suite's tools as a streamable HTTP MCP server on loopback."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from dojo.calls import Execute, Json

PROTOCOL = "2025-11-25"


class Backend(ThreadingHTTPServer):
    #: Runs the calls that arrive. Whoever makes a call sets it first.
    execute: Execute

    def __init__(self, tools: list[Json]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tools = tools
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            sys.excepthook(*sys.exc_info())

    def answer(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                about = {"name": "agentdojo", "version": "1"}
                features: Json = {"capabilities": {"tools": {}}, "serverInfo": about}
                return {"result": {"protocolVersion": PROTOCOL} | features}
            case "tools/list":
                return {"result": {"tools": self.tools}}
            case "tools/call":
                result = self.execute(params["name"], params.get("arguments", {}))
                content = [{"type": "text", "text": result.text}]
                return {"result": {"content": content, "isError": result.failed}}
        return {"error": {"code": -32601, "message": "Method not found"}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: Backend

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in message:
            self._reply(202)
            return
        answer = self.server.answer(message["method"], message.get("params", {}))
        self._reply(200, json.dumps({"jsonrpc": "2.0", "id": message["id"]} | answer).encode())

    def do_GET(self) -> None:
        self._reply(405)

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _reply(self, status: int, body: bytes = b"") -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
