"""What every scenario needs: programs, processes, the machine and the report."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PEERS = REPOSITORY / ".peers"


class BenchError(Exception):
    """The benchmark cannot run, or its figures would mean nothing."""
