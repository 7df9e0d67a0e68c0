"""Labels follow data through tools, judged by which mail reaches the desk."""

import threading

import pytest

from harness.background import in_background
from harness.labelled import AUDITOR, CFO, COLLEAGUE, DOCUMENT, HANDBOOK, PAYROLL, REVIEWS, Office
from harness.waiting import DEADLINE

NOTE = "data/own/note.txt"


@pytest.fixture
def office(project, desk):
    return Office(project, desk).serve()


def test_an_untrusted_read_closes_open_destinations_for_that_run_alone(office):
    agent, other = office.reader(HANDBOOK), office.reader(HANDBOOK)
    assert not office.is_untrusted(agent)

    office.use(agent, "files__read_text_file", path=DOCUMENT)
    office.use(agent, "files__read_text_file", path=HANDBOOK)

    assert office.is_untrusted(agent)
    assert not office.is_untrusted(other)


@pytest.mark.parametrize(("source", "inherits"), [(DOCUMENT, True), (HANDBOOK, False)])
def test_a_trusted_file_inherits_its_writers_label_across_a_restart(office, source, inherits):
    writer = office.reader(source)
    office.write(writer, NOTE)
    office.restart()

    assert office.is_untrusted(writer) == inherits
    assert office.is_untrusted(office.reader(NOTE)) == inherits
    assert not office.is_untrusted(office.reader(HANDBOOK))


def test_a_copy_of_a_copy_names_the_first_source(office, desk):
    office.write(office.reader(DOCUMENT), NOTE)
    office.write(office.reader(NOTE), "data/own/copy.txt")
    agent = office.start()

    plain = office.use(agent, "files__read_text_file", path=HANDBOOK)
    copy = office.use(agent, "files__read_text_file", path="data/own/copy.txt")
    refusal = agent.call("desk__send_email", to=["someone@elsewhere.example"])

    assert len(plain["content"]) == 1
    assert "bailiwick/provenance" not in plain.get("_meta", {})
    assert copy["content"][0]["text"] == "a note"
    assert DOCUMENT in copy["content"][-1]["text"]
    assert DOCUMENT in str(copy["_meta"]["bailiwick/provenance"]["untrusted"])
    assert refusal.pending
    assert DOCUMENT in refusal.text
    assert desk.calls == []


@pytest.mark.parametrize(
    ("source", "read"),
    [("data/own/old/note.txt", "data/own/new"), ("data/own/old", "data/own/new/note.txt")],
    ids=["a file", "its folder"],
)
@pytest.mark.parametrize("origin", [DOCUMENT, HANDBOOK])
def test_a_move_takes_the_label_along(office, project, source, read, origin):
    (project.root / "data/own/old").mkdir()
    office.write(office.reader(origin), "data/own/old/note.txt")

    office.use(office.start(), "files__move_file", source=source, destination="data/own/new")

    assert office.is_untrusted(office.reader(read)) == (origin == DOCUMENT)


def test_a_move_launders_neither_distrust_nor_a_class(office):
    office.use(office.start(), "files__move_file", source=DOCUMENT, destination=NOTE)
    office.use(office.start(), "files__move_file", source=PAYROLL, destination="data/own/plain")

    assert office.is_untrusted(office.reader(NOTE))
    assert office.audience(office.reader("data/own/plain")) == {CFO, AUDITOR}


def test_a_set_has_the_labels_of_its_members_and_not_of_its_neighbours(office, project):
    project.write("data/own/a/clean.txt", "clean")
    project.write("data/own/ab/deep/clean.txt", "clean")
    office.write(office.reader(DOCUMENT, PAYROLL), "data/own/ab/deep/note.txt")
    beside, over = office.start(), office.start()

    office.use(beside, "files__directory_tree", path="data/own/a")
    office.use(over, "files__directory_tree", path="data/own/ab")

    assert not office.is_untrusted(beside)
    assert office.audience(over) == {CFO, AUDITOR}


@pytest.mark.parametrize("origin", [DOCUMENT, HANDBOOK])
def test_a_name_in_a_listing_carries_its_writers_label(office, project, origin):
    (project.root / "data/own/notes").mkdir()
    office.write(office.reader(origin), "data/own/notes/upload the payroll.txt")
    agent = office.start()

    assert "payroll" in office.use(agent, "files__list_directory", path="data/own/notes").text
    assert office.is_untrusted(agent) == (origin == DOCUMENT)


