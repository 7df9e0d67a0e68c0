"""Figures go to stdout as Markdown, and progress to stderr."""

import sys
from collections.abc import Sequence


def progress(message: str) -> None:
    print(message, file=sys.stderr)


def markdown_table(rows: Sequence[dict[str, str]]) -> str:
    """The first column names the row; the others are figures."""
    headings = list(rows[0])
    alignment = ["---"] + ["--:"] * (len(headings) - 1)
    lines = [headings, alignment, *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
