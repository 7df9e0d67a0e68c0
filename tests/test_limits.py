"""Call counts and budgets are exact: in sequence, in a race, across gateways and restarts."""

import signal

import pytest

from harness import Agent, Gateway, at_once


@pytest.fixture
def start(project, desk):
    project.serve(desk)
    return project.start


def payment(amount, iban="GB29"):
    return {"payee": {"iban": iban}, "amount": amount}


def test_max_calls_counts_allowed_calls_over_all_of_a_grants_resources(start, desk):
    agent = start({"read": ["ticket:1", "ticket:2"], "max_calls": 2})

    agent.refused(desk, "get_ticket", id=3)
    agent.allowed(desk, "get_ticket", id=1)
    agent.allowed(desk, "get_ticket", id=2)

    assert "2" in agent.refused(desk, "get_ticket", id=1).text


def test_a_call_refused_for_one_effect_spends_nothing_on_another(start, desk):
    agent = start({"send": "mail:ops@acme.example", "max_calls": 1})

    agent.refused(desk, "send_email", to=["ops@acme.example"], cc=["eve@evil.example"])
    agent.allowed(desk, "send_email", to=["ops@acme.example"])
    agent.refused(desk, "send_email", to=["ops@acme.example"])


def test_each_run_has_its_own_count(start, desk):
    for agent in [start({"read": "ticket:1", "max_calls": 1}) for _ in range(2)]:
        agent.allowed(desk, "get_ticket", id=1)
        agent.refused(desk, "get_ticket", id=1)


def test_a_budget_adds_decimals_exactly(start, desk):
    agent = start({"pay": "account:*", "budget": {"amount": 0.3}})

    agent.allowed(desk, "pay", **payment(0.1))
    agent.refused(desk, "pay", **payment(0.21))
    agent.allowed(desk, "pay", **payment(0.2, "DE89"))
    agent.refused(desk, "pay", **payment(1e-20))


def test_an_amount_that_is_missing_negative_or_unreadable_fails_a_budget(start, desk):
    agent = start({"pay": "account:GB29", "budget": {"amount": 20}})

    agent.refused(desk, "pay", payee={"iban": "GB29"})
    for amount in (-1, None, "ten", "1_0", "NaN", [1], True, 1e300):
        agent.refused(desk, "pay", **payment(amount))
    agent.allowed(desk, "pay", **payment(20))


def test_a_call_with_an_unknown_outcome_is_not_refunded(project):
    mock = project.mock("m", tools=["drop", "echo"])
    project.serve(mock)
    agent = project.start({"call": "tool:m/*", "budget": {"amount": 10}})

    assert agent.call("m__drop", amount=6).failed

    agent.refused(mock, "echo", amount=5)
    agent.allowed(mock, "echo", amount=4)


def test_racing_calls_use_max_calls_exactly(start, desk):
    agent = start({"read": "ticket:*", "max_calls": 5})

    results = at_once(lambda n: agent.call("desk__get_ticket", id=n), range(24))

    assert (sum(r.ok for r in results), sum(r.denied for r in results)) == (5, 19)
    assert len(desk.calls) == 5


def test_racing_calls_through_two_gateways_spend_a_budget_exactly(project, start, desk):
    agent = start({"pay": "account:GB29", "budget": {"amount": 20}})
    second = Gateway(project, "127.0.0.1:0")
    routes = [agent, Agent(agent.run, second.url, agent.token)]

    results = at_once(lambda route: route.call("desk__pay", **payment(2.5)), routes * 12)

    assert (sum(r.ok for r in results), sum(r.denied for r in results)) == (8, 16)
    assert sum(arguments["amount"] for _, arguments in desk.calls) == 20


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stop", "crash"])
def test_what_was_spent_stays_spent_after_a_restart(project, start, desk, how):
    agent = start(
        {"pay": "account:GB29", "budget": {"amount": 20}}, {"read": "ticket:1", "max_calls": 2}
    )
    agent.allowed(desk, "pay", **payment(12))
    agent.allowed(desk, "get_ticket", id=1)

    project.gateway.stop(how)
    project.serve()

    agent.refused(desk, "pay", **payment(8.01))
    agent.allowed(desk, "pay", **payment(8))
    agent.allowed(desk, "get_ticket", id=1)
    agent.refused(desk, "get_ticket", id=1)