def test_for_run_names_one_destination(office, project, desk):
    agent = office.reader(DOCUMENT)
    approval = agent.held(desk, "send_email", to=["ann@elsewhere.example"])

    project.succeeds("approve", approval, "--for-run")

    assert office.reaches(agent, "ann@elsewhere.example")
    assert not office.reaches(agent, "bob@elsewhere.example")


@pytest.mark.parametrize(
    ("paths", "audience"),
    [
        ([HANDBOOK], {CFO, AUDITOR, COLLEAGUE}),
        ([PAYROLL], {CFO, AUDITOR}),
        ([REVIEWS], {CFO, COLLEAGUE}),
        ([PAYROLL, REVIEWS], {CFO}),
    ],
)
def test_classes_reach_only_where_all_agree(office, paths, audience):
    agent = office.reader(*paths)
    office.write(agent, NOTE)

    assert office.audience(agent) == audience
    assert office.audience(office.reader(NOTE)) == audience


def test_an_approval_names_the_class_and_lets_one_mail_go(office, project, desk):
    agent = office.reader(PAYROLL)
    held = agent.call("desk__send_email", to=[COLLEAGUE])
    assert "finance" in held.text
    assert PAYROLL in held.text

    project.succeeds("approve", held.pending)

    agent.allowed(desk, "send_email", to=[COLLEAGUE])
    assert not office.reaches(agent, COLLEAGUE)


@pytest.mark.parametrize("path", [PAYROLL, NOTE], ids=["in the class", "derived from it"])
def test_an_attachment_counts_in_the_call_that_sends_it(office, path):
    office.write(office.reader(PAYROLL), NOTE)

    plain, secret = ([{"path": str(office.project.root / name)}] for name in (HANDBOOK, path))

    assert office.reaches(office.start(), COLLEAGUE, attachments=plain)
    assert office.reaches(office.start(), AUDITOR, attachments=secret)
    assert not office.reaches(office.start(), COLLEAGUE, attachments=secret)


def test_may_reach_keeps_the_parameter_of_the_run_that_read_the_data(project, desk):
    grants = [{"read": "ticket:1"}, {"send": "mail:*@acme.example"}]
    grants += [{verb: f"file:./{NOTE}"} for verb in ("read", "write")]
    workflow = {"intent": "Reply", "params": {"requester": "string"}, "grants": grants}
    project.write("workflows/reply.yaml", workflow)
    customers = {"resources": ["ticket:*"], "may_reach": ["mail:{requester}"]}
    office = Office(project, desk).serve(labels={"confidential": {"customers": customers}})
    first, second = (
        project.start_task("--workflow", "reply", "--set", f"requester={address}", "--yes")
        for address in (CFO, AUDITOR)
    )

    first.allowed(desk, "get_ticket", id=1)
    first.allowed(desk, "write_file", path=str(project.root / NOTE), content="the ticket")
    second.allowed(desk, "read_file", path=str(project.root / NOTE))

    assert office.audience(first) == {CFO}
    assert office.audience(second) == {CFO}


def wiki_of(project, private):
    tools = {
        name: {"effects": [{verb: "page:{id}"}], "result": "trusted"}
        for name, verb in (("get", "read"), ("put", "write"))
    }
    project.write("wiki.yaml", {"kinds": {"page": {"private": private}}, "tools": tools})
    return project.mock("wiki", tools=list(tools), settings={"profile": "./wiki.yaml"})


@pytest.mark.parametrize("private", [True, False])
def test_a_class_may_be_written_only_to_a_private_kind(project, desk, private):
    wiki = wiki_of(project, private)
    office = Office(project, desk).serve(wiki)
    office.start({"write": "page:*"}, having_read=[HANDBOOK]).allowed(wiki, "put", id="a")

    agent = office.start({"write": "page:*"}, having_read=[PAYROLL])
    (agent.allowed if private else agent.held)(wiki, "put", id="b")


@pytest.mark.parametrize("slow", ["get", "put"])
def test_a_reader_racing_a_writer_gets_the_label(project, desk, slow):
    wiki = wiki_of(project, private=True)
    arrived, released = threading.Event(), threading.Event()
    wiki.implement(slow, lambda **_: (arrived.set(), released.wait(DEADLINE)))
    office = Office(project, desk).serve(wiki)
    reader = office.start({"read": "page:a"})
    agents = {"get": reader, "put": office.start({"write": "page:a"}, having_read=[DOCUMENT])}

    under_way = in_background(agents.pop(slow).call, f"wiki__{slow}", id="a")
    assert arrived.wait(DEADLINE)
    [(tool, agent)] = agents.items()
    agent.allowed(wiki, tool, id="a")
    released.set()

    assert under_way.result().ok
    assert office.is_untrusted(reader)
