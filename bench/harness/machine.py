"""The cores and disk that a scenario runs on."""

import os
import platform
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness import PEERS, BenchError
from harness.programs import output_of


class Cores(NamedTuple):
    measured: int
    load: int


def choose_cores() -> Cores:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise BenchError("two cores are needed: one measured, one for the load")
    # Hyperthreads of one core would slow each other.
    apart = [core for core in cores if _siblings(core) != _siblings(cores[0])]
    return Cores(measured=(apart or cores)[-1], load=cores[0])


@contextmanager
def scratch_on_disk() -> Iterator[Path]:
    """Not in the system's temporary folder, where a flush may cost nothing."""
    PEERS.mkdir(exist_ok=True)
    if _filesystem(PEERS) in ("tmpfs", "ramfs"):
        raise BenchError(f"{PEERS} is in memory; run from a checkout on a disk")
    with tempfile.TemporaryDirectory(prefix="bench-", dir=PEERS) as folder:
        yield Path(folder).resolve()


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, "
        f"{memory:.0f} GiB, Linux {platform.release()}, {_filesystem(PEERS)}"
    )


def _siblings(core: int) -> str:
    topology = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
    return topology.read_text() if topology.exists() else str(core)


def _filesystem(path: Path) -> str:
    return output_of("df", "--output=fstype", path).split()[-1]
