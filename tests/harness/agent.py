"""An MCP client over plain HTTP, for either era, that can also send what no SDK would."""

import contextlib
import http.client
import itertools
import json
from dataclasses import dataclass
from urllib.parse import urlsplit

from .mock_server import MODERN, RESERVED
from .waiting import DEADLINE


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def messages(self):
        if self.headers.get_content_type() == "text/event-stream":
            return list(events(self.body.splitlines()))
        return [json.loads(self.body)]

    @property
    def message(self):
        return self.messages[-1]

    @property
    def result(self):
        assert self.status == 200, self.body
        assert "result" in self.message, self.body
        return self.message["result"]

    @property
    def error(self):
        assert "error" in self.message, self.body
        return self.message["error"]


class ToolResult(dict):
    @property
    def text(self):
        return "".join(part.get("text", "") for part in self["content"])

    @property
    def json(self):
        assert self.ok, self.text
        return json.loads(self.text)

    @property
    def ok(self):
        return not self.get("isError")

    @property
    def decision(self):
        return self.get("_meta", {}).get("bailiwick/decision")

    @property
    def denied(self):
        return not self.ok and self.decision is not None and self.decision["verdict"] == "deny"

    @property
    def pending(self):
        """The id of the approval that the call waits for. Asserts that there is one."""
        assert not self.ok, self
        assert (self.decision or {}).get("verdict") == "pending", self
        return self.decision["approval"]

    @property
    def replayed(self):
        return bool(self.decision and self.decision.get("replay"))

    @property
    def failed(self):
        """An error that is the server's doing rather than the gateway's verdict."""
        return not self.ok and self.decision is None


def events(lines):
    """Parses server-sent events into JSON messages."""
    data = []
    for line in lines:
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif not line.strip() and b"".join(data).strip():
            yield json.loads(b"\n".join(data))
            data = []


class Agent:
    """Holds one run's token. Each request has its own connection, so threads may share it."""

    def __init__(self, run, mcp_url, token, era=MODERN, capabilities=None):
        self.run, self.url, self.token, self.era = run, mcp_url, token, era
        self.capabilities = capabilities or {}
        self.session = None
        self.ids = itertools.count(1)
        if era != MODERN:
            self.initialize()

    def initialize(self):
        client = {"capabilities": self.capabilities, "clientInfo": {"name": "test", "version": "1"}}
        response = self.request("initialize", {"protocolVersion": self.era} | client)
        assert response.result["protocolVersion"] == self.era
        self.session = response.headers["Mcp-Session-Id"]
        assert self.notify("notifications/initialized").status == 202

    def message(self, method, params=None, request_id=None):
        params = dict(params or {})
        if self.era == MODERN:
            params["_meta"] = params.get("_meta", {}) | {
                RESERVED + "protocolVersion": MODERN,
                RESERVED + "clientCapabilities": self.capabilities,
            }
        request_id = next(self.ids) if request_id is None else request_id
        return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}

    def headers(self, method=None, name=None):
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": None if method == "initialize" else self.era,
            "Mcp-Session-Id": self.session,
        }
        return headers | ({"Mcp-Method": method, "Mcp-Name": name} if self.era == MODERN else {})

    @contextlib.contextmanager
    def open(self, verb, body, headers):
        """Yields the live HTTP response. A header whose value is None is left out."""
        url = urlsplit(self.url)
        headers = {name: value for name, value in headers.items() if value is not None}
        with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=DEADLINE)) as link:
            # A gateway that refuses a body unread may hang up while it is still being sent.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                link.request(verb, url._replace(scheme="", netloc="").geturl(), body, headers)
            with link.getresponse() as response:
                yield response

    def post(self, body, headers):
        with self.open("POST", body.encode() if isinstance(body, str) else body, headers) as reply:
            return Response(reply.status, reply.headers, reply.read())

    def request(self, method, params=None, *, request_id=None, headers=None):
        message = self.message(method, params, request_id)
        name = message["params"].get("name") or message["params"].get("uri")
        return self.post(json.dumps(message), self.headers(method, name) | (headers or {}))

    def notify(self, method, params=None):
        message = self.message(method, params)
        del message["id"]
        return self.post(json.dumps(message), self.headers(method))

    @contextlib.contextmanager
    def listen(self):
        """Yields the gateway's announcements, on the stream that this era has for them."""
        if self.era == MODERN:
            wanted = {"notifications": {"toolsListChanged": True}}
            body = json.dumps(self.message("subscriptions/listen", wanted))
            stream = self.open("POST", body, self.headers("subscriptions/listen"))
        else:
            stream = self.open("GET", None, self.headers() | {"Accept": "text/event-stream"})
        with stream as response:
            assert response.status == 200
            messages = events(response)
            if self.era == MODERN:
                assert next(messages)["method"] == "notifications/subscriptions/acknowledged"
            yield messages

    def list(self, kind):
        """Every item of `tools`, `prompts` or `resources`, through all pages."""
        items, params = [], {}
        while True:
            page = self.request(f"{kind}/list", params).result
            items += page[kind]
            if "nextCursor" not in page:
                return items
            params = {"cursor": page["nextCursor"]}

    def tools(self):
        """The servers' tools by name, without the gateway's own."""
        tools = self.list("tools")
        return {tool["name"]: tool for tool in tools if not tool["name"].startswith("bailiwick__")}

    def call(self, name, /, **arguments):
        return ToolResult(self.request("tools/call", {"name": name, "arguments": arguments}).result)

    def call_text(self, name, arguments):
        """The text of a tool call whose arguments are the given JSON text, well formed or not."""
        message = self.message("tools/call", {"name": name, "arguments": "ARGUMENTS"})
        return json.dumps(message).replace('"ARGUMENTS"', arguments)

    def call_raw(self, name, arguments):
        return self.post(self.call_text(name, arguments), self.headers("tools/call", name))

    def allowed(self, mock, tool, /, **arguments):
        """Asserts that the call succeeds and that exactly this call reaches the mock."""
        before = len(mock.calls)
        result = self.call(f"{mock.name}__{tool}", **arguments)
        assert result.ok, result.text
        assert mock.calls[before:] == [(tool, arguments)]
        return result

    def held(self, mock, tool, /, **arguments):
        """Asserts that the call waits for a person, unsent, and returns the approval's id."""
        before = mock.calls_of(tool)
        result = self.call(f"{mock.name}__{tool}", **arguments)
        assert mock.calls_of(tool) == before
        return result.pending

    def request_access(self, *grants, reason="The task needs it", **fields):
        return self.call("bailiwick__request_access", grants=grants, reason=reason, **fields)

    def refused(self, mock, tool, /, **arguments):
        """Asserts that the call is denied with a reason and that nothing reaches the mock."""
        before = mock.work
        result = self.call(f"{mock.name}__{tool}", **arguments)
        assert mock.work == before
        assert result.denied, result
        assert result.text
        assert result.decision["reason"]
        return result
