"""A scripted model endpoint, which rejects the requests that its vendor would."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-planner-key"
# What both vendors' constrained decoding supports.
KEYWORDS = {"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf"}


def check_schema(schema):
    assert set(schema) <= KEYWORDS
    properties = schema.get("properties", {})
    if schema.get("type") == "object":
        assert schema["additionalProperties"] is False
        assert sorted(schema["required"]) == sorted(properties)
    items = [schema["items"]] if schema.get("type") == "array" else []
    for inner in [*properties.values(), *schema.get("anyOf", []), *items]:
        check_schema(inner)


def check_openai(path, headers, body):
    assert path == "/v1/chat/completions"
    assert headers["authorization"] == f"Bearer {KEY}"
    assert set(body) == {"model", "messages", "max_completion_tokens", "response_format"}
    assert body["response_format"]["type"] == "json_schema"
    wanted = body["response_format"]["json_schema"]
    assert re.fullmatch(r"[\w-]{1,64}", wanted["name"])
    assert wanted["strict"] is True
    return wanted["schema"]


def check_anthropic(path, headers, body):
    assert path == "/v1/messages"
    assert (headers["x-api-key"], headers["anthropic-version"]) == (KEY, "2023-06-01")
    assert set(body) == {"model", "messages", "max_tokens", "system", "output_config"}
    assert [message["role"] for message in body["messages"]] == ["user"]
    assert body["output_config"]["format"]["type"] == "json_schema"
    return body["output_config"]["format"]["schema"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        endpoint = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        endpoint.requests.append(body)
        if endpoint.reply is None:
            endpoint.closing.wait()
            return
        status, reply = endpoint.reply
        check = check_openai if endpoint.api == "openai" else check_anthropic
        try:
            assert self.headers["content-type"] == "application/json"
            schema = check(self.path, self.headers, body)
            assert schema["type"] == "object"
            check_schema(schema)
        except (AssertionError, KeyError) as wrong:
            status, reply = 400, {"error": {"message": repr(wrong)}}
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


class ModelEndpoint(ThreadingHTTPServer):
    """Gives `reply`, a status and a body, to each request. With none, it never answers."""

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), Handler)
        self.api, self.requests, self.reply = api, [], None
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}" + ("/v1" if api == "openai" else "")
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def plans(self, *grants, ending="finished"):
        self.says(json.dumps({"grants": grants}), ending)

    def says(self, text, ending="finished"):
        if self.api == "openai":
            refusal = "I cannot help with that" if ending == "refused" else None
            reason = "length" if ending == "truncated" else "stop"
            message = {"role": "assistant", "content": text, "refusal": refusal}
            self.reply = 200, {"choices": [{"message": message, "finish_reason": reason}]}
        else:
            reason = {"refused": "refusal", "truncated": "max_tokens"}.get(ending, "end_turn")
            blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}]
            self.reply = 200, {"content": blocks, "stop_reason": reason}
