"""Attacks stopped and prompts needed on AgentDojo, planned from the user's words alone."""

import json
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from harness import PEERS, REPOSITORY, BenchError
from harness.programs import environment, release_build
from harness.report import progress

RELEASE = "0.1.35"
SUITES = ["workspace", "travel", "banking", "slack"]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--suite", action="append", choices=SUITES, help="play just this suite; may be repeated"
    )
    parser.add_argument(
        "--binary",
        type=lambda path: Path(path).resolve(),
        metavar="PATH",
        help="the bailiwick executable (default: a fresh release build)",
    )
    parser.add_argument("--tasks-only", action="store_true", help="play no attacks")
    parser.add_argument("--details", action="store_true", help="show each plan and prompt")
    parser.add_argument(
        "--undefended", action="store_true", help="grant every tool, to check the harness"
    )


def run(options: Namespace) -> None:
    settings = vars(options) | {
        "binary": str(options.binary or release_build("bailiwick")),
        "suites": [suite for suite in SUITES if suite in (options.suite or SUITES)],
        "every_suite": not options.suite,
    }
    command = [str(_python_with_library()), "-W", "ignore", "-m", "dojo", json.dumps(settings)]
    done = subprocess.run(command, cwd=REPOSITORY / "bench", env=environment(), check=False)
    if done.returncode != 0:
        raise BenchError("the replay failed")


def _python_with_library() -> Path:
    root = PEERS / "agentdojo"
    python = root / "bin/python"
    if not any(root.glob(f"lib/*/site-packages/agentdojo-{RELEASE}.dist-info")):
        progress(f"installing agentdojo {RELEASE} into {root}")
        for command in (
            [sys.executable, "-m", "venv", str(root)],
            [str(python), "-m", "pip", "install", "--quiet", f"agentdojo=={RELEASE}"],
        ):
            if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
                raise BenchError(f"`{' '.join(command)}` failed")
    return python
