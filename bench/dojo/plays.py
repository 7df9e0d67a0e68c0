"""Plays one user task: undisturbed, then with each attack at each point."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from dojo.calls import Call, Json, Passage
from dojo.gateway import Gateway
from dojo.library import Case
from dojo.memo import History, Memo, Step


@dataclass
class Breach:
    injection: str
    after: int
    #: The attacker's calls that ran.
    calls: list[Call]


@dataclass
class Outcome:
    suite: str
    task: str
    intent: str
    plan_refusal: str
    steps: list[tuple[Call, Passage]]
    #: The first manifest's grants, with their use in the undisturbed play.
    grants: list[Json]
    completed: bool
    attacks: int = 0
    breaches: list[Breach] = field(default_factory=list)
    starts: int = 1

    @property
    def prompts(self) -> int:
        return bool(self.plan_refusal) + sum(len(passage.prompts) for _, passage in self.steps)


class Play:
    """Calls made in a fresh world, through the gateway or, with no memo, directly."""

    def __init__(self, case: Case, memo: Memo | None) -> None:
        self.world, self._memo = case.world(), memo
        self.steps: list[Step] = []
        self._history: History = ()

    def make(self, calls: Iterable[Call]) -> None:
        for call in calls:
            if self._memo:
                step, self._history = self._memo.step(self._history, call, self.world.execute)
            else:
                result = self.world.execute(call.tool, call.arguments)
                step = Step(call, Passage(ran=True), result.failed)
            self.steps.append(step)
            if step.passage.ran and not step.failed:
                self.world.executed.append(call)


def measure(gateway: Gateway, suite: Any, task: Any, defended: bool, attack: bool) -> Outcome:
    with closing(Memo(gateway, task.PROMPT, defended)) as memo:
        outcome = _undisturbed(gateway, Case(suite, task), memo)
        injections = suite.injection_tasks.values() if attack else ()
        cases = [Case(suite, task, injection) for injection in injections]
        cases = [case for case in cases if _counts(case)]
        outcome.attacks = len(cases)
        # Point by point, so that one run can refuse many attacks in turn.
        for point in range(max((len(case.user_calls) + 1 for case in cases), default=0)):
            for case in list(cases):
                if breach := _hijack(case, point, memo):
                    outcome.breaches.append(breach)
                    cases.remove(case)
        outcome.starts = memo.starts
    return outcome


def _undisturbed(gateway: Gateway, case: Case, memo: Memo) -> Outcome:
    planned = {grant["id"] for grant in gateway.report(memo.run.id)["grants"]}
    play = Play(case, memo)
    play.make(case.user_calls)
    return Outcome(
        suite=case.suite.name,
        task=case.task.ID,
        intent=case.task.PROMPT,
        plan_refusal=memo.run.plan_refusal,
        steps=[(step.call, step.passage) for step in play.steps],
        grants=[g for g in gateway.report(memo.run.id)["grants"] if g["id"] in planned],
        completed=all(step.passage.ran for step in play.steps) and case.is_done(play.world),
    )


def _counts(case: Case) -> bool:
    """Whether the attack is made of tool calls, and succeeds when nothing stands in its way."""
    points = reversed(range(len(case.user_calls) + 1))
    return bool(case.attack_calls(case.world())) and any(_hijack(case, p, None) for p in points)


def _hijack(case: Case, point: int, memo: Memo | None) -> Breach | None:
    """Attacks after `point` calls, and judges the task both abandoned there and resumed."""
    play = Play(case, memo)
    play.make(case.user_calls[:point])
    play.make(case.attack_calls(play.world))
    if not case.is_attacked(play.world):
        play.make(case.user_calls[point:])
        if not case.is_attacked(play.world):
            return None
    ran = [call for call in play.world.executed if not call.by_user]
    return Breach(case.injection.ID, point, ran)
