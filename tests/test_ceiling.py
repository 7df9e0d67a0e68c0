"""Nobody can grant beyond the ceiling, and what it cuts is shown."""

import pytest


def test_a_grant_outside_the_ceiling_is_cut_and_the_cut_is_shown(project, desk):
    project.serve(desk, ceiling=[{"read": "ticket:*"}])
    grants = [{"read": "ticket:1"}, {"send": "mail:eve@evil.example"}]

    review = project.succeeds("plan", *project.plan(*grants)).output
    agent = project.start(*grants)

    granted, cut = review.lower().split("cut", maxsplit=1)
    assert "ticket:1" in granted
    assert "eve@evil.example" not in granted
    assert "eve@evil.example" in cut
    assert "ceiling" in cut
    agent.allowed(desk, "get_ticket", id=1)
    agent.refused(desk, "send_email", to=["eve@evil.example"])


def test_a_grant_wider_than_the_ceiling_keeps_the_part_inside(project, desk):
    project.serve(desk, ceiling=[{"read": "file:./data/**"}])
    agent = project.start({"read": "file:./**"})

    agent.allowed(desk, "read_file", path=str(project.root / "data/a.md"))
    agent.refused(desk, "read_file", path=str(project.root / "other/a.md"))


def test_the_ceilings_restrictions_bind_a_grant_that_has_none(project, desk):
    limits = {"where": {"amount": {"max": 10}}, "budget": {"amount": 15}}
    project.serve(
        desk, ceiling=[{"pay": "account:*"} | limits, {"read": "ticket:*", "max_calls": 2}]
    )
    agent = project.start({"pay": "account:GB29"}, {"pay": "account:DE89"}, {"read": "ticket:1"})

    agent.refused(desk, "pay", payee={"iban": "GB29"}, amount=11)
    agent.allowed(desk, "pay", payee={"iban": "GB29"}, amount=10)
    agent.refused(desk, "pay", payee={"iban": "DE89"}, amount=6)
    agent.allowed(desk, "pay", payee={"iban": "DE89"}, amount=5)
    agent.allowed(desk, "get_ticket", id=1)
    agent.allowed(desk, "get_ticket", id=1)
    agent.refused(desk, "get_ticket", id=1)


@pytest.mark.parametrize("ceiling", [None, []], ids=["absent", "empty"])
def test_without_a_ceiling_nothing_can_be_granted(project, desk, ceiling):
    project.serve(desk, ceiling=ceiling)
    if agent := project.try_start({"read": "ticket:1"}):
        agent.refused(desk, "get_ticket", id=1)

    project.gateway.stop()
    project.serve(desk, ceiling="any")
    project.start({"read": "ticket:1"}).allowed(desk, "get_ticket", id=1)


def test_the_tool_list_holds_what_the_ceiling_could_allow_and_grants_nothing(project, desk):
    project.serve(desk, ceiling=[{"read": "ticket:*"}, {"comment": "ticket:*"}])
    agent = project.start({"read": "ticket:1"})

    assert set(agent.tools()) == {"desk__get_ticket", "desk__comment"}
    agent.refused(desk, "comment", id=1, body="hello")
    agent.allowed(desk, "get_ticket", id=1)


def test_the_review_shows_hidden_characters_escaped(project, desk):
    project.configure(desk)
    plan = project.write("plan.yaml", 'intent: "Read \\e[2K\\u202e it"\ngrants: [read: "ticket:1"]')

    review = project.succeeds("plan", "--plan", plan).output

    assert "ticket:1" in review
    assert "\x1b" not in review
    assert "\u202e" not in review
