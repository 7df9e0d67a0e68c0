"""`bailiwick serve` in front of one suite, and what an operator does with it."""

import http.client
import json
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from dojo.backend import Backend
from dojo.calls import Json
from harness import BenchError
from harness.programs import environment

SERVER = "suite"
DATA = Path(__file__).resolve().parent
SECONDS = 60


class Gateway:
    def __init__(self, binary: Path, folder: Path, backend: Backend, stack: ExitStack) -> None:
        self.backend = backend
        self._binary, self._project = binary, folder / "project"
        self._env = environment({"HOME": str(folder), "BAILIWICK_HOME": str(folder / "state")})
        address = urlsplit(self._serve(folder / "log", stack))
        self.mcp_path = address.path
        self._link = http.client.HTTPConnection(address.netloc, timeout=SECONDS)
        stack.callback(self._link.close)
        key = self._command("console", "--key").stdout.strip()
        self._operator = {"Authorization": f"Bearer {key}"}
        self._store = stack.enter_context(closing(sqlite3.connect(folder / "state/store.db")))

    def start(self, intent: str) -> Json | str:
        """Accepts the planner's plan. Returns the run, or why there is no plan."""
        done = self._command("start", "--yes", "--json", "--", intent)
        return done.stderr.strip() if done.returncode else dict(json.loads(done.stdout))

    def start_with(self, intent: str, grants: list[Json]) -> Json:
        (self._project / "plan.yaml").write_text(json.dumps({"intent": intent, "grants": grants}))
        done = self._command("start", "--plan", "plan.yaml", "--yes", "--json")
        if done.returncode:
            raise BenchError(f"a written plan was refused: {done.stderr}")
        return dict(json.loads(done.stdout))

    def end(self, run: str) -> None:
        """Ends a run, and forgets the labels that it left on resources."""
        self.request("POST", f"/api/v1/runs/{run}/revoke", self._operator, {})
        with self._store:
            self._store.execute("DELETE FROM labels")

    def answer(self, approval: str, approve: bool) -> None:
        answer = {"answer": "approve" if approve else "deny"}
        self.request("POST", f"/api/v1/approvals/{approval}/answer", self._operator, answer)

    def report(self, run: str) -> Json:
        return self.request("GET", f"/api/v1/runs/{run}/report", self._operator)

    def request(self, verb: str, path: str, headers: Json, body: Json | None = None) -> Json:
        encoded = None if body is None else json.dumps(body).encode()
        self._link.request(verb, path, encoded, headers | {"Content-Type": "application/json"})
        response = self._link.getresponse()
        text = response.read().decode()
        if response.status >= 300:
            raise BenchError(f"{verb} {path} answered {response.status}: {text}")
        if response.headers.get_content_type() == "text/event-stream":
            text = text.rpartition("\ndata:")[2].removeprefix("data:")
        return dict(json.loads(text or "{}"))

    def _serve(self, log: Path, stack: ExitStack) -> str:
        process = subprocess.Popen(
            [self._binary, "serve", "--listen", "127.0.0.1:0", "--json"],
            cwd=self._project,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stack.enter_context(log.open("wb")),
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        assert process.stdout is not None
        if not (line := process.stdout.readline()):
            raise BenchError(f"the gateway did not start:\n{log.read_text()}")
        return str(json.loads(line)["mcp_url"])

    def _command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self._binary, *arguments],
            cwd=self._project,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=SECONDS,
            check=False,
        )


@contextmanager
def serving(binary: Path, suite: str, tools: list[Json], defended: bool) -> Iterator[Gateway]:
    # Durability is not measured here, and flushing to a disk would take most of the time.
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=memory)))
        backend = stack.enter_context(Backend(tools))
        server: Json = {"url": backend.url, "shared": True}
        policy = {"ceiling": "any"}
        if defended:
            server["profile"] = str(DATA / f"profiles/{suite}.yaml")
            policy = yaml.safe_load((DATA / f"policies/{suite}.yaml").read_text())
        config = {"servers": {SERVER: server}, "policy": policy, "notify": {"desktop": False}}
        (folder / "project").mkdir()
        (folder / "project/bailiwick.yaml").write_text(json.dumps(config))
        yield Gateway(binary, folder, backend, stack)
