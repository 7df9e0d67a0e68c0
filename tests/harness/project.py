"""A user's project folder, with its own home and state folder, and the commands run in it."""

import contextlib
import itertools
import json
import os
import pty
import select
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from .agent import Agent
from .backends import HttpMock, StdioMock
from .mock_server import MODERN, Script
from .waiting import DEADLINE

REPOSITORY = Path(__file__).resolve().parents[2]
DATA = REPOSITORY / "tests/data"
PEERS = REPOSITORY / ".peers"
TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
BINARY = Path(os.environ.get("BAILIWICK_BINARY", TARGET / "debug/bailiwick")).resolve()
NOBODY = 65534


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


class Gateway:
    """A running `bailiwick serve`."""

    def __init__(self, project, address):
        with project.log.open("ab") as log:
            self.process = subprocess.Popen(
                [BINARY, "serve", "--listen", address, "--json"],
                cwd=project.root,
                env=project.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        project.cleanup.callback(self.stop)
        ready, _, _ = select.select([self.process.stdout], [], [], DEADLINE)
        line = self.process.stdout.readline() if ready else b""
        assert line, f"the gateway did not start:\n{project.log.read_text()}"
        self.url = json.loads(line)["mcp_url"]
        self.address = urlsplit(self.url).netloc

    def stop(self, how=signal.SIGTERM):
        """Signals the gateway and returns its exit status."""
        with self.process:
            self.process.send_signal(how)
            try:
                return self.process.wait(DEADLINE)
            finally:
                self.process.kill()


class Project:
    """Everything lives under one temporary folder and ends with `close`."""

    def __init__(self, folder):
        self.root, self.home = folder / "project", folder / "home"
        self.state, self.scratch = folder / "state", folder / "scratch"
        for made in (self.root, self.home, self.scratch):
            made.mkdir(parents=True)
        self.log = self.scratch / "gateway.log"
        peers = [PEERS / "venv/bin", PEERS / "node/node_modules/.bin"]
        self.env = {
            "PATH": os.pathsep.join([*map(str, peers), os.environ["PATH"]]),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "BAILIWICK_HOME": str(self.state),
        }
        self.folder, self.binary, self.account = folder, BINARY, {}
        self.cleanup = contextlib.ExitStack()
        self.gateway = None
        self.numbers = itertools.count()

    def drop_privileges(self):
        """Makes `attempt` and all built on it run as a user with only the system's programs."""
        self.env["PATH"] = "/usr/bin:/bin"
        if os.geteuid() == 0:
            self.binary = shutil.copy(BINARY, self.scratch)
            self.account = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def close(self):
        self.cleanup.close()
        if self.log.exists():
            log = self.log.read_text(errors="replace")
            print(log[-8000:])
            assert "panicked" not in log

    # Files

    def write(self, path, content):
        """Writes text as it is, and anything else as JSON, which is also YAML."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str):
            content = json.dumps(content, indent=2, ensure_ascii=False)
        file.write_text(content)
        return file

    def read(self, path):
        return (self.root / path).read_text()

    @staticmethod
    def is_own_lock(path):
        return path.is_file() and path.read_bytes().startswith(b'{\n  "version": 1,\n  "pinned"')

    def snapshot(self):
        """Every path in the project, with the content of those that are files."""
        return {
            str(path.relative_to(self.root)): path.read_bytes() if path.is_file() else None
            for path in self.root.rglob("*")
            # A first use writes the lock. Anything else that is put there still shows.
            if not (path == self.root / "bailiwick.lock" and self.is_own_lock(path))
        }

    def configure(self, *backends, ceiling="any", **policy):
        servers = {backend.name: backend.settings for backend in backends}
        if ceiling is not None:
            policy["ceiling"] = ceiling
        self.write("bailiwick.yaml", {"servers": servers, "policy": policy})

    def plan(self, *grants, **fields):
        """Writes a plan file and returns the arguments that name it."""
        plan = {"intent": "A test", "grants": grants} | fields
        return "--plan", self.write(self.scratch / f"plan-{next(self.numbers)}.yaml", plan)

    # Servers

    def mock(self, name, transport="http", settings=None, **script):
        """Makes a mock server. `settings` go into its configuration entry, the rest its script."""
        if transport == "stdio":
            mock = StdioMock(Script(name, **script), self.scratch)
        else:
            mock = HttpMock(Script(name, **script))
            self.cleanup.callback(mock.close)
        mock.settings |= settings or {}
        return mock

    def serve(self, *backends, **policy):
        """Starts the gateway, on a new configuration if any servers are given."""
        if backends:
            self.configure(*backends, **policy)
        self.gateway = Gateway(self, self.gateway.address if self.gateway else "127.0.0.1:0")
        return self.gateway

    def start(self, *grants, era=MODERN, **fields):
        """Approves a run with these grants and returns an agent that holds its token."""
        return self.start_task(*self.plan(*grants, **fields), "--yes", era=era)

    def start_task(self, *arguments, era=MODERN):
        return Agent(**self.json("start", *arguments), era=era)

    def try_start(self, *grants):
        """Like `start`, for a plan that may as well be rejected. Returns None if it is."""
        return self.try_start_task(*self.plan(*grants), "--yes")

    def try_start_task(self, *arguments):
        outcome = self.attempt("start", *arguments, "--json")
        return Agent(**json.loads(outcome.stdout)) if outcome.status == 0 else None

    # Commands

    def attempt(self, *arguments, cwd=None):
        """Runs a command with no terminal."""
        if self.account:
            subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", self.folder], check=True)
        done = subprocess.run(
            [self.binary, *arguments],
            cwd=cwd or self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=DEADLINE,
            start_new_session=True,
            **self.account,
        )
        assert "panicked" not in done.stderr, done.stderr
        return Outcome(done.returncode, done.stdout, done.stderr)

    def succeeds(self, *arguments, cwd=None):
        outcome = self.attempt(*arguments, cwd=cwd)
        assert outcome.status == 0, outcome.output
        return outcome

    def fails(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.status != 0, outcome.output
        return outcome

    def shell(self, script, *grants, **fields):
        """Runs a shell script as a confined agent that holds these grants."""
        return self.attempt(
            "run", *self.plan(*grants, **fields), "--yes", "--", "sh", "-ec", script
        )

    def json(self, *arguments):
        return json.loads(self.succeeds(*arguments, "--json").stdout)

    def waiting(self):
        """The ids of the requests that need a person."""
        return [entry["id"] for entry in self.json("approvals")]

    def approval(self, wanted):
        [entry] = [entry for entry in self.json("approvals", "--all") if entry["id"] == wanted]
        return entry

    def on_terminal(self, *arguments, answer):
        """Runs a command with a terminal for stdin and stderr, and answers each question."""
        keyboard, terminal = pty.openpty()
        self.cleanup.callback(os.close, keyboard)
        stdout = self.scratch / f"stdout-{next(self.numbers)}"
        with stdout.open("wb") as sink:
            process = subprocess.Popen(
                ["setsid", "--ctty", "--wait", BINARY, *arguments],
                cwd=self.root,
                env=self.env | {"TERM": "dumb"},
                stdin=terminal,
                stdout=sink,
                stderr=terminal,
            )
        os.close(terminal)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)

        screen, answered = b"", 0
        # Reading fails once the last process has closed the terminal.
        with contextlib.suppress(OSError):
            while True:
                assert select.select([keyboard], [], [], DEADLINE)[0], screen.decode()
                screen += os.read(keyboard, 4096)
                if screen.count(b"[y/N]") > answered:
                    os.write(keyboard, f"{answer}\n".encode())
                    answered += 1
        return Outcome(process.wait(DEADLINE), stdout.read_text(), screen.decode())
