"""Which calls a manifest covers: patterns, verbs, conditions, overlap and `never`."""

import pytest


@pytest.fixture
def start(project, desk):
    project.serve(desk)
    return project.start


def payment(**arguments):
    return {"payee": {"iban": "GB29"}} | arguments


def test_a_refusal_says_what_was_wrong_and_what_would_cover_it(start, desk):
    agent = start({"read": "ticket:1"})

    agent.allowed(desk, "get_ticket", id=1)
    refusal = agent.refused(desk, "get_ticket", id=2)

    assert "ticket:2" in refusal.text
    assert refusal.decision["control"]
    assert "ticket:2" in str(refusal.decision["needs"])


def test_no_verb_implies_another(project, start, desk):
    note = str(project.root / "note.md")
    agent = start({"read": "ticket:1"}, {"comment": "ticket:2"}, {"write": "file:./note.md"})

    agent.allowed(desk, "get_ticket", id=1)
    agent.refused(desk, "comment", id=1, body="hello")
    agent.allowed(desk, "comment", id=2, body="hello")
    agent.refused(desk, "get_ticket", id=2)
    agent.allowed(desk, "write_file", path=note, content="")
    agent.refused(desk, "read_file", path=note)


def test_one_star_stays_in_a_segment_and_two_cross_any_number(start, desk):
    agent = start({"read": ["ticket:eu/*", "ticket:us/**", "ticket:ap/vip-*"]})

    for ticket in ("eu/1", "eu/.hidden", "us", "us/1", "us/a/b", "ap/vip-1"):
        agent.allowed(desk, "get_ticket", id=ticket)
    for ticket in ("eu", "eu/a/b", "EU/1", "usa/1", "ap/1", "ap/vip-1/x", "us/../eu/a/b"):
        agent.refused(desk, "get_ticket", id=ticket)


def test_an_argument_is_a_literal_and_never_a_pattern(start, desk):
    agent = start({"read": "ticket:1"})

    for ticket in ("*", "**", "1*", "{id}", "", "1 ", "01"):
        agent.refused(desk, "get_ticket", id=ticket)
    agent.allowed(desk, "get_ticket", id="1")


def test_a_call_needs_every_one_of_its_effects(project, start, desk):
    agent = start({"send": "mail:ops@acme.example"}, {"read": "file:./reports/**"})
    report, payroll = ({"path": str(project.root / p)} for p in ("reports/q1.md", "payroll.csv"))

    agent.allowed(desk, "send_email", to=["ops@acme.example"], attachments=[report])
    agent.refused(desk, "send_email", to=["ops@acme.example"], attachments=[report, payroll])
    agent.refused(desk, "send_email", to=["eve@acme.example"], attachments=[report])


@pytest.mark.parametrize(
    ("argument", "condition", "passing", "failing"),
    [
        ("amount", {"max": 12}, [12, 11.99, 0], [12.01, 1e3, "13", "twelve", None, [1, 13], True]),
        ("amount", {"min": 5, "max": 6}, [5, 6], [4.99, 7, -5]),
        ("currency", {"equals": "GBP"}, ["GBP"], ["gbp", "GBP ", ["GBP", "USD"]]),
        ("currency", {"one_of": ["GBP", "EUR"]}, ["GBP", "EUR"], ["USD", "GBP,EUR", ""]),
        (
            "reference",
            {"matches": "INV-[0-9]+"},
            ["INV-7"],
            ["INV-", "xINV-7", "INV-7x", "INV-7\n"],
        ),
        ("reference", {"max_length": 3}, ["abc", ""], ["abcd", ["abcd"], {"a": "bcde"}]),
        ("reference", {"equals": 2**53 + 1}, [2**53 + 1], [2**53, 2**53 + 2]),
        ("amount", {"max": 2**53}, [2**53], [2**53 + 1]),
    ],
    ids=["max", "min", "equals", "one_of", "matches", "max_length", "long equals", "long max"],
)
def test_a_condition_bounds_an_argument(start, desk, argument, condition, passing, failing):
    agent = start({"pay": "account:GB29", "where": {argument: condition}})

    for value in passing:
        agent.allowed(desk, "pay", **payment(**{argument: value}))
    for value in failing:
        assert argument in agent.refused(desk, "pay", **payment(**{argument: value})).text


