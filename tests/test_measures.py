"""The three measures match what a scripted history should give, and `tighten` only narrows."""

import contextlib
import json
import sqlite3
import subprocess
import urllib.request

import pytest

TRIAGE = """\
# Owned by support.
intent: Triage ticket {id}
params: { id: integer }
grants:
  - read: ticket:*  # to begin with
  # The handbook.
  - read: file:./docs/**
  - send: mail:boss@example.com
    max_calls: 1
"""


@pytest.fixture(autouse=True)
def _served(project, desk):
    project.write("workflows/triage.yaml", TRIAGE)
    for name in ("a.md", "b.md", "old/c.md"):
        project.write(f"docs/{name}", "text")
    project.serve(desk)


def start(project, ticket, workflow="triage"):
    return project.start_task("--workflow", workflow, "--set", f"id={ticket}", "--yes")


def read(project, desk, agent, name):
    agent.allowed(desk, "read_file", path=str(project.root / "docs" / name))


def widen(project, agent, grant):
    project.succeeds("approve", agent.request_access(grant).pending)


def measured(project):
    [workflow] = project.json("report", "--workflow", "triage", "--since", "1d")["workflows"]
    return workflow


def test_the_measures_match_a_scripted_history(project, desk):
    # Each run: the tickets and files that it reads, its refused comments, and its expansions.
    script = [
        ([1], ["a.md"], 0, 0),
        ([1, 2, 2], [], 2, 0),
        ([], ["a.md", "b.md", "a.md"], 1, 1),
        ([4], ["old/c.md"], 0, 2),
        ([5], [], 0, 0),
    ]
    expected = []
    for number, (tickets, files, refusals, expansions) in enumerate(script):
        agent = start(project, number)
        for ticket in tickets:
            agent.allowed(desk, "get_ticket", id=ticket)
        for name in files:
            read(project, desk, agent, name)
        for _ in range(refusals):
            agent.refused(desk, "comment", id=number, body="hello")
        for extra in range(expansions):
            widen(project, agent, {"read": f"https://example.com/{extra}"})
        debt = {
            "granted": len(set(tickets)) + 3 + 1 + expansions,
            "used": len(set(tickets)) + len(set(files)),
            "open_ended": 1,
            "unobserved": 0,
        }
        assert project.json("report")["debt"] == debt
        calls = {"allowed": len(tickets + files), "denied": refusals, "expansions": expansions}
        expected.append(debt | calls)

    workflow = measured(project)
    assert [{key: point[key] for key in expected[0]} for point in workflow["points"]] == expected
    for key in expected[0]:
        assert workflow["total"][key] == sum(run[key] for run in expected)
    assert workflow["flags"] == ["frequent_expansions"]
    [cause] = workflow["causes"]
    assert (cause["cause"], cause["count"]) == ("not_granted", 3)
    assert [(it["intent"], it["needs"]) for it in cause["examples"]] == [
        (f"Triage ticket {number}", [{"comment": f"ticket:{number}"}]) for number in (2, 1)
    ]
    assert "Triage ticket 2" in project.succeeds("report", "--workflow", "triage").stdout
    key = project.succeeds("console", "--key").stdout.strip()
    url = project.json("console")["api_url"] + "/measures?workflow=triage&since=1d"
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {key}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        assert json.load(reply)["workflows"] == [workflow]


def test_a_growing_tree_widens_the_gap(project, desk):
    for number in range(6):
        project.write(f"docs/new-{number}.md", "text")
        read(project, desk, start(project, number), "a.md")
        assert measured(project)["flags"] == (["widening_gap"] if number == 5 else [])

    assert [point["granted"] for point in measured(project)["points"]] == list(range(5, 11))


