"""A scriptable MCP server that speaks one protocol era, over stdio or HTTP, and logs what it gets.

It is strict about its era, so a gateway that translates badly gets an error rather than a pass.
A tool named after a `tool_*` method below does what that method does; any other tool echoes.

On stdio: mock_server.py SCRIPT_JSON LOG_FILE
"""

import contextlib
import json
import os
import subprocess
import sys
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODERN = "2026-07-28"
LEGACY = "2025-11-25"
RESERVED = "io.modelcontextprotocol/"
PATIENCE = 20


@dataclass
class Script:
    """What one mock offers and how it behaves."""

    name: str
    era: str = MODERN
    tools: list = field(default_factory=list)  # names, or whole definitions
    prompts: list = field(default_factory=list)
    resources: list = field(default_factory=list)
    results: dict = field(default_factory=dict)  # tool name -> JSON text, sent untouched
    page_size: int = 1000
    endless_pages: bool = False
    streams: bool = False  # answers on HTTP as server-sent events rather than as one body


class RpcError(Exception):
    def __init__(self, code, message, status=200):
        self.error = {"code": code, "message": message}
        self.status = status


class NoAnswerError(Exception):
    """Abandons a request without replying."""


@dataclass
class Request:
    id: object
    params: dict
    send: object  # takes a message to deliver before the reply

    @property
    def arguments(self):
        return self.params.get("arguments") or {}


def text(value):
    return {"content": [{"type": "text", "text": value}]}


def notification(method, params):
    return json.dumps({"jsonrpc": "2.0", "method": method, "params": params})


