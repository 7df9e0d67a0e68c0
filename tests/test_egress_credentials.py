"""A host's credential is added at the proxy, goes to that host only, and never comes back."""

import gzip
import threading
import time

import pytest

SECRET = "dummy-host-credential-7f3a"
STARS = "*" * len(SECRET)


@pytest.fixture
def site(web, project):
    site = web.site()
    project.env["API_KEY"] = SECRET
    entrust(web, site.url, env="API_KEY", header="x-api-key")
    return site


def entrust(web, url, **credential):
    web.configure(hosts={"api": {"url": url, "credential": credential}})


def reading(*sites):
    return [{"read": f"{site.url}/**"} for site in sites]


def test_it_replaces_whatever_the_agent_sent(web, site):
    theirs = ["-H", "X-Api-Key: theirs", "-H", "x_api_key: theirs", "--oauth2-bearer", "theirs"]

    web.curl(reading(site), *theirs, "-b", "session=theirs", site.url)

    assert site.received[0].headers.get_all("x-api-key") == [SECRET]
    assert "theirs" not in str(site.received[0].headers)


def test_it_goes_to_its_own_port_and_path_only(web, site):
    other = web.site()
    entrust(web, f"{site.url}/v1", env="API_KEY")
    site.pages["/v1/away"] = lambda visit: visit.reply(status=302, location=other.url)

    web.curl(reading(site, other), "-L", f"{site.url}/v1/away", f"{site.url}/v10")

    sent = [request.headers["Authorization"] for request in site.received + other.received]
    assert sent == [f"Bearer {SECRET}", None, None]


def test_it_is_masked_in_headers_and_bodies_and_absent_from_the_record(web, site):
    secret = SECRET.encode()
    site.pages["/whole"] = lambda visit: visit.reply(b"<%b> dummy" % secret, x_echo=SECRET)
    site.pages["/split"] = lambda visit: visit.stream(
        time.sleep(0.002) or bytes([byte]) for byte in b"[%b]" % secret
    )

    outcome = web.curl(reading(site), "-i", f"{site.url}/whole", f"{site.url}/split")

    assert outcome.status == 0, outcome.output
    for masked in (f"x-echo: {STARS}", f"<{STARS}> dummy", f"[{STARS}]"):
        assert masked in outcome.stdout
    assert SECRET not in outcome.output + web.record()


def test_masking_does_not_delay_an_event(web, site):
    acknowledged = threading.Event()

    def events():
        yield b"data: dummy\n\n"
        yield b"data: %r\n\n" % acknowledged.wait(5)

    site.pages["/events"] = lambda visit: visit.stream(events())
    site.pages["/seen"] = lambda visit: acknowledged.set() or visit.reply()
    script = f"curl -sN {site.url}/events | (read line; read line; curl -s {site.url}/seen; cat)"

    assert "data: True" in web.shell(reading(site), script).stdout


def test_a_reply_that_is_compressed_anyway_is_withheld(web, site):
    packed = gzip.compress(SECRET.encode())
    site.pages["/"] = lambda visit: visit.reply(packed, content_encoding="gzip")

    outcome = web.curl(reading(site), "--compressed", site.url)

    assert site.received[0].headers["Accept-Encoding"] == "identity"
    assert "compressed" in outcome.stdout
    assert SECRET not in outcome.output


def test_it_is_masked_across_the_fragments_of_a_websocket_message(web, site):
    def tell(visit):
        visit.accept_websocket()
        for first, text in [(0x01, SECRET[:9]), (0x80, SECRET[9:]), (0x81, "dummy")]:
            visit.wfile.write(bytes([first, len(text)]) + text.encode())
        visit.rfile.read(1)

    site.pages["/ws"] = tell
    script = f"s, _ = websocket({site.port}); print(message(s), message(s))"

    assert web.raw([{"send": f"{site.url}/**"}], script).stdout == f"{STARS} dummy\n"


def test_a_missing_one_stops_the_request(web, project, site):
    del project.env["API_KEY"]

    assert "API_KEY" in web.curl(reading(site), site.url).stdout
    assert site.connections == 0


def test_its_file_cannot_be_read_under_any_grant(web, project, site):
    project.write("keys/api", SECRET + "\n")
    project.write("keys/note", "a note\n")
    entrust(web, site.url, file="./keys/api")

    outcome = web.shell([*reading(site), {"read": "file:./**"}], f"cat keys/*; curl -s {site.url}")

    assert site.received[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert "a note" in outcome.stdout
    assert SECRET not in outcome.output


def test_its_command_runs_once_when_needed_and_cannot_be_changed(web, project, site):
    runs = project.scratch / "runs"
    script = project.write("key.sh", f"echo ran >> {runs}; echo $API_KEY")
    entrust(web, site.url, command=["sh", "./key.sh"])
    grants = [*reading(site), {"read": "file:./**"}, {"write": "file:./**"}]

    assert "sh ./key.sh" in project.succeeds("plan", *project.plan(*grants)).stdout
    web.shell(grants, "echo changed > key.sh")
    assert "changed" not in script.read_text()
    assert not runs.exists()
    web.curl(grants, site.url, site.url)
    assert runs.read_text() == "ran\n"
    assert site.received[1].headers["Authorization"] == f"Bearer {SECRET}"


@pytest.mark.parametrize("source", [{"file": "./key"}, {"command": ["cat", "key"]}])
def test_a_server_takes_the_same_sources(project, source):
    project.write("key", SECRET)
    desk = project.mock("desk", settings={"credential": source}, tools=["echo"])
    project.serve(desk)

    project.start({"call": "tool:desk/echo"}).allowed(desk, "echo")

    assert {headers["Authorization"] for headers in desk.headers} == {f"Bearer {SECRET}"}
