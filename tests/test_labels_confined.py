"""Labels follow what a confined program does by itself: its files, and its web requests."""

import pytest

from harness import eventually
from harness.background import in_background
from harness.labelled import AUDITOR, CFO, DOCUMENT, HANDBOOK, LABELS, PAYROLL, Office

NOTES = "data/own/notes"
NOTE = f"{NOTES}/note.txt"
FINANCE = {"read": "file:./data/own/finance/**"}


@pytest.fixture
def office(project, desk, web):
    project.write(f"{NOTES}/old.txt", "an old note")
    return Office(project, desk)


def post(site, path):
    """A command that gives up on a request that is held for a person."""
    return f"curl -s -m 2 -d data {site.url}/{path} || true"


def with_finance(**fields):
    return LABELS | {"confidential": {"finance": LABELS["confidential"]["finance"] | fields}}


@pytest.mark.parametrize("source", [DOCUMENT, HANDBOOK])
def test_writable_roots_inherit_all_that_can_be_read(office, project, source):
    office.serve()
    grants = {"read": f"file:./{source}"}, {"write": f"file:./{NOTES}/**"}

    assert project.shell(f"cat {source} > {NOTE}", *grants).status == 0

    assert office.is_untrusted(office.reader(NOTE)) == (source == DOCUMENT)
    assert not office.is_untrusted(office.reader(HANDBOOK))


@pytest.mark.parametrize("trusted", [True, False])
def test_a_download_labels_the_writable_roots(office, project, web, trusted):
    site = web.site()
    office.serve(labels={"trusted": LABELS["trusted"] + [f"{site.url}/**"] * trusted})
    grants = {"read": f"{site.url}/**"}, {"write": f"file:./{NOTES}/**"}

    assert project.shell(f"curl -sf {site.url}/page > {NOTE}", *grants).status == 0

    assert office.is_untrusted(office.reader(NOTE)) != trusted


@pytest.mark.parametrize("source", [DOCUMENT, HANDBOOK])
def test_a_url_inherits_the_label_of_an_upload(office, project, web, desk, source):
    site = web.site()
    office.serve(labels={"trusted": [*LABELS["trusted"], f"{site.url}/**"]})
    project.shell(post(site, "page"), {"read": f"file:./{source}"}, {"send": f"{site.url}/**"})
    agent = office.start({"read": f"{site.url}/**"})

    agent.allowed(desk, "fetch", url=f"{site.url}/page")

    assert site.seen == ["POST /page"]
    assert office.is_untrusted(agent) == (source == DOCUMENT)


@pytest.mark.parametrize("source", [PAYROLL, HANDBOOK])
def test_a_run_starts_with_the_label_of_what_it_can_read(office, project, web, source):
    site = web.site()
    office.serve()
    office.write(office.reader(source), NOTE)

    project.shell(post(site, "out"), {"read": f"file:./{NOTES}/**"}, {"send": f"{site.url}/**"})

    assert site.seen == ["POST /out"] * (source == HANDBOOK)


@pytest.mark.parametrize("source", [PAYROLL, HANDBOOK])
def test_a_run_gains_a_label_that_is_put_there_meanwhile(office, project, web, source):
    site = web.site()
    office.serve()
    wait = f"for _ in $(seq 150); do test -e {NOTE} && break; sleep 0.1; done; cat {NOTE}"
    script = f"{post(site, 'before')}; {wait}; {post(site, 'after')}"
    grants = {"read": f"file:./{NOTES}/**"}, {"send": f"{site.url}/**"}
    running = in_background(project.shell, script, *grants)
    eventually(lambda: site.seen, "the script has started")

    office.write(office.reader(source), NOTE)

    assert "a note" in running.result().stdout
    assert site.seen == ["POST /before"] + ["POST /after"] * (source == HANDBOOK)


def test_confidential_files_are_masked(office, project, web):
    site = web.site()
    office.configure()
    script = f"cat {HANDBOOK} {PAYROLL} || true; {post(site, 'out')}"

    shown = project.shell(script, {"read": "file:./data/**"}, {"send": f"{site.url}/**"}).stdout

    assert f"the text of {HANDBOOK}" in shown
    assert f"the text of {PAYROLL}" not in shown
    assert site.seen == ["POST /out"]


def test_direct_unmasks_a_class_and_the_run_then_holds_it(office, project, web):
    site = web.site()
    office.serve(
        labels=with_finance(may_reach=[f"{site.url}/in", f"mail:{CFO}", f"mail:{AUDITOR}"])
    )
    script = f"cat {PAYROLL} > {NOTE}; {post(site, 'in')}; {post(site, 'out')}"
    grants = {"write": f"file:./{NOTES}/**"}, {"send": f"{site.url}/**"}

    project.shell(script, FINANCE | {"direct": True}, *grants)

    assert project.read(NOTE) == project.read(PAYROLL)
    assert site.seen == ["POST /in"]
    assert office.audience(office.reader(NOTE)) == {CFO, AUDITOR}


def test_a_model_host_raises_no_label(office, project, web):
    model = web.site()
    office.serve(hosts={"hosted": {"url": model.url, "role": "model"}})
    grants = {"send": f"{model.url}/**"}, {"write": f"file:./{NOTES}/**"}

    project.shell(f"curl -sf -d prompt {model.url}/chat > {NOTE}", *grants)

    assert model.seen == ["POST /chat"]
    assert not office.is_untrusted(office.reader(NOTE))


def test_a_class_reaches_every_model_but_those_that_it_excludes(office, project, web):
    models = {"hosted": web.site(), "local": web.site()}
    hosts = {name: {"url": site.url, "role": "model"} for name, site in models.items()}
    office.configure(hosts=hosts, labels=with_finance(not_to_models=["hosted"]))
    script = "; ".join(post(site, "chat") for site in models.values())
    grant = {"send": [f"{site.url}/**" for site in models.values()]}

    shown = project.shell(script, FINANCE | {"direct": True}, grant).stdout

    assert [site.seen for site in models.values()] == [[], ["POST /chat"]]
    assert "finance" in shown
