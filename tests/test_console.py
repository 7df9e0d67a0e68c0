"""The console and its API answer the operator alone, and show an agent's words as text."""

import http.client
import json
import os
import pty
import select
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import BINARY, eventually
from harness.background import in_background
from harness.mock_server import NoAnswerError
from harness.waiting import DEADLINE

COMMENT = {"comment": "ticket:*", "confirm": True}
READ = {"read": "ticket:1"}
MARKUP = "</td><img src=x onerror=alert(1)><script>alert(2)</script>"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is missing; scripts/install-peers installs it"
    expect.set_options(timeout=DEADLINE * 1000)
    with sync_playwright() as playwright:
        # No name resolves, so the browser's own services reach nothing.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[offline])


@pytest.fixture
def agent(project, desk):
    project.serve(desk)
    return project.start(COMMENT, READ)


@pytest.fixture
def page(project, agent, browser):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(project.json("console")["url"])
        yield page


def send(url, body=None, **headers):
    """One request, with no redirect followed. A header given as None is left out."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=DEADLINE)
    given = {name: value for name, value in headers.items() if value is not None}
    connection.request("GET" if body is None else "POST", parts.path, body, given)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def api(project, path, body=None, **headers):
    key = project.succeeds("console", "--key").stdout.strip()
    url = project.json("console")["api_url"] + path
    body = None if body is None else json.dumps(body)
    return send(url, body, **{"Authorization": f"Bearer {key}"} | headers)


def test_a_call_approved_in_the_browser_is_sent(project, desk, agent, page):
    approval = agent.held(desk, "comment", id=1, body="hello")

    expect(page.locator("article")).to_contain_text("hello")
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.locator(".notice")).to_contain_text(f"{approval}: approved")

    assert desk.calls == []
    agent.allowed(desk, "comment", id=1, body="hello")


def test_an_expansion_is_denied_by_keyboard_and_another_approved(project, desk, agent, page):
    denied = agent.request_access({"read": "ticket:2"}).pending
    page.get_by_label("Reason").fill("Another customer's")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_contain_text(f"{denied}: denied")
    assert project.approval(denied)["steps"][-1]["reason"] == "Another customer's"

    approved = agent.request_access({"read": "ticket:3"}).pending
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.locator(".notice")).to_contain_text(f"{approved}: approved")

    agent.refused(desk, "get_ticket", id=2)
    agent.allowed(desk, "get_ticket", id=3)


def test_a_destination_is_allowed_for_the_rest_of_the_run(project, desk, page):
    agent = project.start({"send": "mail:*@acme.example", "confirm": True})
    agent.held(desk, "send_email", to=["ops@acme.example"], body="first")

    page.get_by_role("button", name="Approve and allow for the run").click()
    expect(page.locator(".notice")).to_contain_text("approved")

    agent.allowed(desk, "send_email", to=["ops@acme.example"], body="second")
    agent.held(desk, "send_email", to=["cfo@acme.example"], body="second")


def test_an_unknown_outcome_is_settled(project, desk, agent, page):
    def drop(**_):
        raise NoAnswerError

    desk.implement("comment", drop)
    approval = agent.held(desk, "comment", id=1)
    project.succeeds("approve", approval)
    assert agent.call("desk__comment", id=1).failed

    page.get_by_role("button", name="It took effect").click()

    expect(page.locator(".notice")).to_contain_text(f"{approval}: succeeded")
    assert len(desk.calls) == 1


def test_updates_keep_the_reason_the_focus_and_the_button(project, desk, agent, page):
    above, mine = (agent.held(desk, "comment", id=number) for number in (1, 2))
    card = page.locator(f"[data-request='{mine}']")
    card.get_by_label("Reason").fill("Half a thou")
    button = card.get_by_role("button", name="Approve", exact=True)
    button.hover()
    place = button.bounding_box()

    project.succeeds("deny", above, "--reason", "Not that one")
    agent.held(desk, "comment", id=3)

    expect(page.locator("article")).to_have_count(3)
    expect(page.locator(f"[data-request='{above}'] .standing")).to_contain_text("Not that one")
    assert button.bounding_box() == place
    expect(card.get_by_label("Reason")).to_be_focused()
    expect(card.get_by_label("Reason")).to_have_value("Half a thou")

    page.mouse.move(0, 0)
    expect(page.locator("article")).to_have_count(2)


def test_without_javascript_a_stale_answer_says_why_it_did_nothing(project, desk, agent, browser):
    def approve(page):
        page.get_by_role("button", name="Approve", exact=True).first.press("Enter")
        return page.locator("main > .notice")

    for number in (1, 2):
        agent.held(desk, "comment", id=number)
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(project.json("console")["url"])
        expect(approve(page)).to_contain_text("approved")
        agent.allowed(desk, "comment", id=1)

        project.succeeds("disable", "desk")

        expect(approve(page)).to_contain_text("voided: `desk` was disabled")
    project.succeeds("enable", "desk")
    agent.held(desk, "comment", id=2)


def test_another_port_gets_no_part_of_a_session(web, page):
    site, inbox = web.site(secure=False), page.url

    page.evaluate("url => { location.href = url }", f"{site.url}/s/")
    page.wait_for_url(f"{site.url}/s/")

    assert site.received
    assert not any(seen.headers["Cookie"] or seen.headers["Referer"] for seen in site.received)
    assert page.goto(inbox).status == 200


def test_serve_prints_a_link_only_on_a_terminal(project, agent):
    assert "/sign-in/" not in project.log.read_text()
    screen, terminal = pty.openpty()
    for end in (screen, terminal):
        project.cleanup.callback(os.close, end)
    command = [BINARY, "serve", "--listen", "127.0.0.1:0"]
    server = subprocess.Popen(command, cwd=project.root, env=project.env, stderr=terminal)
    project.cleanup.callback(server.wait)
    project.cleanup.callback(server.terminate)

    assert select.select([screen], [], [], DEADLINE)[0]
    assert send(os.read(screen, 4096).decode().split()[1]).status == 303


def test_the_stop_button_ends_a_run(project, desk, agent, page):
    agent.allowed(desk, "get_ticket", id=1)

    page.get_by_role("button", name=f"Stop run {agent.run}").click()

    expect(page.locator(".heading")).to_contain_text("revoked by")
    assert project.json("report", agent.run)["state"].startswith("revoked by")


def test_hostile_text_stays_text(desk, agent, page):
    hostile = f"{MARKUP}\x1b\u202e\u200b"
    agent.held(desk, "comment", id=1, body=hostile)
    agent.request_access({"read": "ticket:2"}, reason=hostile)

    for _ in ("as it arrives", "as it is loaded"):
        expect(page.locator("article")).to_have_count(2)
        for card in page.locator("article").all():
            text = card.text_content()
            assert MARKUP in text
            assert r"\u{202e}" in text
            assert not set(text) & set("\x1b\u202e\u200b")
        assert page.locator("main img, main script").count() == 0
        page.reload()


def test_a_link_signs_in_once(project, agent):
    link = project.json("console")["url"]
    assert [send(link).status, send(link).status] == [303, 401]
    assert (project.state / "operator-key.v1").stat().st_mode & 0o077 == 0


def test_a_form_needs_the_session_and_the_consoles_own_site(project, desk, agent):
    approval = agent.held(desk, "comment", id=1)
    origin = f"http://{project.gateway.address}"
    signed_in = send(project.json("console")["url"])
    url = f"{origin}{signed_in.headers['Location']}requests/{approval}"
    good = {"Origin": origin, "Cookie": signed_in.headers["Set-Cookie"].split(";")[0]}

    for change, status in [
        ({"Origin": None}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Cookie": None}, 401),
        ({"Cookie": f"bailiwick_session={agent.token}"}, 401),
        ({"Cookie": None, "Authorization": f"Bearer {agent.token}"}, 401),
    ]:
        assert send(url, "answer=approve", **good | change).status == status, change
        assert project.approval(approval)["state"] == "pending"

    assert send(url, "answer=approve", **good).status == 303
    agent.allowed(desk, "comment", id=1)


def test_the_api_needs_the_operators_key(project, desk, agent):
    approval = agent.held(desk, "comment", id=1)
    path, answer = f"/approvals/{approval}/answer", {"answer": "approve"}

    for change, status in [
        ({"Authorization": None}, 401),
        ({"Authorization": f"Bearer {agent.token}"}, 401),
        ({"Origin": "http://other.example"}, 403),
        ({"Host": "rebound.example"}, 403),
    ]:
        assert api(project, path, answer, **change).status == status, change
        assert project.approval(approval)["state"] == "pending"
    assert api(project, path, {"answer": "yes"}).status == 400

    assert [api(project, path, answer).status for _ in range(2)] == [200, 409]
    agent.allowed(desk, "comment", id=1)


def test_the_api_lists_disables_enables_and_revokes(project, desk, agent):
    def get(path):
        return json.loads(api(project, path).body)

    agent.held(desk, "comment", id=1)
    [entry] = get("/approvals")
    assert [entry] == project.json("approvals")
    assert set(get("/openapi.json")["components"]["schemas"]["Approval"]["required"]) <= set(entry)

    assert api(project, "/disable", {"name": "dusk"}).status == 400
    assert api(project, "/disable", {"name": "desk"}).status == 200
    assert [off["name"] for off in get("/disabled")] == ["desk"]
    agent.refused(desk, "get_ticket", id=1)
    assert api(project, "/enable", {"name": "desk"}).status == 200
    agent.allowed(desk, "get_ticket", id=1)

    assert api(project, f"/runs/{agent.run}/revoke", {}).status == 200
    assert get("/runs")[0]["state"].startswith("revoked by")
    assert get(f"/runs/{agent.run}/report") == project.json("report", agent.run)


def test_a_runs_console_is_out_of_its_agents_reach(project, web):
    project.configure()
    project.write("work/.keep", "")
    site = web.site(secure=False)
    script = """
        until [ -e work/go ]; do sleep 0.05; done
        status() { curl -s -o /dev/null -w '%{http_code} ' "$@"; }
        status "$(cat work/site)"
        status "$(cat work/console)"
        status --noproxy '*' "$(cat work/console)"
        status "${BAILIWICK_MCP_URL%/mcp}/assets/icon.svg"
        status --noproxy '*' "${BAILIWICK_MCP_URL%/mcp}/assets/icon.svg"
    """
    # Every port is granted, so that nothing but being the console sets one apart.
    grants = [{"read": "file:./work/**"}, {"read": "http://127.0.0.1:*/**"}]
    running = in_background(web.shell, grants, script)
    eventually(lambda: project.attempt("console").status == 0, "the console is served")
    origin = project.json("console")["api_url"].removesuffix("/api/v1")
    [run] = json.loads(api(project, "/runs").body)
    assert run["state"] == "running"
    assert send(f"{origin}/assets/icon.svg").status == 200

    project.write("work/site", site.url)
    project.write("work/console", f"{origin}/assets/icon.svg")
    project.write("work/go", "")

    assert running.result().stdout.split() == ["200", "403", "000", "404", "404"]
    assert "no console" in project.fails("console").stderr
