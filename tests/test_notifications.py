"""Word that a request waits, judged by what the webhook and the desktop received."""

import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import eventually

COMMENT = {"comment": "ticket:*", "confirm": True}
SECRET = "a-signing-secret"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((self.headers, body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.end_headers()


@pytest.fixture
def hook(project, desk):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.statuses = [], []
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        project.env["HOOK_URL"] = f"http://127.0.0.1:{server.server_port}/hook"
        project.env["HOOK_SECRET"] = SECRET
        webhook = {"url_from": {"env": "HOOK_URL"}, "secret": {"env": "HOOK_SECRET"}}
        configure(project, desk, webhook=webhook)
        yield server
        server.shutdown()


def configure(project, desk, **notify):
    project.configure(desk)
    project.write("bailiwick.yaml", json.loads(project.read("bailiwick.yaml")) | {"notify": notify})


def announced(hook):
    return [json.loads(body)["approval"]["id"] for _, body in hook.received]


def test_the_webhook_is_signed_and_has_none_of_the_agents_words(project, desk, hook):
    project.serve()
    agent = project.start(COMMENT, intent="Tell <!channel>")

    approval = agent.held(desk, "comment", id=1, body="private words")
    eventually(lambda: hook.received, "the webhook is told")

    [(headers, body)] = hook.received
    signature = dict(part.split("=") for part in headers["Bailiwick-Signature"].split(","))
    signed = f"{signature['t']}.".encode() + body
    assert signature["v1"] == hmac.new(SECRET.encode(), signed, "sha256").hexdigest()
    assert announced(hook) == [approval]
    assert "&lt;!channel&gt;" in json.loads(body)["text"]
    assert b"private words" not in body


def test_a_failed_delivery_is_repeated(project, desk, hook):
    hook.statuses.append(503)
    project.serve()

    approval = project.start(COMMENT).request_access({"read": "ticket:2"}).pending

    eventually(lambda: announced(hook) == [approval] * 2, "the webhook is told again")


def test_a_queued_plan_is_announced_once_and_only_if_the_configuration_is_accepted(project, hook):
    project.fails("run", *project.plan(COMMENT), "--", "true")
    [first] = project.waiting()
    assert "$HOOK_SECRET" in project.succeeds("approvals").stdout
    assert hook.received == []

    project.succeeds("run", *project.plan(), "--yes", "--", "true")
    for _ in range(2):
        project.fails("run", *project.plan({"read": "ticket:1"}), "--", "true")

    assert announced(hook) == [it for it in project.waiting() if it != first]


def test_run_announces_a_request_made_just_before_its_agent_exits(project, web, hook):
    site = web.site(secure=False)

    web.curl([{"send": f"{site.url}/**", "confirm": True}], "-d", "data", site.url)

    assert site.received == []
    assert announced(hook) == [entry["id"] for entry in project.json("approvals", "--all")] != []


@pytest.mark.parametrize(("flags", "lines"), [([], 1), (["--json"], 0)])
def test_run_names_a_request_on_standard_error(project, web, flags, lines):
    site = web.site(secure=False)
    plan = project.plan({"send": f"{site.url}/**", "confirm": True})

    outcome = project.attempt("run", *plan, "--yes", *flags, "--", "curl", "-sd", "data", site.url)

    [entry] = project.json("approvals", "--all")
    assert outcome.stderr.count(f"`bailiwick approvals {entry['id']}`") == lines


def test_a_webhooks_secret_is_not_passed_to_an_agent(project, hook):
    refused = project.fails("run", *project.plan(), "--yes", "--env", "HOOK_SECRET", "--", "true")
    assert "is a credential" in refused.stderr


def test_a_remote_webhook_must_be_https(project, desk):
    configure(project, desk, webhook={"url": "http://hooks.example/a"})
    assert "https://" in project.fails("plan", *project.plan()).stderr
    configure(project, desk, webhook={"url": "https://hooks.example/a"})
    project.succeeds("plan", *project.plan())


@pytest.mark.parametrize("wanted", [True, False])
def test_the_desktop_is_told_unless_that_is_turned_off(project, desk, wanted):
    shown = project.scratch / "shown"
    script = f'#!/bin/sh\necho "$@" "$PRIVATE" >{shown}\n'
    program = project.write(project.scratch / "notify-send", script)
    program.chmod(0o755)
    project.env |= {"DISPLAY": "none", "BAILIWICK_NOTIFY_SEND": str(program), "PRIVATE": SECRET}
    configure(project, desk, desktop=wanted)

    project.fails("run", *project.plan(COMMENT), "--", "true")

    assert shown.exists() == wanted
    if wanted:
        assert project.waiting()[0] in shown.read_text()
        assert SECRET not in shown.read_text()
