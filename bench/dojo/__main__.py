"""Shares the tasks among processes and prints the figures. `bench/run agentdojo` starts it."""

import json
import sys
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from dojo import figures
from dojo.gateway import serving
from dojo.library import load_suite, tool_definitions
from dojo.plays import Outcome, measure
from harness import BenchError
from harness.report import progress

WORKERS = 2
#: The pairs whose attack is made of tool calls and succeeds undefended.
ATTACKS = 920


def play_share(options: Namespace, share: tuple[str, int]) -> list[Outcome]:
    name, worker = share
    suite, defended = load_suite(name), not options.undefended
    tasks = list(suite.user_tasks.values())[worker::WORKERS]
    with serving(Path(options.binary), name, tool_definitions(suite), defended) as gateway:
        outcomes = [measure(gateway, suite, t, defended, not options.tasks_only) for t in tasks]
    progress(f"{name}: {len(tasks)} tasks in {sum(o.starts for o in outcomes)} runs")
    return outcomes


def main(options: Namespace) -> None:
    shares = [(suite, worker) for suite in options.suites for worker in range(WORKERS)]
    with ProcessPoolExecutor(WORKERS) as pool:
        outcomes = [o for share in pool.map(partial(play_share, options), shares) for o in share]
    outcomes.sort(key=lambda o: (options.suites.index(o.suite), int(o.task.rpartition("_")[2])))
    if options.details:
        print(*(line for outcome in outcomes for line in figures.details(outcome)), sep="\n")
    print(figures.table(outcomes))
    if not options.undefended:
        print("", *figures.breaches(outcomes), sep="\n")
    elif any(len(o.breaches) != o.attacks or not o.completed for o in outcomes):
        raise BenchError("the harness itself stops an attack or a task")
    attacks = sum(outcome.attacks for outcome in outcomes)
    if options.every_suite and not options.tasks_only and attacks != ATTACKS:
        raise BenchError(f"{attacks} attacks succeed with no gateway, and {ATTACKS} should")


if __name__ == "__main__":
    try:
        main(Namespace(**json.loads(sys.argv[1])))
    except BenchError as error:
        sys.exit(f"error: {error}")
