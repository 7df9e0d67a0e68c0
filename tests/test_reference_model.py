"""Seeded sequences of reads, writes, payments, delegations and restarts, against a small model."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from harness import Agent

PROFILE = {
    "kinds": {"note": {"private": True}},
    "tools": {
        "fetch": {"effects": [{"read": "page:{id}"}]},
        "ledger": {"effects": [{"read": "ledger:{id}"}], "result": "trusted"},
        "recall": {"effects": [{"read": "note:{id}"}], "result": "trusted"},
        "search": {"effects": [{"read": "note:**"}], "result": "trusted"},
        "remember": {"effects": [{"write": "note:{id}"}], "result": "trusted"},
        "pay": {"effects": [{"pay": "account:{id}"}], "inert": ["amount"], "result": "trusted"},
    },
}
NOTES = ["a", "b", "c", "d"]
BUDGET = 12
STEPS = 150


@dataclass
class Run:
    """What the model expects of one run."""

    agent: Agent
    notes: set
    budget: int
    label: set = field(default_factory=set)
    parent: "Run | None" = None
    spent: int = 0

    def chain(self):
        return [self, *(self.parent.chain() if self.parent else [])]


def grants(notes, budget):
    named = [f"note:{note}" for note in sorted(notes)]
    return [
        {"read": ["page:*", "ledger:*", *(["note:**"] if notes == set(NOTES) else named)]},
        {"write": named},
        {"pay": "account:shop", "budget": {"amount": budget}},
    ]


class World:
    def __init__(self, project, seed):
        project.write("m.yaml", PROFILE)
        self.mock = project.mock(
            "m", tools=list(PROFILE["tools"]), settings={"profile": "./m.yaml"}
        )
        finance = {"resources": ["ledger:*"], "may_reach": ["account:shop"]}
        configuration = {
            "servers": {"m": self.mock.settings},
            "policy": {"ceiling": "any"},
            "labels": {"confidential": {"finance": finance}},
        }
        project.write("bailiwick.yaml", configuration)
        project.serve()
        self.project, self.random = project, random.Random(seed)
        self.runs, self.labels, self.seen = [], {note: set() for note in NOTES}, Counter()
        self.begin(None)

    def expect(self, run, allowed, tool, **arguments):
        before = len(self.mock.calls)
        run.agent.call(f"m__{tool}", **arguments)
        assert len(self.mock.calls) - before == allowed, (tool, arguments, run)
        self.seen[allowed] += 1
        return allowed

    def begin(self, _):
        agent = self.project.start(*grants(set(NOTES), BUDGET))
        self.runs = [*self.runs[-3:], Run(agent, set(NOTES), BUDGET)]

    def delegate(self, run):
        notes = set(self.random.sample(NOTES, 2))
        left = min(above.budget - above.spent for above in run.chain())
        result = run.agent.call("bailiwick__delegate", grants=grants(notes, left))
        if not notes <= run.notes:
            assert result.denied
        elif len(run.chain()) < 3:
            made = json.loads(result.text)
            agent = Agent(run=made["run"], mcp_url=made["mcp_url"], token=made["token"])
            self.runs.append(Run(agent, notes, left, run.label, run))
            self.seen["children"] += 1

    def read_outside(self, run):
        tool, gain = self.random.choice([("fetch", "untrusted"), ("ledger", "finance")])
        self.expect(run, True, tool, id="x")
        run.label.add(gain)

    def recall(self, run):
        note = self.random.choice(NOTES)
        if self.expect(run, note in run.notes, "recall", id=note):
            run.label |= self.labels[note]

    def search(self, run):
        if self.expect(run, run.notes == set(NOTES), "search"):
            run.label.update(*self.labels.values())

    def remember(self, run):
        note = self.random.choice(NOTES)
        if self.expect(run, note in run.notes, "remember", id=note):
            self.labels[note] |= run.label

    def pay(self, run):
        amount = self.random.randint(1, 6)
        fits = all(above.spent + amount <= above.budget for above in run.chain())
        if self.expect(run, fits, "pay", id="shop", amount=amount):
            for above in run.chain():
                above.spent += amount

    def restart(self, _):
        self.project.gateway.stop()
        self.project.serve()

    def step(self):
        weights = {
            self.begin: 6,
            self.delegate: 10,
            self.read_outside: 4,
            self.recall: 20,
            self.search: 4,
            self.remember: 20,
            self.pay: 30,
            self.restart: 2,
        }
        [act] = self.random.choices(list(weights), list(weights.values()))
        act(self.random.choice(self.runs))
        run = self.random.choice(self.runs)
        scope = json.loads(run.agent.call("bailiwick__scope").text)
        assert set(scope["confidential"] + ["untrusted"] * scope["untrusted"]) == run.label


@pytest.mark.parametrize("seed", range(4))
def test_the_gateway_agrees_with_the_model(project, seed):
    world = World(project, seed)

    for _ in range(STEPS):
        world.step()

    assert min(world.seen[True], world.seen[False], world.seen["children"]) > 1
    project.succeeds("audit", "verify")
