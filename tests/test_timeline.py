"""A run's page shows its record in order, and where its data came from and went."""

import re
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from harness.labelled import CFO, DOCUMENT, Office


def pages(project, agent):
    """Signs in, and gives a function that fetches a path under the run's page."""
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    base = browser.open(project.json("console")["url"]).url
    return lambda path="": browser.open(f"{base}runs/{agent.run}{path}").read().decode()


def test_the_pages_show_every_call_once_newest_first(project, desk):
    project.serve(desk)
    agent = project.start({"read": "ticket:*"})
    for number in range(70):
        agent.allowed(desk, "get_ticket", id=number)

    fetch, shown, older = pages(project, agent), [], ["/timeline"]
    while older:
        page = fetch(older[0])
        shown += re.findall(r"read ticket:(\d+)", page)
        older = re.findall(r'(/timeline\?before=\d+)">Older', page)
        assert page.count("<li") <= 70
        assert "state succeeded" in page
    assert shown == [str(number) for number in reversed(range(70))]


def test_the_graph_leads_from_the_first_source_to_each_destination(project, desk):
    office = Office(project, desk).serve()
    writer = office.reader(DOCUMENT)
    office.use(writer, "files__write_file", path="data/<b>.txt", content="summary")
    agent = office.reader("data/<b>.txt")
    agent.allowed(desk, "send_email", to=[CFO])
    agent.refused(desk, "send_email", to=["out@other.example"])

    page = pages(project, agent)()
    text = re.sub(r"<[^>]*>", "", page)
    assert f"file:./{DOCUMENT} → file:./data/&#60;b&#62;.txt → this run" in text
    assert f"send mail:{CFO}reached 1" in text
    assert "send mail:out@other.examplerefused 1" in text
    nodes = re.findall(r'<svg class="(\w+)"', page)
    assert nodes == ["run", "source", "source", "refused", "reached"]
    assert "<b>.txt" not in page
    assert "style=" not in page
