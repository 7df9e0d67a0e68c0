"""The record proves itself away from the machine, and outlasts rotation, pruning and a restore."""

import contextlib
import hashlib
import json
import random
import sqlite3
import time

import pytest

PLANTED = "a body that no record may keep"


@pytest.fixture
def runs(project, desk):
    """Two ended runs, of which only the second was refused anything."""
    project.serve(desk)
    quiet, refused = (project.start({"read": "ticket:eu/*"}) for _ in range(2))
    for agent in (quiet, refused):
        agent.allowed(desk, "get_ticket", id="eu/1")
    refused.refused(desk, "get_ticket", id="us/1")
    refused.call(f"{desk.name}__get_ticket", id="us/2", note=PLANTED)
    for agent in (quiet, refused):
        project.succeeds("revoke", agent.run)
    assert project.gateway.stop() == 0
    return quiet.run, refused.run


def export(project, *filters):
    return project.succeeds("audit", "export", *filters).stdout


def check(project, text, key):
    file = project.state.parent / "export.jsonl"
    file.write_text(text)
    return project.attempt("audit", "verify", "--export", str(file), "--key", key, "--json")


def key_of(project):
    return project.json("audit", "key")["key"]


def test_an_export_verifies_with_the_public_key_alone(project, runs):
    text, key = export(project), key_of(project)
    project.state.rename(project.state.with_name("elsewhere"))

    found = json.loads(check(project, text, key).stdout)

    assert (found["problems"], found["runs"]) == ([], len(runs))
    assert found["verdicts"]["recomputed"] >= 3
    assert not project.state.exists()
    assert PLANTED not in text
    another_installations_key = key_of(project)
    assert check(project, text, another_installations_key).status == 1


def test_an_edit_in_an_export_is_named(project, runs):
    lines = export(project).splitlines(keepends=True)
    index = next(n for n, line in enumerate(lines) if '"verdict":"deny"' in line)
    seq = json.loads(lines[index])["seq"]
    lines[index] = lines[index].replace('"verdict":"deny"', '"verdict":"allow"')

    found = json.loads(check(project, "".join(lines), key_of(project)).stdout)

    assert found["problems"] == [{"problem": "edited", "run": runs[1], "seq": seq}]


def tampered(lines, chance):
    lines = list(lines)
    one, other = chance.sample(range(len(lines)), 2)
    match chance.choice(["edit", "edit", "remove", "swap", "repeat", "cut"]):
        case "edit":
            line = lines[one]
            at = chance.randrange(len(line) - 1)
            lines[one] = line[:at] + ("1" if line[at] == "0" else "0") + line[at + 1 :]
        case "remove":
            del lines[one]
        case "swap":
            lines[one], lines[other] = lines[other], lines[one]
        case "repeat":
            lines.insert(other, lines[one])
        case "cut":
            del lines[one:]
    return "".join(lines)


@pytest.mark.usefixtures("runs")
def test_random_tampering_with_an_export_is_caught(project):
    text, key, chance = export(project), key_of(project), random.Random(7)
    assert check(project, text, key).status == 0

    for _ in range(150):
        changed = tampered(text.splitlines(keepends=True), chance)
        assert check(project, changed, key).status != 0, changed


def rewrite(project, run, old, new):
    """Changes a run's records and mends its chain, as docs/record.md describes it."""
    (project.state / "checkpoints.jsonl").unlink(missing_ok=True)
    link = hashlib.sha256(f"bailiwick.record.v1\n{run}".encode()).digest()
    batches = "SELECT position, lines FROM batches JOIN runs ON run = number WHERE id = ?"
    with contextlib.closing(sqlite3.connect(project.state / "store.db")) as store, store:
        for position, batch in sorted(store.execute(batches, [run])):
            lines = ""
            for line in batch.splitlines():
                seq, _, record = line.replace(old, new).split(" ", maxsplit=2)
                link = hashlib.sha256(link + int(seq).to_bytes(8) + record.encode()).digest()
                lines += f"{seq} {link.hex()[:16]} {record}\n"
            mended = "UPDATE batches SET lines = ?, hash = ? WHERE position = ?"
            store.execute(mended, [lines, link, position])


def test_a_verdict_that_the_manifest_contradicts_is_caught_in_a_sound_chain(project, runs):
    rewrite(project, runs[0], "ticket:eu/1", "ticket:eu/2")
    project.succeeds("audit", "verify")

    rewrite(project, runs[0], "ticket:eu/2", "ticket:us/2")

    [problem] = json.loads(project.fails("audit", "verify", "--json").stdout)["problems"]
    assert (problem["problem"], problem["run"]) == ("wrong_verdict", runs[0])


