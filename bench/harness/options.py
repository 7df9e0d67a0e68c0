"""Command-line options that every scenario takes."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable
from pathlib import Path


def add_common_options(parser: ArgumentParser, rows: Iterable[str]) -> None:
    parser.add_argument(
        "--only",
        action="append",
        choices=list(rows),
        help="measure just this row; may be repeated",
    )
    parser.add_argument(
        "--rounds",
        type=between(1, 25),
        default=5,
        metavar="N",
        help="rounds to take the median of (default: %(default)s)",
    )
    parser.add_argument(
        "--binary",
        type=lambda path: Path(path).resolve(),
        metavar="PATH",
        help="the bailiwick executable (default: a fresh release build)",
    )


def between(least: int, most: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not least <= int(text) <= most:
            raise ArgumentTypeError(f"must be from {least} to {most}")
        return int(text)

    return count
