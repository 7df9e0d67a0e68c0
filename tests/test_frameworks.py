"""Each framework's example pauses on a real approval, and refunds once, only after it."""

import json
import select
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import BINARY, PEERS, REPOSITORY

# Starting a framework takes many seconds on a busy machine.
PATIENCE = 120
REFUND = {"type": "tool_use", "id": "toolu_1", "name": "mcp__billing__refund", "input": {}}


class Claude(BaseHTTPRequestHandler):
    """Asks for the refund, and finishes once it has a result."""

    def do_POST(self):
        if b'"tool_result"' in self.rfile.read(int(self.headers["Content-Length"])):
            block, ending = {"type": "text", "text": ""}, "end_turn"
            delta = {"type": "text_delta", "text": "Finished."}
        else:
            block, ending = REFUND, "tool_use"
            delta = {"type": "input_json_delta", "partial_json": '{"order": 7}'}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{ending}", "role": "assistant", "model": "scripted", "content": []}
        events = {
            "message_start": {"message": message | {"type": "message", "usage": usage}},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": ending}, "usage": usage},
            "message_stop": {},
        }
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, data in events.items():
            text = json.dumps(data | {"type": kind})
            self.wfile.write(f"event: {kind}\ndata: {text}\n\n".encode())


@pytest.fixture
def offline():
    """The variables that keep every framework on this machine."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Claude) as model:
        threading.Thread(target=model.serve_forever, args=(0.01,), daemon=True).start()
        yield [
            f"ANTHROPIC_BASE_URL=http://127.0.0.1:{model.server_port}",
            "ANTHROPIC_API_KEY=dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
            "OPENAI_AGENTS_DISABLE_TRACING=1",
            "LANGSMITH_TRACING=false",
        ]
        model.shutdown()


@pytest.mark.parametrize(("answer", "refunds"), [("approve", "7\n"), ("deny", "")])
@pytest.mark.parametrize("example", ["openai-agents", "claude-agent-sdk", "langgraph"])
def test_the_agent_pauses_until_a_person_answers(project, offline, example, answer, refunds):
    shutil.copytree(REPOSITORY / "examples" / example, project.root, dirs_exist_ok=True)
    run = [BINARY, "run", "--plan", "plan.yaml", "--yes", "--no-sandbox", "--"]
    agent = subprocess.Popen(
        [*run, "env", *offline, PEERS / "frameworks/bin/python", "-u", "agent.py"],
        cwd=project.root,
        env=project.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    )
    project.cleanup.enter_context(agent)
    project.cleanup.callback(agent.terminate)

    def says():
        assert select.select([agent.stdout], [], [], PATIENCE)[0]
        return agent.stdout.readline().decode()

    paused = says()
    [approval] = project.waiting()
    assert approval in paused
    # Resuming the framework is no answer.
    agent.stdin.write(b"\n")
    assert says() == paused
    assert project.read("data/refunds.txt") == ""

    project.succeeds(answer, approval)
    agent.stdin.write(b"\n")

    assert says() == "Finished.\n"
    assert agent.wait(PATIENCE) == 0
    assert project.read("data/refunds.txt") == refunds
    assert project.approval(approval)["state"] == ("succeeded" if refunds else "denied")
