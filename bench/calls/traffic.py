"""Sending calls through a proxy, and checking what reaches the backend."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from calls.proxies import Call, Proxy
from harness import BenchError
from harness.process import Process
from harness.programs import output_of

# Longer than the load generator's own limit, so that it gets to say what went wrong.
BATCH_SECONDS = 150
# Work that a proxy puts off until after its reply is still its cost.
SETTLE_SECONDS = 0.1


@dataclass(frozen=True)
class Batch:
    cpu_us_per_call: float
    calls_per_second: float
    p50_us: float
    p99_us: float


class Traffic:
    def __init__(self, program: Path, core: int, backend: str) -> None:
        self._program = program
        self._core = core
        self._backend = backend
        self._next_number = 1

    def send(
        self,
        proxy: Proxy,
        connections: int,
        calls: int,
        wrapper: Sequence[str | Path] = (),
    ) -> Batch:
        command = [*wrapper, self._program, "load", *_target(proxy, proxy.allowed)]
        command += [f"--connections={connections}", f"--calls={calls}"]
        command += [f"--first={self._next_number}"]
        if proxy.allowed.cycle:
            command += [f"--cycle={proxy.allowed.cycle}"]
        self._next_number += calls

        with (
            self._backend_receiving(calls),
            Process(command, self._core, env=_credential(proxy)) as load,
        ):
            load.read_line()
            cpu_before = proxy.process.cpu_seconds()
            load.close_stdin()
            timings = json.loads(load.read_line(BATCH_SECONDS))
            time.sleep(SETTLE_SECONDS)
            cpu = proxy.process.cpu_seconds() - cpu_before
            load.wait(BATCH_SECONDS)
        return Batch(
            cpu_us_per_call=cpu / calls * 1e6,
            calls_per_second=calls / timings["seconds"],
            p50_us=timings["p50_us"],
            p99_us=timings["p99_us"],
        )

    def check_refusals(self, proxy: Proxy) -> None:
        """A proxy that has been configured to check nothing would look fast."""
        with self._backend_receiving(0):
            if proxy.token:
                _check_altered_token_is_refused(proxy.url, proxy.token)
            for call in proxy.refused:
                target = _target(proxy, call)
                output = output_of(self._program, "call", *target, env=_credential(proxy))
                reply = json.dumps(json.loads(output))
                if proxy.refusal_mark not in reply:
                    raise BenchError(f"{call} should be refused, but got {reply}")

    @contextmanager
    def _backend_receiving(self, expected: int) -> Iterator[None]:
        before = self._backend_calls()
        yield
        received = self._backend_calls() - before
        if received != expected:
            raise BenchError(f"the backend got {received} calls, not {expected}")

    def _backend_calls(self) -> int:
        with closing(HTTPConnection(self._backend, timeout=10)) as connection:
            connection.request("GET", "/calls")
            return int(connection.getresponse().read())


def _check_altered_token_is_refused(url: str, token: str) -> None:
    signed, _, signature = token.rpartition(".")
    altered = f"{signed}.{'B' if signature[0] == 'A' else 'A'}{signature[1:]}"
    headers = {
        "Authorization": f"Bearer {altered}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    endpoint = urlsplit(url)
    with closing(HTTPConnection(endpoint.netloc, timeout=10)) as connection:
        connection.request("POST", endpoint.path, ping, headers)
        status = connection.getresponse().status
    if status != HTTPStatus.UNAUTHORIZED:
        raise BenchError(f"{url} answered an altered token with HTTP {status}")


def _target(proxy: Proxy, call: Call) -> list[str]:
    arguments = json.dumps(call.arguments, separators=(",", ":"))
    return [f"--url={proxy.url}", f"--tool={call.tool}", f"--arguments={arguments}"]


def _credential(proxy: Proxy) -> dict[str, str]:
    return {"BENCH_TOKEN": proxy.token} if proxy.token else {}
