"""Asks the gateway about each call once for each history that can lead to it.

With these profiles a verdict depends on the intent, the earlier calls that ran or were put before
the person, and which of them failed. It does not depend on a result's text or on plain refusals.
"""

from dataclasses import dataclass, field

from dojo.calls import Call, Execute, Json, Passage, Result
from dojo.gateway import Gateway
from dojo.run import Run
from harness import BenchError


@dataclass(frozen=True)
class Step:
    call: Call
    passage: Passage
    failed: bool = False
    text: str = field(default="", compare=False)

    def replay(self, _tool: str, _arguments: Json) -> Result:
        return Result(self.text, self.failed)


History = tuple[Step, ...]


class Memo:
    """Serves the plays of one task, with one live run at a time."""

    def __init__(self, gateway: Gateway, intent: str, defended: bool) -> None:
        self._gateway, self._intent, self._defended = gateway, intent, defended
        self._known: dict[tuple[History, Call], Passage] = {}
        self._reached: History = ()
        self.run = Run(gateway, intent, defended)
        self.starts = 1

    def step(self, history: History, call: Call, execute: Execute) -> tuple[Step, History]:
        """Makes a call after `history`, and returns it with the history that follows."""
        result = Result("", failed=False)

        def keep(tool: str, arguments: Json) -> Result:
            nonlocal result
            result = execute(tool, arguments)
            return result

        passage = known = self._known.get((history, call))
        if passage is None:
            self._reach(history)
            passage = self._known[history, call] = self.run.attempt(call, keep)
        elif passage.ran:
            keep(call.tool, call.arguments)
        step = Step(call, passage, result.failed, result.text)
        after = (*history, step) if passage.ran or passage.prompts else history
        if known is None:
            self._reached = after
        return step, after

    def close(self) -> None:
        self._gateway.end(self.run.id)

    def _reach(self, history: History) -> None:
        if history[: len(self._reached)] != self._reached:
            self.close()
            self.run, self._reached = Run(self._gateway, self._intent, self._defended), ()
            self.starts += 1
        for step in history[len(self._reached) :]:
            again = self.run.attempt(step.call, step.replay)
            if (again.ran, again.prompts) != (step.passage.ran, step.passage.prompts):
                raise BenchError(f"{step.call} was decided in two ways: {step.passage}, {again}")