def test_a_filter_picks_whole_runs_and_the_export_says_so(project, runs):
    text = export(project, "--denied")

    found = json.loads(check(project, text, key_of(project)).stdout)

    assert (found["problems"], found["runs"]) == ([], 1)
    assert found["selection"]["verdict"] == "deny"
    assert {json.loads(line).get("run") for line in text.splitlines()} == {None, runs[1]}
    assert '"record":' not in export(project, "--user", "nobody-here")


def test_ocsf_has_one_event_for_each_record(project, runs):
    def events(*filters):
        lines = export(project, "--format", "ocsf", *filters).splitlines()
        return [json.loads(line) for line in lines]

    denial = events("--denied")[0]

    assert len(events()) == project.json("audit", "verify")["records"]
    assert (denial["type_uid"], denial["action_id"]) == (600302, 2)
    assert denial["resources"] == [{"uid": "ticket:us/1"}]
    assert denial["metadata"]["correlation_uid"] == runs[1]
    assert events("--denied", "--run", runs[0]) == []


def test_the_first_key_verifies_what_later_keys_sign(project, desk, runs):
    first = key_of(project)

    later = {project.json("audit", "rotate")["signing"] for _ in range(2)}
    project.serve(desk)
    project.start({"read": "ticket:eu/*"}).allowed(desk, "get_ticket", id="eu/1")

    assert len(later - {first}) == 2
    found = json.loads(check(project, export(project), first).stdout)
    assert (found["problems"], found["rotations"], found["runs"]) == ([], 2, 3)
    assert project.json("report", runs[0])["grants"][0]["calls"] == 1
    assert "stop the gateways" in project.fails("audit", "rotate").stderr
    project.succeeds("audit", "verify")


@pytest.mark.usefixtures("runs")
def test_a_rotation_that_was_cut_off_is_finished(project):
    (project.state / "next-key.v1").write_bytes(bytes(range(32)))

    assert project.json("audit", "verify")["rotations"] == 1
    assert (project.state / "manifest-key.v1").read_bytes() == bytes(range(32))


def test_pruning_removes_old_runs_and_the_rest_verifies(project, desk, runs):
    project.serve(desk)
    live = project.start({"read": "ticket:eu/*"})
    time.sleep(1.1)

    assert project.json("audit", "prune", "--older-than", "90d", "--yes")["runs"] == []
    assert set(project.json("audit", "prune", "--older-than", "1s")["runs"]) == set(runs)
    project.succeeds("report", runs[0])
    project.succeeds("audit", "prune", "--older-than", "1s", "--yes")

    project.fails("report", runs[0])
    live.allowed(desk, "get_ticket", id="eu/1")
    found = json.loads(check(project, export(project), key_of(project)).stdout)
    assert (found["problems"], found["pruned"], found["runs"]) == ([], 2, 1)
    project.succeeds("audit", "verify")


def test_a_tampered_record_is_not_pruned(project, runs):
    with contextlib.closing(sqlite3.connect(project.state / "store.db")) as store, store:
        store.execute("UPDATE batches SET lines = replace(lines, 'us/1', 'eu/1')")
    time.sleep(1.1)

    refusal = project.fails("audit", "prune", "--older-than", "1s", "--yes")

    assert "was edited" in refusal.stderr
    assert runs[1] in project.fails("audit", "verify").stdout


def test_a_restored_backup_has_the_record_and_no_live_run(project, desk, runs):
    project.serve(desk)
    live = project.start({"read": "ticket:eu/*"})
    backup, key = project.state.with_name("state backup"), key_of(project)
    report = project.json("report", runs[1])
    project.succeeds("audit", "backup", str(backup))
    assert project.gateway.stop() == 0

    assert backup.stat().st_mode & 0o077 == 0
    assert "exists" in project.fails("audit", "backup", str(backup)).stderr
    assert "already holds" in project.fails("audit", "restore", str(backup)).stderr
    project.state.rename(project.state.with_name("lost"))
    project.fails("audit", "restore", __file__)
    assert project.json("audit", "restore", str(backup))["runs"] == 3

    assert (key_of(project), project.json("report", runs[1])) == (key, report)
    assert project.json("revoke", live.run)["revoked"] is False
    project.succeeds("audit", "verify")
