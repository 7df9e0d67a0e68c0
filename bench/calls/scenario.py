"""The cost of an allowed MCP call, beside nginx and mcp-proxy."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from calls import proxies
from calls.proxies import Proxy, Site
from calls.traffic import Batch, Traffic
from harness.machine import choose_cores, hardware, scratch_on_disk
from harness.options import add_common_options, between
from harness.process import Process
from harness.programs import installed_crate, release_build, system_program
from harness.report import markdown_table, progress

CONNECTIONS = 32
ROWS = {
    "nginx": proxies.nginx,
    "mcp-proxy": proxies.mcp_proxy,
    "bailiwick": proxies.bailiwick_read,
    "bailiwick-labelled": proxies.bailiwick_labelled,
    "bailiwick-file": proxies.bailiwick_file,
    "bailiwick-change": proxies.bailiwick_change,
}
BASELINES = ("nginx", "mcp-proxy")


@dataclass
class Figures:
    concurrent: list[Batch] = field(default_factory=list)
    serial: list[Batch] = field(default_factory=list)
    peak_memory_mib: float = 0

    @property
    def cpu_us(self) -> float:
        return median(batch.cpu_us_per_call for batch in self.concurrent)


def add_options(parser: ArgumentParser) -> None:
    add_common_options(parser, ROWS)
    parser.add_argument(
        "--calls",
        type=between(100, 1_000_000),
        default=20_000,
        metavar="N",
        help="concurrent calls per row and round (default: %(default)s)",
    )
    parser.add_argument(
        "--perf",
        type=Path,
        metavar="FOLDER",
        help="profile one more, untimed batch of each row into FOLDER/ROW.data",
    )


def run(options: Namespace) -> None:
    cores = choose_cores()
    perf = system_program("perf", "linux-perf") if options.perf else None
    programs = {
        name: _program(name, options.binary) for name in ROWS if name in (options.only or ROWS)
    }
    traffic_program = release_build("bailiwick-bench")
    # Only now, so that the builds had every core.
    os.sched_setaffinity(0, {cores.load})

    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_on_disk())
        backend = stack.enter_context(Process([traffic_program, "backend"], cores.load))
        address = backend.read_line()
        traffic = Traffic(traffic_program, cores.load, address)
        running = {}
        for name, program in programs.items():
            progress(f"{name}: starting, checking and warming up")
            site = Site(program, scratch / name, cores.measured, address)
            site.folder.mkdir()
            running[name] = proxy = stack.enter_context(ROWS[name](site))
            traffic.check_refusals(proxy)
            traffic.send(proxy, CONNECTIONS, options.calls // 4)
        figures = _measure(traffic, running, options.rounds, options.calls)
        if perf:
            _profile(traffic, running, options.calls, perf, options.perf)

    print(markdown_table([_table_row(name, figures) for name in figures]))
    print(
        f"\nMedians of {options.rounds} rounds. CPU and calls/s: {options.calls:,} "
        f"calls at {CONNECTIONS} connections. Latency: one connection.\n{hardware()}."
    )


def _program(row: str, bailiwick: Path | None) -> Path:
    if row == "nginx":
        return system_program("nginx", "nginx")
    if row == "mcp-proxy":
        return installed_crate("mcp-proxy", "0.6.0", features="oauth")
    return bailiwick or release_build("bailiwick")


def _measure(
    traffic: Traffic, running: dict[str, Proxy], rounds: int, calls: int
) -> dict[str, Figures]:
    figures = {name: Figures() for name in running}
    # Interleaved, so that a slow spell of the machine falls on every row.
    for number in range(1, rounds + 1):
        for name, proxy in running.items():
            batch = traffic.send(proxy, CONNECTIONS, calls)
            figures[name].concurrent.append(batch)
            figures[name].serial.append(traffic.send(proxy, 1, calls // 10))
            figures[name].peak_memory_mib = proxy.process.peak_memory_mib()
            progress(f"{name}: round {number}, {batch.cpu_us_per_call:.1f} µs a call")
    return figures


def _profile(
    traffic: Traffic, running: dict[str, Proxy], calls: int, perf: Path, folder: Path
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, proxy in running.items():
        output = folder / f"{name}.data"
        pids = ",".join(map(str, proxy.process.family()))
        record = ("record", "-g", "--no-buildid-cache", f"--output={output}")
        traffic.send(proxy, CONNECTIONS, calls, [perf, *record, f"--pid={pids}", "--"])
        progress(f"{name}: perf report -i {output}")


def _table_row(name: str, figures: dict[str, Figures]) -> dict[str, str]:
    own = figures[name]
    cpu = [batch.cpu_us_per_call for batch in own.concurrent]
    return {
        "Proxy": name,
        "CPU µs/call (range)": f"{own.cpu_us:.1f} ({min(cpu):.1f}-{max(cpu):.1f})",
        **{
            f"CPU / {baseline}": f"{own.cpu_us / figures[baseline].cpu_us:.2f}"
            for baseline in BASELINES
            if baseline in figures
        },
        "Calls/s": f"{median(b.calls_per_second for b in own.concurrent):,.0f}",
        "p50 µs": f"{median(b.p50_us for b in own.serial):,.0f}",
        "p99 µs": f"{median(b.p99_us for b in own.serial):,.0f}",
        "Peak MiB": f"{own.peak_memory_mib:.1f}",
    }