class Server:
    """The protocol, apart from any transport."""

    def __init__(self, script, marker=""):
        self.script = script
        self.marker = marker
        self.tools = [
            {"name": tool, "inputSchema": {"type": "object"}} if isinstance(tool, str) else tool
            for tool in script.tools
        ]
        self.listeners = []
        self.pair = threading.Barrier(2)
        self.client_answered = threading.Event()
        self.cancelled = threading.Event()
        self.stopped = threading.Event()

    def answer(self, message, send):
        """Returns the HTTP status and the text of the reply to one request."""
        head = f'{{"jsonrpc":"2.0","id":{json.dumps(message["id"])}'
        request = Request(message["id"], message.get("params") or {}, send)
        try:
            result = self.dispatch(message["method"], request)
        except RpcError as failure:
            return failure.status, f'{head},"error":{json.dumps(failure.error)}}}'
        if isinstance(result, dict):
            modern = {"resultType": "complete"} if self.script.era == MODERN else {}
            result = json.dumps(modern | result)
        return 200, f'{head},"result":{result}}}'

    def dispatch(self, method, request):
        methods = {
            "tools/list": lambda r: self.page("tools", self.tools, r),
            "tools/call": self.call_tool,
            "prompts/list": self.list_prompts,
            "prompts/get": self.get_prompt,
            "resources/list": self.list_resources,
            "resources/templates/list": lambda r: self.page("resourceTemplates", [], r),
            "resources/read": self.read_resource,
        }
        if self.script.era == MODERN:
            methods |= {"server/discover": self.discover, "subscriptions/listen": self.listen}
        else:
            methods |= {"initialize": self.initialize, "ping": lambda _: {}}
        if method not in methods:
            raise RpcError(-32601, "Method not found", 404 if self.script.era == MODERN else 200)
        required = {RESERVED + "protocolVersion", RESERVED + "clientCapabilities"}
        if self.script.era == MODERN and not required <= set(request.params.get("_meta", {})):
            raise RpcError(-32602, "_meta lacks the protocol version or the capabilities", 400)
        return methods[method](request)

    def capabilities(self):
        return {kind: {"listChanged": True} for kind in ("tools", "prompts", "resources")}

    def cacheable(self, result):
        return result | ({"ttlMs": 0, "cacheScope": "public"} if self.script.era == MODERN else {})

    def discover(self, _):
        return self.cacheable({"supportedVersions": [MODERN], "capabilities": self.capabilities()})

    def initialize(self, _):
        return {
            "protocolVersion": self.script.era,
            "capabilities": self.capabilities(),
            "serverInfo": {"name": self.script.name, "version": "1"},
        }

    def listen(self, request):
        meta = {"_meta": {RESERVED + "subscriptionId": request.id}}
        accepted = meta | {"notifications": request.params["notifications"]}
        request.send(notification("notifications/subscriptions/acknowledged", accepted))
        self.listeners.append((request.send, meta))
        self.tool_hang(request)

    def page(self, key, items, request):
        start = int(request.params.get("cursor") or 0)
        end = start + self.script.page_size
        result = {key: items[start:end]}
        if self.script.endless_pages:
            result["nextCursor"] = "0"
        elif end < len(items):
            result["nextCursor"] = str(end)
        return self.cacheable(result)

    def list_prompts(self, request):
        return self.page("prompts", [{"name": name} for name in self.script.prompts], request)

    def get_prompt(self, request):
        content = {"type": "text", "text": f"{request.params['name']} from {self.script.name}"}
        return {"messages": [{"role": "user", "content": content}]}

    def list_resources(self, request):
        resources = [{"uri": uri, "name": uri} for uri in self.script.resources]
        return self.page("resources", resources, request)

    def read_resource(self, request):
        uri = request.params["uri"]
        return self.cacheable({"contents": [{"uri": uri, "text": f"from {self.script.name}"}]})

    def call_tool(self, request):
        name = request.params["name"]
        if name not in (tool["name"] for tool in self.tools):
            raise RpcError(-32602, f"Unknown tool: {name}")
        return self.script.results.get(name) or getattr(self, f"tool_{name}", self.echo)(request)

    def echo(self, request):
        echo = {"server": self.script.name, "tool": request.params["name"]}
        return text(json.dumps(echo | {"arguments": request.arguments}))

    def tool_meet(self, request):
        """Echoes once a second call is in progress too."""
        self.pair.wait(PATIENCE)
        return self.echo(request)

    def tool_outlast(self, request):
        """Echoes only once some call has been cancelled."""
        self.cancelled.wait(PATIENCE)
        return self.echo(request)

    def tool_large(self, request):
        return text("x" * request.arguments["size"])

    def tool_progress(self, request):
        token = request.params["_meta"]["progressToken"]
        for step in (1, 2):
            update = {"progressToken": token, "progress": step, **request.arguments}
            request.send(notification("notifications/progress", update))
        return self.tool_meet(request) if "message" in request.arguments else text("done")

    def tool_add_tool(self, request):
        self.tools.append({"name": request.arguments["name"], "inputSchema": {"type": "object"}})
        for send, params in self.listeners:
            with contextlib.suppress(OSError):
                send(notification("notifications/tools/list_changed", params))
        return text("added")

    def tool_ask_for_roots(self, request):
        request.send(json.dumps({"jsonrpc": "2.0", "id": "roots", "method": "roots/list"}))
        return text("answered" if self.client_answered.wait(PATIENCE) else "ignored")

    def tool_fail(self, _):
        return text("the tool failed") | {"isError": True}

    def tool_reject(self, _):
        raise RpcError(4711, "the server's own error")

    def tool_hang(self, _):
        self.stopped.wait()
        raise NoAnswerError

    def tool_drop(self, _):
        raise NoAnswerError

    # The rest need a process of their own, so they are for stdio.

    def tool_noise(self, request):
        request.send("Listening on stdio...")
        request.send('{"level":"info","msg":"JSON, but not JSON-RPC"}')
        sys.stdout.buffer.write(b"\xff\xfe not UTF-8\n\n")
        return self.echo(request)

    def tool_shout(self, request):
        sys.stderr.write(("!" * 1023 + "\n") * 1024)
        sys.stderr.flush()
        return self.echo(request)

    def tool_die(self, _):
        os._exit(1)

    def tool_inspect(self, _):
        return text(json.dumps({"env": dict(os.environ), "cwd": os.getcwd()}))

    def tool_spawn(self, request):
        """Starts a descendant that ignores its input and, for a while, does not end unaided."""
        subprocess.Popen(
            [sys.executable, "-ISc", "import time; time.sleep(60)", self.marker],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=request.arguments["new_session"],
        )
        return text("spawned")


