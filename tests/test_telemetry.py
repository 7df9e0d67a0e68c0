"""Metrics and traces, judged by what a scraper and a mock collector receive."""

import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from harness import eventually

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
PARENT = f"00-{TRACE}-{SPAN}-01"
SECRET, BODY = "planted-collector-secret", "planted-body-text"
READ = {"read": "ticket:1"}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.add((self.path, self.headers["Authorization"]))
        self.server.answering.wait()
        self.server.spans += body["resourceSpans"][0]["scopeSpans"][0]["spans"]
        self.send_response(200)
        self.end_headers()


@pytest.fixture
def collector(project):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.posts, server.spans, server.answering = set(), [], threading.Event()
        server.answering.set()
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        project.env["OTLP_KEY"] = SECRET
        url = f"http://127.0.0.1:{server.server_port}"
        server.settings = {"telemetry": {"otlp": {"url": url, "credential": {"env": "OTLP_KEY"}}}}
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def agent(project, desk, collector):
    project.configure(desk)
    project.write("bailiwick.yaml", json.loads(project.read("bailiwick.yaml")) | collector.settings)
    project.serve()
    return project.start(READ, {"comment": "ticket:1", "confirm": True})


def get(agent, path, key):
    connection = http.client.HTTPConnection(urlsplit(agent.url).netloc)
    connection.request("GET", path, headers={"Authorization": f"Bearer {key}"})
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return response.status, text


def scrape(project, agent):
    return get(agent, "/metrics", project.json("console", "--metrics-key")["key"])[1]


def context_at_server(agent, desk, carrier, context):
    params = {"name": "desk__get_ticket", "arguments": {"id": 1}}
    message = agent.message("tools/call", params, 1)
    headers = agent.headers("tools/call", params["name"])
    (headers if carrier == "header" else message["params"]["_meta"])["traceparent"] = context
    assert agent.post(json.dumps(message), headers).result
    return desk.received("tools/call")[-1]["params"].get("_meta", {}).get("traceparent")


def attributes(span):
    return {each["key"]: next(iter(each["value"].values())) for each in span["attributes"]}


def test_the_metrics_key_opens_metrics_and_nothing_else(project, agent):
    keys = [project.json("console", flag)["key"] for flag in ("--metrics-key", "--key")]
    keys.append(agent.token)
    assert [get(agent, "/metrics", key)[0] for key in keys] == [200, 200, 401]
    assert [get(agent, "/api/v1/runs", key)[0] for key in keys] == [401, 200, 401]


def test_metrics_count_a_scripted_history(project, desk, agent):
    for _ in range(3):
        agent.allowed(desk, "get_ticket", id=1)
    agent.refused(desk, "get_ticket", id=2)
    project.succeeds("approve", agent.request_access({"read": "ticket:2"}).pending)
    agent.held(desk, "comment", id=1, body="hello")

    lines, of = scrape(project, agent).splitlines(), 'server="desk",tool="get_ticket"'
    for sample in [
        f'decisions_total{{{of},verdict="allow",control="",cause=""}} 3',
        f'decisions_total{{{of},verdict="deny",control="access",cause="not_granted"}} 1',
        f'outcomes_total{{{of},status="succeeded"}} 3',
        f'call_duration_seconds_bucket{{{of},le="+Inf"}} 3',
        "live_runs 1",
        "live_expansions 1",
        "waiting_approvals 1",
    ]:
        assert f"bailiwick_{sample}" in lines


@pytest.mark.parametrize("carrier", ["meta", "header"])
def test_the_span_joins_the_trace_and_parents_the_server(desk, agent, collector, carrier):
    received = context_at_server(agent, desk, carrier, PARENT)
    eventually(lambda: collector.spans, "a span arrives")

    [span] = collector.spans
    assert (span["traceId"], span["parentSpanId"]) == (TRACE, SPAN)
    assert received == f"00-{TRACE}-{span['spanId']}-01"
    assert span["name"] == "tools/call get_ticket"
    assert attributes(span)["bailiwick.outcome"] == "succeeded"
    assert collector.posts == {("/v1/traces", f"Bearer {SECRET}")}


@pytest.mark.parametrize("carrier", ["meta", "header"])
def test_with_tracing_off_only_a_valid_context_is_carried(project, desk, carrier):
    project.serve(desk)
    agent = project.start(READ)
    assert context_at_server(agent, desk, carrier, PARENT) == PARENT
    for malformed in (PARENT.upper(), f"{PARENT}-more", PARENT.replace(SPAN, "0" * 16), "text"):
        assert context_at_server(agent, desk, carrier, malformed) is None


def test_a_stalled_collector_holds_up_no_call(desk, agent, collector):
    collector.answering.clear()
    agent.allowed(desk, "get_ticket", id=1)
    eventually(lambda: collector.posts, "the collector is stalled")
    agent.allowed(desk, "get_ticket", id=1)
    assert not collector.spans


def test_nothing_planted_reaches_a_metric_span_or_log(project, desk, agent, collector):
    agent.allowed(desk, "get_ticket", id=1, view=BODY)
    for planted in (BODY, SECRET):
        agent.refused(desk, "get_ticket", id=planted)
        agent.call(f"desk__{planted}")
        agent.request(planted)
    eventually(lambda: len(collector.spans) == 7, "every span arrives")

    seen = scrape(project, agent) + json.dumps(collector.spans) + project.log.read_text()
    assert "planted" not in seen


def test_web_requests_get_spans_without_their_addresses(web, collector):
    site = web.site()
    web.configure(**collector.settings)
    grants, header = [{"read": f"{site.url}/**"}], f"traceparent: {PARENT}"
    assert web.curl(grants, "-H", header, f"{site.url}/{BODY}?q={BODY}").status == 0

    [span] = [span for span in collector.spans if span["name"] == "GET"]
    assert span["parentSpanId"] == SPAN
    assert span["spanId"] in site.received[0].headers["traceparent"]
    assert BODY not in json.dumps(collector.spans)


def test_the_review_names_the_collector(project, collector):
    project.write("bailiwick.yaml", {"policy": {"ceiling": "any"}, **collector.settings})
    shown = project.on_terminal("run", *project.plan(), "--", "true", answer="n").output
    assert f"127.0.0.1:{collector.server_port}" in shown
