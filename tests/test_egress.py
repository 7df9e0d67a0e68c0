"""What the proxy lets out, judged by what the mock sites received."""

import threading
import time

import pytest

from harness.web import make_certificate


@pytest.mark.parametrize(
    ("verb", "arguments"),
    [
        ("read", []),
        ("read", ["--head"]),
        ("delete", ["-X", "DELETE"]),
        ("send", ["-d", "data"]),
        ("send", ["-X", "OPTIONS"]),
        ("send", ["-X", "GET", "-d", "data"]),
        ("send", ["-X", "GET", "-d", "data", "-H", "Transfer-Encoding: chunked"]),
        ("send", ["-H", "X-HTTP-Method-Override: PUT"]),
    ],
)
def test_a_request_needs_its_own_verb(web, verb, arguments):
    site = web.site()
    others = [{other: f"{site.url}/**"} for other in ("read", "send", "delete") if other != verb]

    assert web.curl(others, *arguments, site.url).status != 0
    assert site.connections == 0
    assert web.curl([{verb: f"{site.url}/**"}], *arguments, site.url).status == 0
    assert [request.body for request in site.received] == [b"data" * ("-d" in arguments)]


def test_each_request_of_a_connection_is_decided_by_its_path(web):
    site = web.site()
    web.configure(never=[{"read": f"{site.url}/docs/secret"}])
    paths = [
        "docs/a",
        "admin",
        "docs/../admin",
        "docs/%2e%2e/admin",
        "docs-old",
        "docs/secret",
        "docs/b",
    ]

    web.curl([{"read": f"{site.url}/docs/**"}], "--path-as-is", *(f"{site.url}/{p}" for p in paths))

    assert (site.seen, site.connections) == (["GET /docs/a", "GET /docs/b"], 1)


def test_limits_apply_to_requests(web):
    site = web.site()
    grant = {"read": f"{site.url}/**", "max_calls": 2, "where": {"query.q": {"max_length": 3}}}

    web.curl([grant], *(f"{site.url}/?q={value}" for value in ("long", "a", "b", "c")))

    assert site.seen == ["GET /?q=a", "GET /?q=b"]


def test_each_redirect_is_its_own_request(web):
    site, other = web.site(), web.site()
    site.pages["/away"] = lambda visit: visit.reply(status=302, location=other.url)
    first = {"read": f"{site.url}/**"}

    assert web.curl([first], "-L", f"{site.url}/away").status != 0
    assert other.connections == 0
    assert web.curl([first, {"read": f"{other.url}/**"}], "-L", f"{site.url}/away").status == 0


@pytest.mark.parametrize("host", ["127.0.0.1", "0x7f.1", "2130706433", "[::ffff:7f00:1]"])
def test_every_spelling_of_a_host_gets_one_verdict(web, host):
    site = web.site(secure=False)
    grants = [{"read": "http://**:*/**", "private": True}]
    request = ["--request-target", f"http://{host}:{site.port}/", site.url]

    assert web.curl(grants, *request).status == 0
    web.configure(never=[{"read": f"{site.url}/**"}])
    assert "never" in web.curl(grants, *request).stdout
    assert [seen.headers["Host"] for seen in site.received] == [f"127.0.0.1:{site.port}"]


def test_case_and_a_final_dot_make_no_other_host(web):
    site = web.site()

    web.curl([{"read": f"{site.url}/**"}], f"https://LocalHost.:{site.port}/")

    assert site.seen == ["GET /"]


def test_an_internal_address_takes_its_name_or_private(web):
    site = web.site()
    anywhere = {"read": "https://**:*/**"}

    assert "internal address" in web.curl([anywhere], site.url).stdout
    assert site.connections == 0
    assert web.curl([anywhere | {"private": True}], site.url).status == 0


def test_the_ceiling_must_open_an_internal_address_too(web):
    site = web.site()
    anywhere = {"read": "https://**:*/**"}
    plans = [[anywhere | {"private": True}], [{"read": f"{site.url}/**"}]]

    web.configure(ceiling=[anywhere])
    for grants in plans:
        assert "`private`" in web.curl(grants, site.url).stderr
    assert site.connections == 0
    web.configure(ceiling=[anywhere | {"private": True}])
    assert [web.curl(grants, site.url).status for grants in plans] == [0, 0]


def test_an_idle_connection_lends_no_leave_to_another_grant(web):
    site = web.site()
    grants = [{"read": f"{site.url}/named"}, {"read": "https://**:*/**"}]
    # Otherwise the second request would wait for a person, and never get as far as the pool.
    web.configure(labels={"trusted": [f"{site.url}/named"]})

    web.curl(grants, f"{site.url}/named", f"{site.url}/other")

    assert site.seen == ["GET /named"]


