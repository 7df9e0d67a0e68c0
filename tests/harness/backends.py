"""Mock servers as a test sees them: an entry for the configuration, and a log of what arrived."""

import json
import sys
import threading
from dataclasses import asdict
from pathlib import Path

from . import mock_server

# What opens a connection or lists a catalogue. Anything else that arrives was done for an agent.
HOUSEKEEPING = {
    "initialize",
    "notifications/cancelled",
    "notifications/initialized",
    "ping",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "server/discover",
    "subscriptions/listen",
    "tools/list",
}


class Backend:
    """A server in the configuration: `name` is its key and `settings` its entry."""

    def __init__(self, name, **settings):
        self.name = name
        self.settings = settings


class Mock(Backend):
    @property
    def bodies(self):
        """The bytes of every message received, in order."""
        raise NotImplementedError

    @property
    def messages(self):
        return [json.loads(body) for body in self.bodies]

    @property
    def work(self):
        """Every message that is not housekeeping. A refusal must add nothing here."""
        return [message for message in self.messages if message.get("method") not in HOUSEKEEPING]

    @property
    def calls(self):
        """The name and arguments of each tool call."""
        calls = [message["params"] for message in self.received("tools/call")]
        return [(call["name"], call.get("arguments", {})) for call in calls]

    def calls_of(self, tool):
        return [arguments for name, arguments in self.calls if name == tool]

    def received(self, method):
        return [message for message in self.messages if message.get("method") == method]


class HttpMock(Mock):
    """Runs inside the test process."""

    def __init__(self, script):
        self.server = mock_server.HttpServer(script)
        super().__init__(script.name, url=f"http://127.0.0.1:{self.server.server_port}/mcp")
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def bodies(self):
        return [body for _, body in self.server.log]

    @property
    def headers(self):
        return [headers for headers, _ in self.server.log]

    def implement(self, tool, function):
        """Makes a tool answer with the JSON that `function` makes of its arguments."""

        def answer(request):
            return mock_server.text(json.dumps(function(**request.arguments)))

        setattr(self.server.mcp, f"tool_{tool}", answer)

    def forget_sessions(self):
        self.server.sessions.clear()

    def close(self):
        self.server.mcp.stopped.set()
        self.server.shutdown()
        self.server.server_close()


class StdioMock(Mock):
    """Started by the gateway. Only this class knows how it is launched, logs and is found."""

    def __init__(self, script, folder):
        self.log = folder / f"{script.name}.log"
        program = [sys.executable, "-IS", mock_server.__file__]
        command = [*program, json.dumps(asdict(script)), str(self.log)]
        super().__init__(script.name, command=command, needs=[{"write": f"file:{self.log}"}])

    @property
    def started(self):
        return self.log.exists()

    @property
    def bodies(self):
        return self.log.read_bytes().splitlines() if self.started else []

    @property
    def processes(self):
        """The ids of its live processes and their descendants, which all name the log file."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                program, *arguments = (process / "cmdline").read_bytes().split(b"\0")
            except OSError:
                continue
            if program.decode(errors="replace") == sys.executable and bytes(self.log) in arguments:
                found.append(int(process.name))
        return found
