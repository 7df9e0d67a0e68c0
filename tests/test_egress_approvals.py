"""Web requests that need a person, judged by what the mock sites received."""

import json

import pytest

from harness import eventually
from harness.background import in_background, next_prompt, recorded

CURL = "curl -sS -i"


def confirmed(verb, site):
    return [{verb: f"{site.url}/**", "confirm": True}]


def held(project):
    return [it for it in recorded(project, "decision") if it["verdict"] == "pending"]


def test_a_request_that_is_not_granted_asks_nobody(web):
    site = web.site()

    assert web.curl(confirmed("read", site), "-d", "data", site.url).status != 0

    assert (site.seen, web.project.json("approvals", "--all")) == ([], [])


@pytest.mark.parametrize("answer", ["approve", "deny"])
def test_parallel_downloads_raise_one_prompt(web, answer):
    site = web.site()
    script = f"for n in 1 2 3 4 5 6; do {CURL} {site.url}/$n & done; wait; {CURL} {site.url}/7"
    run = in_background(web.shell, confirmed("read", site), script)
    prompt = next_prompt(web.project)
    eventually(lambda: len(held(web.project)) == 6, "all are held")
    assert (prompt["kind"], site.connections) == ("expansion", 0)

    web.project.succeeds(answer, prompt["id"])

    assert run.result().status == 0
    assert sorted(site.seen) == [f"GET /{n}" for n in range(1, 8) if answer == "approve"]
    assert len(web.project.json("approvals", "--all")) == 1


def test_a_send_is_shown_whole_and_sent_once(web):
    site = web.site()
    send = f"{CURL} -H 'Authorization: own-key' -H \"X-Request-Id: $((n+=1))\" -d note=hi"
    run = in_background(web.shell, confirmed("send", site), f"{send} '{site.url}/a?to=b';" * 2)
    prompt = next_prompt(web.project)
    shown = json.loads(prompt["request"]["arguments"])
    assert (shown["method"], shown["url"]) == ("POST", f"{site.url}/a?to=b")
    assert (shown["body"], site.connections) == ("note=hi", 0)

    web.project.succeeds("approve", prompt["id"])

    assert "bailiwick-refusal: replay" in run.result().stdout
    (request,) = site.received
    assert (request.body, request.headers["Authorization"]) == (b"note=hi", "own-key")
    assert "X-Request-Id" not in request.headers
    assert "own-key" not in json.dumps(prompt["request"]["arguments"])


@pytest.mark.parametrize("change", ["-d more", "-X PUT", "-H 'X-Mode: all'", "--url-query a=b"])
def test_an_approval_covers_no_other_request_and_a_host_has_one_prompt(web, change):
    site = web.site()
    send = f"{CURL} -d data {site.url}/a"
    run = in_background(web.shell, confirmed("send", site), f"{send} & {send} {change}; wait")
    first = next_prompt(web.project)
    eventually(lambda: len(held(web.project)) == 2, "both are held")
    assert next_prompt(web.project)["id"] == first["id"]

    web.project.succeeds("approve", first["id"])
    eventually(lambda: site.received, "the approved one arrives")
    web.project.succeeds("deny", next_prompt(web.project)["id"])

    assert "bailiwick-refusal: denied" in run.result().stdout
    assert len(site.received) == 1


def test_an_unanswered_request_is_refused_with_its_approval_and_can_be_repeated(web):
    site = web.site()
    send = f"{CURL} -X DELETE {site.url}/a"
    run = in_background(web.shell, confirmed("delete", site), f"{send}; {send}")
    prompt = next_prompt(web.project)
    eventually(lambda: len(held(web.project)) == 2, "the request is repeated")
    assert site.connections == 0

    web.project.succeeds("approve", prompt["id"])

    assert f"bailiwick-approval: {prompt['id']}" in run.result().stdout
    assert site.seen == ["DELETE /a"]


def test_a_body_too_large_to_show_asks_nobody(web):
    site = web.site()
    script = f"head -c 1048577 /dev/zero | {CURL} --data-binary @- {site.url}"

    assert "too_large" in web.shell(confirmed("send", site), script).stdout

    assert (site.seen, web.project.json("approvals", "--all")) == ([], [])