def test_silence_and_no_expansions_are_flagged_until_they_end(project, desk):
    for name in ("second", "third"):
        project.write(f"workflows/{name}.yaml", TRIAGE)
        start(project, 1, name)
    agent = [start(project, number) for number in range(10)][-1]
    assert measured(project)["flags"] == ["silent_denials"]
    assert project.json("report", "--all")["flags"] == ["no_expansions"]

    agent.refused(desk, "comment", id=1, body="hello")
    widen(project, agent, {"comment": "ticket:1"})
    assert measured(project)["flags"] == project.json("report", "--all")["flags"] == []


def test_a_long_run_is_counted_in_parts_and_from_where_it_was_left(project, desk):
    agent = start(project, 1)
    for calls in (550, 1100):
        for number in range(calls - 550, calls):
            assert agent.call("desk__get_ticket", id=number % 700).ok
        agent.refused(desk, "comment", id=1, body="hello")
        report = project.json("report")
        assert (report["allowed"], report["denied"]) == (calls, calls // 550)
        assert report["debt"]["used"] == min(calls, 700)

    with contextlib.closing(sqlite3.connect(project.state / "store.db")) as store, store:
        assert store.execute("DELETE FROM summaries").rowcount == 1
    assert project.json("report") == report


def test_direct_access_is_unobserved_and_left_alone(project, desk):
    read(project, desk, start(project, 0), "a.md")
    project.succeeds("run", "--workflow", "triage", "--set", "id=1", "--yes", "--", "true")
    assert project.json("report")["debt"]["unobserved"] == 1
    for number in range(4):
        read(project, desk, start(project, number), "a.md")

    [kept] = project.json("tighten", "triage", "--write")["kept"]
    assert "unobserved" in kept["why"]
    assert "file:./docs/**" in project.read("workflows/triage.yaml")


def test_tighten_keeps_comments_and_parameters_and_learns_nothing_from_denials(project, desk):
    for number in range(11, 16):
        assert "too short" in project.succeeds("tighten", "triage", "--write").stdout
        agent = start(project, number)
        agent.allowed(desk, "get_ticket", id=number)
        read(project, desk, agent, "a.md")
        read(project, desk, agent, "b.md")
        agent.refused(desk, "send_email", to=["boss@example.com", "eve@example.net"])
    agent.allowed(desk, "get_ticket", id=99)

    proposal = project.json("tighten", "triage")
    assert project.read("workflows/triage.yaml") == TRIAGE
    assert [call["called"] for call in proposal["refused"]] == ["desk__get_ticket (read ticket:99)"]
    narrower = (
        TRIAGE.replace("ticket:*", "ticket:{id}")
        .replace("file:./docs/**", "[file:./docs/a.md, file:./docs/b.md]")
        .replace("  - send: mail:boss@example.com\n    max_calls: 1\n", "")
    )
    copy = project.write(project.scratch / "workflows/triage.yaml", TRIAGE)
    diff = proposal["diff"].encode()
    subprocess.run(["git", "apply"], input=diff, cwd=project.scratch, check=True)
    project.succeeds("tighten", "triage", "--write")
    assert project.read("workflows/triage.yaml") == copy.read_text() == narrower
    assert project.json("tighten", "triage")["diff"] == ""
    project.succeeds("workflows", "approve", "triage", "--yes")
    agent = start(project, 20)
    agent.allowed(desk, "get_ticket", id=20)
    agent.refused(desk, "get_ticket", id=99)


@pytest.mark.parametrize(
    "grants",
    [
        [{"read": "ticket:1*"}],
        [{"read": "ticket:*"}, {"read": "ticket:7", "max_calls": 1}],
    ],
    ids=["a parameter could leave the pattern", "an unused grant limits a wider one"],
)
def test_tighten_never_widens(project, desk, grants):
    lines = "".join(f"  - {json.dumps(grant)}\n" for grant in grants)
    project.write("workflows/triage.yaml", TRIAGE[: TRIAGE.index("  - read")] + lines)
    for ticket in range(11, 16):
        start(project, ticket).allowed(desk, "get_ticket", id=ticket)

    proposal = project.json("tighten", "triage")
    assert proposal["diff"] == ""
    assert "widen" in proposal["kept"][-1]["why"]
