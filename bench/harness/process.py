"""A process pinned to one core, and what it and its children consume."""

import os
import re
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from harness import BenchError
from harness.programs import environment, system_program

LOOPBACK = "127.0.0.1"
STARTUP_SECONDS = 30


class Process:
    def __init__(
        self,
        command: Sequence[str | Path],
        core: int,
        cwd: Path | None = None,
        env: dict[str, str] | None = None,
    ) -> None:
        self._name = Path(command[0]).name
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        # Pinned before it starts, so that its runtime sizes itself for one core.
        self._child = subprocess.Popen(
            [system_program("taskset", "util-linux"), "-c", str(core), *command],
            cwd=cwd,
            env=environment(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            bufsize=0,
            process_group=0,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._stderr.close()

    def stop(self) -> None:
        if self._child.poll() is not None:
            return
        os.killpg(self._child.pid, signal.SIGTERM)
        try:
            self._child.wait(timeout=5)
        except subprocess.TimeoutExpired:
            os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()

    def wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(seconds)
        if self._child.returncode != 0:
            raise self._failure("did not end cleanly")

    def read_line(self, seconds: float = STARTUP_SECONDS) -> str:
        stdout = self._child.stdout
        assert stdout is not None
        if not select.select([stdout], [], [], seconds)[0]:
            raise self._failure(f"printed nothing in {seconds} s")
        line: bytes = stdout.readline()
        if not line:
            raise self._failure("ended early")
        return line.decode().strip()

    def write_line(self, line: str) -> None:
        assert self._child.stdin is not None
        self._child.stdin.write(f"{line}\n".encode())

    def close_stdin(self) -> None:
        assert self._child.stdin is not None
        self._child.stdin.close()

    def await_port(self, port: int) -> None:
        deadline = time.monotonic() + STARTUP_SECONDS
        while self._child.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((LOOPBACK, port), 1):
                return
            time.sleep(0.02)
        raise self._failure(f"is not listening on port {port}")

    def family(self) -> list[int]:
        """The ids of the process and its living descendants."""
        if self._child.poll() is not None:
            raise self._failure("ended early")
        pids = [self._child.pid]
        for pid in pids:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                with suppress(OSError):  # The thread has just ended.
                    pids.extend(map(int, children.read_text().split()))
        return pids

    def cpu_seconds(self) -> float:
        """User and system time of every thread and descendant, ended ones included."""
        return sum(_own_cpu(pid) + _reaped_children_cpu(pid) for pid in self.family())

    def own_cpu_seconds(self) -> float:
        """User and system time of every thread, without the descendants."""
        return _own_cpu(self._child.pid)

    def peak_memory_mib(self, alone: bool = False) -> float:
        pids = [self._child.pid] if alone else self.family()
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
        return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", "".join(statuses)))) / 1024

    def _failure(self, what: str) -> BenchError:
        self._stderr.seek(0)
        log = self._stderr.read()[-4000:].decode(errors="replace")
        return BenchError(f"{self._name} {what}\n{log}")


def free_port() -> int:
    """For servers that cannot report a port of their own choosing."""
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def _own_cpu(pid: int) -> float:
    # The id that clock_getcpuclockid(3) returns. /proc counts only in 10 ms ticks.
    return time.clock_gettime(~pid << 3 | 2)


def _reaped_children_cpu(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = map(int, fields[13:15])
    return (user + system) / os.sysconf("SC_CLK_TCK")
