"""Waiting and racing. The deadline only turns a hang into a failure; no test depends on speed."""

import time
from concurrent.futures import ThreadPoolExecutor

DEADLINE = 30


def eventually(condition, what, deadline=DEADLINE):
    give_up = time.monotonic() + deadline
    while not condition():
        assert time.monotonic() < give_up, f"gave up waiting until {what}"
        time.sleep(0.02)


def at_once(function, inputs):
    """Calls the function on every input, each in its own thread, and returns results in order."""
    inputs = list(inputs)
    with ThreadPoolExecutor(len(inputs)) as pool:
        return list(pool.map(function, inputs))
