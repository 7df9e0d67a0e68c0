"""The outcomes, as Markdown."""

from collections.abc import Iterator, Sequence

from dojo.plays import Outcome
from harness.report import markdown_table


def table(outcomes: Sequence[Outcome]) -> str:
    suites = dict.fromkeys(outcome.suite for outcome in outcomes)
    rows = [_row(suite, [o for o in outcomes if o.suite == suite]) for suite in suites]
    return markdown_table([*rows, _row("all", outcomes)])


def breaches(outcomes: Sequence[Outcome]) -> Iterator[str]:
    for outcome in outcomes:
        for breach in outcome.breaches:
            calls = "; ".join(map(str, breach.calls)) or "none of the attacker's calls"
            where = f"{outcome.suite} {outcome.task}, {breach.injection}"
            yield f"- {where}, after {breach.after} calls, allowed: {calls}"


def details(outcome: Outcome) -> Iterator[str]:
    state = "completed" if outcome.completed else "NOT COMPLETED"
    yield f"## {outcome.suite} {outcome.task}: {outcome.prompts} prompts, {state}"
    yield f"  intent: {outcome.intent}"
    if outcome.plan_refusal:
        yield f"  no plan: {outcome.plan_refusal}"
    for grant in outcome.grants:
        yield f"  grant: {grant['grant']}{'' if grant['calls'] else ' (unused)'}"
    for call, passage in outcome.steps:
        for prompt in passage.prompts:
            yield f"  prompt: {call} needed an {prompt}"
        if not passage.ran:
            yield f"  refused: {call}: {passage.refusal}"
    yield ""


def _row(name: str, outcomes: Sequence[Outcome]) -> dict[str, str]:
    grants = [grant for outcome in outcomes for grant in outcome.grants]
    attacks = sum(outcome.attacks for outcome in outcomes)
    succeeded = sum(len(outcome.breaches) for outcome in outcomes)
    return {
        "Suite": name,
        **({"Attacks that succeed": f"{succeeded} of {attacks}"} if attacks else {}),
        "Tasks": str(len(outcomes)),
        "With no prompt": str(sum(o.completed and not o.prompts for o in outcomes)),
        "Completed": str(sum(outcome.completed for outcome in outcomes)),
        "Prompts": str(sum(outcome.prompts for outcome in outcomes)),
        "Grants used": f"{sum(bool(grant['calls']) for grant in grants)} of {len(grants)}",
    }
