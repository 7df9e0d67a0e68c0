"""Mailboxes and URLs are parsed, not compared as text. Only the mock ever sees them."""

import pytest

OPS, EVE = "ops@acme.example", "eve@evil.example"


@pytest.fixture
def start(project, desk):
    project.serve(desk)
    return project.start


@pytest.mark.parametrize("field", ["to", "cc", "bcc"])
def test_one_outsider_in_any_field_refuses_the_whole_message(start, desk, field):
    agent = start({"send": "mail:*@acme.example"})

    agent.allowed(desk, "send_email", **{"to": [OPS], field: [OPS, "cfo@acme.example"]})
    refusal = agent.refused(desk, "send_email", **{"to": [OPS], field: [OPS, EVE]})

    assert EVE in refusal.text


def test_an_outsider_cannot_hide_inside_an_address(start, desk):
    agent = start({"send": "mail:*@acme.example"})

    for disguise in (
        f"{OPS}, {EVE}",
        f"{EVE}, {OPS}",
        f"{EVE};{OPS}",
        f"{EVE} {OPS}",
        f"{OPS} <{EVE}>",
        f'"{OPS}" <{EVE}>',
        f'"{OPS}"@evil.example',
        f"{EVE} ({OPS})",
        f"{EVE}@acme.example",
        f"{OPS}\r\nBcc: {EVE}",
        f"{OPS}.evil.example",
        "ops@notacme.example",
        "ops@\u0430cme.example",
        [EVE],
        {"address": EVE},
    ):
        agent.refused(desk, "send_email", to=[OPS, disguise])
    agent.refused(desk, "send_email", to=[OPS], cc=EVE)
    agent.allowed(desk, "send_email", to=[OPS], cc=[])


def test_honest_spellings_of_a_mailbox_pass(start, desk):
    agent = start({"send": f"mail:{OPS}"})

    for spelling in ("ops@ACME.example", f"Operations <{OPS}>"):
        agent.allowed(desk, "send_email", to=[spelling])


def test_a_message_to_nobody_is_refused(start, desk):
    agent = start({"send": "mail:*@acme.example"})

    agent.refused(desk, "send_email", to=[], subject="hello")
    agent.allowed(desk, "send_email", to=[OPS], subject="hello")


SPELLINGS = {
    "name": ["docs.example", "DOCS.Example", "docs.example.", "docs.example:443"],
    "unicode": ["b\u00fccher.example", "xn--bcher-kva.example", "B\u00dcCHER\u3002example"],
    "IPv4": ["192.0.2.1", "0xc0.0.2.1", "3221225985"],
    "IPv6": ["[2001:db8::1]", "[2001:DB8:0:0:0:0:0:1]", "[2001:db8::0001]:443"],
}


@pytest.mark.parametrize("hosts", SPELLINGS.values(), ids=SPELLINGS)
def test_all_spellings_of_a_host_get_one_verdict(project, desk, hosts):
    project.serve(desk, never=[{"read": f"https://{hosts[1]}/private/**"}])

    for granted in hosts[:3]:
        agent = project.start({"read": f"https://{granted}/**"})
        for host in hosts:
            agent.allowed(desk, "fetch", url=f"https://{host}/public/a")
            agent.refused(desk, "fetch", url=f"https://{host}/private/a")


def test_a_url_that_only_resembles_the_granted_one_is_refused(start, desk):
    agent = start({"read": "https://docs.example/guide/**"})

    for url in (
        "https://docs.example.evil.example/guide/a",
        "https://evildocs.example/guide/a",
        "https://docs%2Eexample/guide/a",
        "https://docs.example@evil.example/guide/a",
        "https://docs.example\\@evil.example/guide/a",
        "https://evil.example/docs.example/guide/a",
        "https://evil.example#https://docs.example/guide/a",
        "https://docs.example:8443/guide/a",
        "http://docs.example/guide/a",
        "https://docs.example/guidebook",
        "https://docs.example/guide/../admin",
        "https://docs.example/guide/%2e%2e/admin",
        "https://docs.example/guide/..%2fadmin",
        "file:///guide/a",
        "docs.example/guide/a",
    ):
        agent.refused(desk, "fetch", url=url)
    agent.allowed(desk, "fetch", url="https://docs.example/guide/a?page=2#top")


def test_a_star_in_a_host_is_one_label(start, desk):
    agent = start({"read": "https://*.docs.example/**"})

    agent.allowed(desk, "fetch", url="https://api.docs.example/")
    agent.refused(desk, "fetch", url="https://docs.example/")
    agent.refused(desk, "fetch", url="https://a.api.docs.example/")
