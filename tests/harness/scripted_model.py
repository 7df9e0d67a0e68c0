"""Models that make a fixed list of tool calls, in the streams that Claude Code and Codex read."""

import json


class ScriptedModel:
    """Answers at `site`. Each request gets the first step that has no result yet."""

    def __init__(self, site, *steps):
        self.site, self.steps, self.results = site, steps, []
        site.pages["/v1/messages"] = self.messages
        site.pages["/v1/responses"] = self.responses

    @property
    def requests(self):
        return [request for request in self.site.received if request.method == "POST"]

    def next_step(self, results):
        self.results = [json.dumps(result) for result in results]
        return self.steps[len(results)] if len(results) < len(self.steps) else None

    def messages(self, visit):
        asked = json.loads(self.site.received[-1].body)
        contents = (message["content"] for message in asked["messages"])
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        results = [block for block in blocks if block["type"] == "tool_result"]
        if step := asked.get("tools") and self.next_step(results):
            block = {"type": "tool_use", "id": f"call_{len(results)}", "name": step[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{len(results)}", "type": "message", "role": "assistant", "content": []}
        stop = {"stop_reason": "tool_use" if step else "end_turn"}
        send(
            visit,
            ("message_start", {"message": message | {"model": asked["model"], "usage": usage}}),
            ("content_block_start", {"index": 0, "content_block": block}),
            ("content_block_delta", {"index": 0, "delta": delta}),
            ("content_block_stop", {"index": 0}),
            ("message_delta", {"delta": stop, "usage": usage}),
            ("message_stop", {}),
        )

    def responses(self, visit):
        items = json.loads(self.site.received[-1].body)["input"]
        results = [item for item in items if item.get("type") == "function_call_output"]
        if step := self.next_step(results):
            namespace, _, name = step[0].rpartition(".")
            item = {"type": "function_call", "call_id": f"call_{len(results)}", "name": name}
            item |= {"arguments": json.dumps(step[1]), "namespace": namespace or None}
        else:
            text = {"type": "output_text", "text": "Done."}
            item = {"type": "message", "role": "assistant", "content": [text]}
        response = {"response": {"id": f"r{len(results)}"}}
        send(
            visit,
            ("response.created", response),
            ("response.output_item.done", {"item": item}),
            ("response.completed", response),
        )


def send(visit, *events):
    visit.stream(
        f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n".encode()
        for kind, fields in events
    )
