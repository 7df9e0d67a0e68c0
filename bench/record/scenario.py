"""The time and memory of the commands that read a long record."""

import json
import subprocess
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import median

from calls import proxies
from calls.traffic import Traffic
from harness import BenchError
from harness.machine import choose_cores, hardware, scratch_on_disk
from harness.options import add_common_options, between
from harness.process import Process
from harness.programs import environment, output_of, release_build, system_program
from harness.report import markdown_table, progress

ROWS = {
    "report": "report",
    "verify": "audit verify",
    "export": "audit export",
    "export-ocsf": "audit export --format ocsf",
    "verify-export": "audit verify --export export.jsonl --key {key}",
}


def add_options(parser: ArgumentParser) -> None:
    add_common_options(parser, ROWS)
    parser.add_argument(
        "--calls",
        type=between(100, 2_000_000),
        default=500_000,
        metavar="N",
        help="calls of the one run; each leaves two records (default: %(default)s)",
    )


def run(options: Namespace) -> None:
    program = options.binary or release_build("bailiwick")
    with scratch_on_disk() as folder:
        env = {"HOME": str(folder), "BAILIWICK_HOME": str(folder / "state")}
        _make_calls(program, folder, options.calls)
        key = output_of(program, "audit", "key", cwd=folder, env=env).strip()
        found = output_of(program, "audit", "verify", "--json", cwd=folder, env=env)
        records = json.loads(found)["records"]
        _time([program, "audit", "export"], folder, env, "export.jsonl")
        table = []
        for name in options.only or ROWS:
            command = [program, *ROWS[name].format(key=key).split()]
            tries = [_time(command, folder, env, "output") for _ in range(options.rounds)]
            seconds = median(seconds for seconds, _ in tries)
            table.append(
                {
                    "Command": name,
                    "Seconds": f"{seconds:.2f}",
                    "Slowest": f"{max(seconds for seconds, _ in tries):.2f}",
                    "Records/s": f"{records / seconds:,.0f}",
                    "Peak MiB": f"{max(peak for _, peak in tries):.1f}",
                }
            )
    print(markdown_table(table))
    print(f"\nMedians of {options.rounds} rounds over {records:,} records.\n{hardware()}.")


def _make_calls(program: Path, folder: Path, calls: int) -> None:
    progress(f"making {calls:,} calls")
    cores, load = choose_cores(), release_build("bailiwick-bench")
    with Process([load, "backend"], cores.load) as backend:
        address = backend.read_line()
        site = proxies.Site(program, folder, cores.measured, address)
        with proxies.bailiwick_read(site) as proxy:
            Traffic(load, cores.load, address).send(proxy, 32, calls)


def _time(
    command: list[str | Path], folder: Path, env: dict[str, str], output: str
) -> tuple[float, float]:
    """Wall seconds and peak MiB. A direct child would count this interpreter's memory."""
    timed = [system_program("time", "time"), "--format=%M", *command]
    with (folder / output).open("wb") as out:
        start = time.perf_counter()
        done = subprocess.run(
            timed, cwd=folder, env=environment(env), stdout=out, stderr=subprocess.PIPE, check=False
        )
        seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise BenchError(f"{command} failed: {done.stderr.decode(errors='replace')}")
    return seconds, int(done.stderr.split()[-1]) / 1024
