"""The time to start a confined command, beside bubblewrap and nono."""

import subprocess
import time
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from harness import BenchError
from harness.machine import hardware, scratch_on_disk
from harness.options import add_common_options, between
from harness.programs import environment, installed_crate, output_of, release_build, system_program
from harness.report import markdown_table, progress

ROWS = {
    "bwrap": ("--unshare-all", "--ro-bind", "/", "/"),
    "sandbox": ("confine", "--time", "--"),
    "sandbox-process": ("confine", "--"),
    "nono": ("run", "--silent", "--allow", ".", "--block-net", "--"),
    "bailiwick": ("run", "--plan", "plan.yaml", "--yes", "--"),
}
BASELINES = {"sandbox": "bwrap", "sandbox-process": "bwrap", "bailiwick": "nono"}
WARM_UP = 10
PROJECT = {
    "bailiwick.yaml": "policy:\n  ceiling: any\n  never:\n    - read: file:./.env\n",
    "plan.yaml": "intent: Start and exit\ngrants:\n  - read: file:./**\n  - write: file:./**\n",
    ".env": "KEY=dummy\n",
    "notes.txt": "granted\n",
}


@dataclass
class Launcher:
    prefix: list[str | Path]
    project: Path
    env: dict[str, str]

    def check_confinement(self) -> None:
        outside = self.project.parent / "outside"
        script = 'touch "$0"; cat notes.txt'
        command = (*self.prefix, "sh", "-c", script, outside)
        if "granted" not in output_of(*command, cwd=self.project, env=self.env) or outside.exists():
            raise BenchError(f"{self.prefix[0]} did not confine the command as asked")

    def start_ms(self) -> float:
        if "--time" in self.prefix:
            return float(output_of(*self.prefix, "true", cwd=self.project, env=self.env))
        null = subprocess.DEVNULL
        began = time.perf_counter()
        # No timeout: waiting with one polls, which would round the figure up.
        status = subprocess.call(
            [*self.prefix, "true"],
            cwd=self.project,
            env=environment(self.env),
            stdin=null,
            stdout=null,
            stderr=null,
        )
        if status != 0:
            raise BenchError(f"{self.prefix[0]} exited with {status}")
        return (time.perf_counter() - began) * 1000


def add_options(parser: ArgumentParser) -> None:
    add_common_options(parser, ROWS)
    parser.add_argument(
        "--starts",
        type=between(10, 2_000),
        default=100,
        metavar="N",
        help="starts per row and round (default: %(default)s)",
    )


def run(options: Namespace) -> None:
    programs = {
        name: _program(name, options.binary) for name in ROWS if name in (options.only or ROWS)
    }
    with scratch_on_disk() as scratch:
        launchers = {name: _launcher(name, programs[name], scratch / name) for name in programs}
        for launcher in launchers.values():
            launcher.check_confinement()
        _round(launchers, WARM_UP)
        rounds = []
        for number in range(1, options.rounds + 1):
            progress(f"round {number}")
            rounds.append(_round(launchers, options.starts))

    print(markdown_table([_table_row(name, rounds) for name in launchers]))
    print(f"\nMedians of {options.rounds} rounds of {options.starts} starts.\n{hardware()}.")


def _program(row: str, bailiwick: Path | None) -> Path:
    if row == "bwrap":
        return system_program("bwrap", "bubblewrap")
    if row.startswith("sandbox"):
        return release_build("bailiwick-bench")
    if row == "nono":
        return installed_crate("nono-cli", "0.81.0", program="nono", locked=False)
    return bailiwick or release_build("bailiwick")


def _launcher(row: str, program: Path, folder: Path) -> Launcher:
    project, home = folder / "project", folder / "home"
    project.mkdir(parents=True)
    home.mkdir()
    for name, text in PROJECT.items():
        (project / name).write_text(text)
    env = {"HOME": str(home), "BAILIWICK_HOME": str(home / "state"), "NONO_NO_UPDATE_CHECK": "1"}
    return Launcher([program, *ROWS[row]], project, env)


def _round(launchers: dict[str, Launcher], starts: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in launchers}
    # Interleaved, so that a slow spell of the machine falls on every row.
    for _ in range(starts):
        for name, launcher in launchers.items():
            times[name].append(launcher.start_ms())
    return times


def _table_row(name: str, rounds: list[dict[str, list[float]]]) -> dict[str, str]:
    medians = [median(times[name]) for times in rounds]
    every = [start for times in rounds for start in times[name]]
    ratio = ""
    if (baseline := BASELINES.get(name, "")) in rounds[0]:
        theirs = median(median(times[baseline]) for times in rounds)
        ratio = f"{median(medians) / theirs:.2f} of {baseline}"
    return {
        "Launcher": name,
        "ms (range)": f"{median(medians):.2f} ({min(medians):.2f}-{max(medians):.2f})",
        "p90 ms": f"{quantiles(every, n=10)[-1]:.2f}",
        "Ratio": ratio,
    }
