"""A server for the official conformance suite, and a way to run the suite against any URL."""

import contextlib
import http.client
import json
import queue
import re
import subprocess
import threading
import uuid
from http.server import ThreadingHTTPServer
from urllib.parse import urlsplit

from . import conformance_fixtures as fixtures
from . import mock_server
from .backends import HttpMock
from .mock_server import MODERN, PATIENCE, RESERVED, RpcError, Script, notification, text
from .project import PEERS

MODULES = PEERS / "conformance/node_modules"
SUITE = MODULES / "@modelcontextprotocol/conformance"


class Server(mock_server.Server):
    def __init__(self, script):
        super().__init__(script)
        own = fixtures.MODERN_TOOLS if script.era == MODERN else fixtures.LEGACY_TOOLS
        self.behaviours = fixtures.TOOLS | own
        self.tools = [
            {"name": name, "description": name, "inputSchema": {"type": "object"}}
            for name in self.behaviours
        ]
        self.questions, self.subscriptions = {}, []
        self.suggestions = ["paris", "park"]

    def dispatch(self, method, request):
        if self.script.era == MODERN:
            self.check_meta(request.params.get("_meta", {}))
        elif method in ("logging/setLevel", "resources/subscribe", "resources/unsubscribe"):
            return {}
        if method == "completion/complete":
            return {"completion": {"values": self.suggestions, "total": len(self.suggestions)}}
        if method == "resources/templates/list":
            templates = [{"uriTemplate": fixtures.TEMPLATE, "name": "template"}]
            return self.page("resourceTemplates", templates, request)
        return super().dispatch(method, request)

    @staticmethod
    def check_meta(meta):
        version = meta.get(RESERVED + "protocolVersion", MODERN)
        if version != MODERN:
            failure = RpcError(-32022, "Unsupported protocol version", 400)
            failure.error["data"] = {"supported": [MODERN], "requested": version}
            raise failure

    def capabilities(self):
        all_kinds = super().capabilities() | {"completions": {}, "logging": {}}
        all_kinds["resources"]["subscribe"] = self.script.era != MODERN
        return all_kinds

    def discover(self, request):
        info = {RESERVED + "serverInfo": {"name": self.script.name, "version": "1"}}
        return super().discover(request) | {"_meta": info}

    def listen(self, request):
        self.subscriptions.append(request)
        super().listen(request)

    def announce(self, kind):
        for request in self.subscriptions:
            if request.params["notifications"].get(f"{kind}ListChanged"):
                meta = {"_meta": {RESERVED + "subscriptionId": request.id}}
                with contextlib.suppress(OSError):
                    request.send(notification(f"notifications/{kind}/list_changed", meta))
        return text("announced")

    def ask(self, request, question):
        name = str(uuid.uuid4())
        self.questions[name] = queue.Queue()
        request.send(json.dumps({"jsonrpc": "2.0", "id": name, **question}))
        answer = self.questions[name].get(timeout=PATIENCE)
        if "error" in answer:
            raise RpcError(-32603, "The client did not answer")
        return answer["result"]

    def call_tool(self, request):
        return self.run(self.behaviours, request)

    def get_prompt(self, request):
        return self.run(fixtures.PROMPTS, request)

    def run(self, offered, request):
        if request.params["name"] not in offered:
            raise RpcError(-32602, "Unknown name")
        return offered[request.params["name"]](self, request)

    def list_prompts(self, request):
        prompts = [{"name": name, "description": name} for name in fixtures.PROMPTS]
        return self.page("prompts", prompts, request)

    def list_resources(self, request):
        resources = [{"uri": uri, "name": uri, "description": uri} for uri in fixtures.RESOURCES]
        return self.page("resources", resources, request)

    def read_resource(self, request):
        uri = request.params["uri"]
        content = fixtures.RESOURCES.get(uri)
        if match := re.fullmatch(r"test://template/(\w+)/data", uri):
            content = {"mimeType": "application/json", "text": json.dumps({"id": match[1]})}
        if content is None:
            failure = RpcError(-32602 if self.script.era == MODERN else -32002, "No such resource")
            failure.error["data"] = {"uri": uri}
            raise failure
        return self.cacheable({"contents": [{"uri": uri} | content]})


class Handler(mock_server.Handler):
    def check_headers(self, message):
        self.check_origin()
        meta = (message.get("params") or {}).get("_meta", {})
        version = self.headers["MCP-Protocol-Version"]
        if version == meta.get(RESERVED + "protocolVersion"):
            Server.check_meta(meta)
        elif RESERVED + "protocolVersion" in meta:
            raise RpcError(-32020, "The version header does not match the body", 400)
        super().check_headers(message)

    def check_origin(self):
        if urlsplit(self.headers["Origin"] or "//localhost").hostname not in (
            "localhost",
            "127.0.0.1",
        ):
            raise RpcError(-32000, "Foreign origin", 403)

    def reply(self, status, body, headers=None):
        if headers:
            self.check_origin()
        if status == 202:
            self.deliver_answers()
        super().reply(status, body, headers)

    def deliver_answers(self):
        for _, body in list(self.server.log):
            message = json.loads(body)
            if "method" not in message:
                self.server.mcp.questions[message["id"]].put(message)


class Fixture(HttpMock):
    """The server that the scenarios describe, in one era."""

    def __init__(self, era):
        script = Script("fixture", era=era)
        super().__init__(script)
        self.server.mcp = Server(script)
        self.server.RequestHandlerClass = Handler


class AddToken(mock_server.Handler):
    """Passes everything on as it is, plus the run's token, which the suite cannot send."""

    def relay(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        headers = dict(self.headers) | {"Authorization": f"Bearer {self.server.token}"}
        with contextlib.closing(http.client.HTTPConnection(self.server.gateway)) as onward:
            onward.request(self.command, self.path, body, headers)
            response = onward.getresponse()
            framing = ("connection", "transfer-encoding", "date")
            kept = {k: v for k, v in response.getheaders() if k.lower() not in framing}
            with contextlib.suppress(OSError, http.client.IncompleteRead):
                self.send_head(response.status, kept | {"Connection": "close"})
                while chunk := response.read1():
                    self.wfile.write(chunk)

    do_GET = do_POST = do_DELETE = relay


@contextlib.contextmanager
def with_token(gateway, token):
    """Yields the origin of a loopback stand-in for the gateway at that address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), AddToken) as server:
        server.gateway, server.token = gateway, token
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def required(revision):
    """The server scenarios that a revision scores."""
    listing = (SUITE / f"requirements/{revision}.yaml").read_text()
    return re.findall(r"- (\S+)", listing.split("\nserver:\n")[1].split("\n\n")[0])


def failures(url, revision, folder):
    """Runs the suite, and returns the messages of each scored scenario that does not pass."""
    folder.mkdir()
    command = [MODULES / "node/bin/node", SUITE / "dist/index.js", "server", "--url", url]
    command += ["--requirements", revision, "--timeout", "15000", "--output-dir", folder]
    subprocess.run(command, cwd=folder, env={}, capture_output=True, timeout=50, check=False)
    found = {}
    for scenario in required(revision):
        [report] = folder.glob(f"server-{scenario}-20*/checks.json")
        checks = json.loads(report.read_text())
        failed = [it.get("errorMessage") for it in checks if it["status"] in ("FAILURE", "WARNING")]
        if failed or not any(check["status"] == "SUCCESS" for check in checks):
            found[scenario] = failed
    return found
