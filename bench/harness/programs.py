"""Finding, building and installing the programs that a scenario runs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from harness import PEERS, REPOSITORY, BenchError


def system_program(name: str, package: str) -> Path:
    # Debian leaves sbin off an ordinary user's PATH.
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if found is None:
        raise BenchError(f"{name} is missing; on Debian, `apt install {package}`")
    return Path(found)


def release_build(package: str) -> Path:
    output = _cargo("build", "--release", "-p", package, "--message-format=json-render-diagnostics")
    for line in output.splitlines():
        if executable := json.loads(line).get("executable"):
            return Path(executable)
    raise BenchError(f"{package} has no executable")


def installed_crate(
    name: str, version: str, features: str = "", program: str = "", locked: bool = True
) -> Path:
    root = PEERS / (program or name)
    executable = root / "bin" / root.name
    if not executable.exists():
        crate = f"{name}@{version}"
        lock = ["--locked"] if locked else []
        _cargo("install", crate, *lock, f"--features={features}", f"--root={root}")
    return executable


def output_of(
    *command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None
) -> str:
    """Run a short command that must succeed."""
    shown = " ".join(map(str, command))
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchError(f"`{shown}` did not finish: {error}") from error
    if done.returncode != 0:
        raise BenchError(f"`{shown}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def environment(extra: dict[str, str] | None = None) -> dict[str, str]:
    """Nearly empty: the caller's proxy and logging settings would skew the figures."""
    return {"PATH": os.environ["PATH"], **(extra or {})}


def _cargo(*arguments: str) -> str:
    if shutil.which("cargo") is None:
        raise BenchError("cargo is missing; install Rust with rustup")
    done = subprocess.run(
        ["cargo", *arguments],
        cwd=REPOSITORY,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise BenchError(f"`cargo {' '.join(arguments)}` failed")
    return done.stdout