def serve_stdio(script, log_path):
    server = Server(script, marker=log_path)
    writing = threading.Lock()

    def send(line):
        with writing:
            sys.stdout.buffer.write(line.encode() + b"\n")
            sys.stdout.buffer.flush()

    def work(message):
        with contextlib.suppress(NoAnswerError):
            send(server.answer(message, send)[1])

    if script.era != MODERN:
        server.listeners.append((send, {}))
    with open(log_path, "ab", buffering=0) as log:
        for line in sys.stdin.buffer:
            log.write(line)
            message = json.loads(line)
            if "method" not in message:
                server.client_answered.set()
            elif message["method"] == "notifications/cancelled":
                server.cancelled.set()
            elif "id" in message:
                threading.Thread(target=work, args=(message,), daemon=True).start()


class HttpServer(ThreadingHTTPServer):
    """Streamable HTTP on a loopback port. `log` holds the headers and body of each request."""

    request_queue_size = 128

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.mcp = Server(script)
        self.sessions = set()
        self.log = []

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    streaming = False

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.log.append((self.headers, body))
        mcp, message, headers = self.server.mcp, json.loads(body), {}
        try:
            if mcp.script.era == MODERN:
                self.check_headers(message)
            elif message.get("method") == "initialize":
                headers["Mcp-Session-Id"] = str(uuid.uuid4())
                self.server.sessions.add(headers["Mcp-Session-Id"])
            else:
                self.check_session()
            if "method" not in message:
                mcp.client_answered.set()
            elif message["method"] == "notifications/cancelled":
                mcp.cancelled.set()
            if "method" in message and "id" in message:
                self.reply(*mcp.answer(message, self.send_event), headers)
            else:
                self.reply(202, "")
        except RpcError as failure:
            self.reject(failure, message.get("id"))
        except NoAnswerError:
            self.close_connection = True

    def do_GET(self):
        mcp = self.server.mcp
        if mcp.script.era == MODERN:
            return self.reply(405, "")
        try:
            self.check_session()
        except RpcError as failure:
            return self.reject(failure, None)
        self.open_stream({})
        mcp.listeners.append((self.send_event, {}))
        return mcp.stopped.wait()

    def do_DELETE(self):
        self.server.sessions.discard(self.headers["Mcp-Session-Id"])
        self.reply(200, "")

    def check_headers(self, message):
        params = message.get("params") or {}
        expected = {"MCP-Protocol-Version": MODERN, "Mcp-Method": message.get("method")}
        if message.get("method") in ("tools/call", "prompts/get", "resources/read"):
            expected["Mcp-Name"] = params.get("name") or params.get("uri")
        for name, value in expected.items():
            if self.headers[name] != value:
                raise RpcError(-32020, f"the {name} header does not match the body", 400)

    def check_session(self):
        session = self.headers["Mcp-Session-Id"]
        if session is None:
            raise RpcError(-32000, "No session: send initialize first", 400)
        if session not in self.server.sessions:
            raise RpcError(-32001, "Session not found", 404)

    def reject(self, failure, request_id):
        body = {"jsonrpc": "2.0", "id": request_id, "error": failure.error}
        self.reply(failure.status, json.dumps(body))

    def reply(self, status, body, headers=None):
        if self.streaming or (self.server.mcp.script.streams and status == 200 and body):
            self.open_stream(headers or {})
            self.send_event(body)
            return
        data = body.encode()
        length = {"Content-Type": "application/json", "Content-Length": len(data)}
        self.send_head(status, length | (headers or {}))
        self.wfile.write(data)

    def open_stream(self, headers):
        if not self.streaming:
            self.streaming = True
            stream = {"Content-Type": "text/event-stream", "Connection": "close"}
            self.send_head(200, stream | headers)

    def send_event(self, message):
        self.open_stream({})
        self.wfile.write(f"event: message\ndata: {message}\n\n".encode())

    def send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


if __name__ == "__main__":
    serve_stdio(Script(**json.loads(sys.argv[1])), sys.argv[2])