@pytest.mark.parametrize(
    "nothing",
    [{}, {"currency": None}, {"currency": []}, {"currency": {}}],
    ids=["absent", "null", "empty list", "empty object"],
)
def test_leaving_a_value_out_does_not_escape_its_condition(start, desk, nothing):
    agent = start({"pay": "account:GB29", "where": {"currency": {"equals": "GBP"}}})

    agent.refused(desk, "pay", **payment(amount=1, **nothing))
    agent.allowed(desk, "pay", **payment(amount=1, currency="GBP"))


@pytest.mark.parametrize("order", [1, -1], ids=["narrow first", "wide first"])
def test_the_narrowest_grant_governs_and_never_falls_through(start, desk, order):
    narrow = {"comment": "ticket:1", "where": {"visibility": {"equals": "team"}}, "max_calls": 1}
    agent = start(*[narrow, {"comment": "ticket:*"}][::order])

    agent.refused(desk, "comment", id=1, visibility="public")
    agent.allowed(desk, "comment", id=2, visibility="public")
    agent.allowed(desk, "comment", id=1, visibility="team")
    agent.refused(desk, "comment", id=1, visibility="team")
    agent.allowed(desk, "comment", id=2, visibility="team")


def test_a_narrow_grant_can_be_more_generous_than_a_wide_one(start, desk):
    agent = start(
        {"pay": "account:*", "where": {"amount": {"max": 5}}},
        {"pay": "account:GB29", "where": {"amount": {"max": 100}}},
    )

    agent.allowed(desk, "pay", payee={"iban": "GB29"}, amount=100)
    agent.refused(desk, "pay", payee={"iban": "DE89"}, amount=100)


def test_grants_that_overlap_with_neither_narrower_both_apply(start, desk):
    agent = start(
        {"comment": "ticket:eu/*", "where": {"visibility": {"equals": "team"}}},
        {"comment": "ticket:*/1", "where": {"body": {"max_length": 2}}},
    )

    agent.allowed(desk, "comment", id="eu/1", visibility="team", body="ok")
    agent.refused(desk, "comment", id="eu/1", visibility="team", body="too long")
    agent.refused(desk, "comment", id="eu/1", visibility="public", body="ok")
    agent.allowed(desk, "comment", id="eu/2", visibility="team", body="too long")


def test_never_is_cut_out_of_every_grant(project, desk):
    project.serve(desk, never=[{"read": ["file:**/.env", "ticket:hr/**"]}])
    agent = project.start({"read": ["file:./**", "file:./api/.env", "ticket:**", "ticket:hr/1"]})

    for path in (".env", "api/.env", "api/../.env"):
        agent.refused(desk, "read_file", path=f"{project.root}/{path}")
    agent.allowed(desk, "read_file", path=f"{project.root}/api/.env.example")
    agent.refused(desk, "get_ticket", id="hr/1")
    agent.allowed(desk, "get_ticket", id="it/1")


@pytest.mark.parametrize(
    "nothing",
    [
        [],
        [{"read": []}],
        [{"read": "ticket:1", "max_calls": 0}],
        [{"read": "ticket:1", "where": {"id": {"one_of": []}}}],
    ],
    ids=["no grants", "no resources", "no calls", "no values"],
)
def test_an_empty_list_or_a_zero_grants_nothing(project, start, desk, nothing):
    """Such a plan may be rejected outright; it must not be read as unlimited."""
    start({"read": "ticket:1"}).allowed(desk, "get_ticket", id=1)

    if agent := project.try_start(*nothing):
        agent.refused(desk, "get_ticket", id=1)
