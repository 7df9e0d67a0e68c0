"""Work that a test starts, and then interferes with."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from .waiting import eventually


def in_background(function, *arguments, **keywords):
    """Starts the function in a thread and returns its future."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments, **keywords)
    pool.shutdown(wait=False)
    return future


def next_prompt(project):
    """Waits until something is pending, which must be one request alone, and returns it."""

    def pending():
        return [entry for entry in project.json("approvals") if entry["state"] == "pending"]

    eventually(pending, "a person is asked")
    (only,) = pending()
    return only


def recorded(project, kind):
    """The events of one kind, from every run's chain."""
    with closing(sqlite3.connect(project.state / "store.db")) as store:
        batches = store.execute("SELECT lines FROM batches ORDER BY position").fetchall()
    lines = [line for (batch,) in batches for line in batch.split("\n") if line]
    events = [json.loads(line.split(" ", 2)[2])["event"] for line in lines]
    return [event[kind] for event in events if kind in event]
