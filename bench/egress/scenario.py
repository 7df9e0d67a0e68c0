"""The cost of a proxied HTTPS request and of a GiB, beside nginx."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from dataclasses import dataclass, field
from statistics import median

from egress import proxies
from egress.proxies import Proxy
from harness.machine import choose_cores, hardware, scratch_on_disk
from harness.options import add_common_options, between
from harness.programs import release_build
from harness.report import markdown_table, progress

CONNECTIONS = 32
CONCURRENTLY = f"--parallel --parallel-immediate --parallel-max {CONNECTIONS}"
ROWS = ("nginx", "bailiwick")


@dataclass
class Figures:
    request_us: list[float] = field(default_factory=list)
    gib_seconds: list[float] = field(default_factory=list)
    mib_before: float = 0
    mib_after: float = 0


def add_options(parser: ArgumentParser) -> None:
    add_common_options(parser, ROWS)
    parser.add_argument(
        "--requests",
        type=between(100, 200_000),
        default=20_000,
        metavar="N",
        help="requests per row and round (default: %(default)s)",
    )


def run(options: Namespace) -> None:
    cores, rows = choose_cores(), options.only or ROWS
    program = (options.binary or release_build("bailiwick")) if "bailiwick" in rows else None
    os.sched_setaffinity(0, {cores.load})

    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_on_disk())
        site = stack.enter_context(proxies.origin(scratch, cores))
        running = {}
        if "nginx" in rows:
            running["nginx"] = stack.enter_context(proxies.nginx(site))
        if program:
            running["bailiwick"] = stack.enter_context(proxies.bailiwick(site, program))
        figures = _measure(running, options.rounds, options.requests)

    print(markdown_table([_table_row(name, figures) for name in figures]))
    print(
        f"\nMedians of {options.rounds} rounds: {options.requests:,} requests at {CONNECTIONS} "
        f"connections, and one download. TLS on both sides.\n{hardware()}."
    )


def _measure(running: dict[str, Proxy], rounds: int, requests: int) -> dict[str, Figures]:
    figures = {name: Figures() for name in running}
    # Memory comes first, while the peak is still that of one connection.
    for name, proxy in running.items():
        proxy.fetch("small", 1)
        figures[name].mib_before = proxy.process.peak_memory_mib(alone=True)
        proxy.fetch("large", 1)
        figures[name].mib_after = proxy.process.peak_memory_mib(alone=True)
    # Interleaved, so that a slow spell of the machine falls on every row.
    for number in range(1, rounds + 1):
        for name, proxy in running.items():
            each_us = _cpu_seconds(proxy, "small", requests, CONCURRENTLY) / requests * 1e6
            figures[name].request_us.append(each_us)
            figures[name].gib_seconds.append(_cpu_seconds(proxy, "large", 1))
            progress(f"{name}: round {number}, {each_us:.1f} µs a request")
    return figures


def _cpu_seconds(proxy: Proxy, path: str, count: int, options: str = "") -> float:
    before = proxy.process.own_cpu_seconds()
    proxy.fetch(path, count, options=options)
    return proxy.process.own_cpu_seconds() - before


def _table_row(name: str, figures: dict[str, Figures]) -> dict[str, str]:
    own, baseline = figures[name], figures.get("nginx")

    def shown(mine: list[float], theirs: list[float] | None) -> str:
        ratio = f" ({median(mine) / median(theirs):.2f})" if theirs else ""
        return f"{median(mine):.3g}{ratio}"

    return {
        "Proxy": name,
        "CPU µs/request (/ nginx)": shown(
            own.request_us, baseline.request_us if baseline else None
        ),
        "CPU s/GiB (/ nginx)": shown(own.gib_seconds, baseline.gib_seconds if baseline else None),
        "Peak MiB before a GiB": f"{own.mib_before:.1f}",
        "Peak MiB after": f"{own.mib_after:.1f}",
    }