def test_the_tunnel_the_server_name_and_the_host_header_must_agree(web):
    site = web.site()
    grants = [{"read": f"https://{host}:*/**"} for host in ("localhost", "api.localhost")]
    other = f"api.localhost:{site.port}"

    header = web.curl(grants, "-H", f"Host: {other}", site.url)
    target = web.curl(grants, "--request-target", f"https://{other}/", site.url)
    name = web.raw(grants, f"tunnel('localhost:{site.port}', 'api.localhost')")

    assert "Host header names another" in header.stdout
    assert "URL names another" in target.stdout
    assert "TLS server name names another" in name.stderr
    assert site.connections == 0
    assert web.curl(grants, site.url).status == 0


def test_a_tunnel_carries_plain_http_and_nothing_else(web):
    site = web.site(secure=False)
    grants = [{"read": f"{site.url}/**"}, {"send": f"{site.url}/**"}]
    script = f"s = tunnel('127.0.0.1:{site.port}'); s.sendall(b'SSH-2.0-x\\r\\n'); head(s); head(s)"

    assert "not HTTP" in web.raw(grants, script).stderr
    assert site.connections == 0
    assert web.curl(grants, "--proxytunnel", site.url).status == 0


def test_a_server_with_an_unknown_certificate_gets_no_request(web, project):
    site = web.site()
    project.env["SSL_CERT_FILE"] = str(make_certificate(project.scratch)[0])

    outcome = web.curl([{"read": f"{site.url}/**"}], "--insecure", site.url)

    assert "certificate" in outcome.stdout
    assert site.seen == []


def test_headers_for_the_proxy_and_the_runs_token_go_no_further(web):
    site = web.site(secure=False)
    headers = "-H 'Proxy-Authorization: x' -H 'Connection: x-hop' -H 'X-Hop: 1' -H 'X-Kept: 1'"
    script = f'curl -s {headers} --oauth2-bearer "$BAILIWICK_TOKEN" {site.url}'

    web.shell([{"read": f"{site.url}/**"}], script)

    names = {name.lower() for name in site.received[0].headers}
    assert names == {"host", "user-agent", "accept", "x-kept"}


def test_the_record_holds_no_query_or_header(web):
    site = web.site()
    urls = [f"{site.url}/{path}?key=planted-query" for path in ("granted", "refused")]

    web.curl([{"read": f"{site.url}/granted"}], "-H", "X-Key: planted-header", *urls)

    record = web.record()
    assert f"{site.url}/granted" in record
    assert f"{site.url}/refused" in record
    assert "planted" not in record


def test_large_bodies_pass_whole_both_ways(web):
    site = web.site()
    site.pages["/echo"] = lambda visit: visit.reply(site.received[-1].body)
    script = f"""cd /tmp; head -c 20000000 /dev/urandom > sent
        curl -sS -T sent {site.url}/echo | cmp - sent &&
        curl -sS -T - {site.url}/echo < sent | cmp - sent"""

    assert web.shell([{"send": f"{site.url}/**"}], script).status == 0


def test_a_websocket_is_a_send(web):
    site = web.site()

    def shout(visit):
        visit.accept_websocket()
        visit.wfile.write(b"\x81\x02" + visit.rfile.read(8)[6:].upper())

    site.pages["/ws"] = shout
    script = f"""s, status = websocket({site.port}); print(status)
if " 101 " in status: s.sendall(b"\\x81\\x82\\0\\0\\0\\0hi"); print(message(s))"""

    assert " 403 " in web.raw([{"read": f"{site.url}/**"}], script).stdout
    assert site.connections == 0
    assert web.raw([{"send": f"{site.url}/**"}], script).stdout.endswith("HI\n")


def test_expiry_closes_an_open_stream(web):
    site, closed = web.site(), threading.Event()

    def endless(visit):
        try:
            visit.stream(time.sleep(0.02) or b"data: x\n\n" for _ in range(500))
        except OSError:
            closed.set()

    site.pages["/events"] = endless

    outcome = web.curl([{"read": f"{site.url}/**"}], "-N", f"{site.url}/events", ttl="1s")

    assert "data: x" in outcome.stdout
    assert closed.wait(2)


def test_the_operators_proxy_is_used_except_for_this_machine(web, project):
    site, onward = web.site(), web.site(secure=False)
    address = onward.url.replace("//", "//user:dummy%40password@")
    project.env |= {"HTTPS_PROXY": address, "HTTP_PROXY": address}
    host = f"api.localhost:{site.port}"
    onward.pages[host] = lambda visit: visit.splice_to(site.port)
    urls = [f"https://{host}/a", f"http://{host}/b", f"{site.url}/c"]

    outcome = web.curl([{"read": urls, "private": True}], *urls)

    assert outcome.status == 0, outcome.output
    assert onward.seen == [f"CONNECT {host}", f"GET {urls[1]}"]
    assert site.seen == ["GET /a", "GET /c"]
    assert all("Proxy-Authorization" in request.headers for request in onward.received)
    assert not any("Proxy-Authorization" in request.headers for request in site.received)
