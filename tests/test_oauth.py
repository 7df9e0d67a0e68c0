"""`login` and `logout`, and the tokens that the gateway then holds."""

import http.client
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from harness import BINARY
from harness.authorization import Authorization
from harness.waiting import DEADLINE

GRANT = {"call": "tool:notes/*"}


@pytest.fixture
def notes(project):
    return project.mock("notes", tools=["look"])


@pytest.fixture
def issuer(project, notes):
    issuer = Authorization(project, notes)
    project.configure(notes)
    return issuer


def visit(url):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=DEADLINE)
    connection.request("GET", f"{parts.path}?{parts.query}")
    with connection.getresponse() as response:
        return response.status


def login(project, issuer, **changes):
    """Plays the browser, and returns the exit status."""
    command = [BINARY, "login", "notes", "--yes"]
    with subprocess.Popen(
        command, cwd=project.root, env=project.env, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            url = next(line.strip() for line in process.stderr if line.startswith("http"))
            assert visit(issuer.consent(url, state="another")) == 400
            assert visit(issuer.consent(url, **changes)) == 200
            return process.wait(DEADLINE)
        finally:
            process.kill()


def test_a_running_gateway_follows_login_and_logout(project, notes, issuer):
    assert "bailiwick login notes" in project.fails("pin", "--yes").stderr
    project.serve()
    assert login(project, issuer) == 0
    assert issuer.asked["scope"] == "notes"
    tokens = [*issuer.access, *issuer.refresh]
    notes.implement("look", lambda: tokens)
    agent = project.start(GRANT)

    assert agent.call("notes__look").text == '["[redacted]", "[redacted]"]'
    files = [file for file in project.folder.rglob("*") if file.is_file()]
    [kept] = [file for file in files if tokens[0].encode() in file.read_bytes()]
    assert (kept.parent, kept.stat().st_mode & 0o777) == (project.state / "oauth.v1", 0o600)

    project.succeeds("logout", "notes")
    assert "bailiwick login notes" in agent.call("notes__look").text
    assert len(notes.calls) == 1


def test_several_processes_renew_a_token_once(project, issuer):
    issuer.lifetime = 1
    assert login(project, issuer) == 0
    issuer.lifetime = 3600
    time.sleep(1)

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: project.succeeds("profile", "notes", "--yes"), range(4)))

    assert (len(issuer.access), issuer.refusals) == (2, [])


@pytest.mark.parametrize("lifetime", [0, 3600], ids=["at renewal", "at the server"])
def test_a_revoked_login_says_what_to_do(project, issuer, lifetime):
    issuer.lifetime = lifetime
    assert login(project, issuer) == 0
    issuer.access.clear()
    issuer.refresh.clear()

    assert "bailiwick login notes" in project.fails("pin", "--yes").stderr


def test_openid_discovery_with_a_given_client_and_scopes(project, notes):
    issuer = Authorization(project, notes, discovery="/t/.well-known/openid-configuration")
    issuer.clients["mine"] = None
    notes.settings["credential"] |= {"client_id": "mine", "scopes": ["a", "b"]}
    project.configure(notes)

    assert login(project, issuer) == 0
    assert (issuer.asked["scope"], list(issuer.clients)) == ("a b", ["mine"])
    project.succeeds("pin", "--yes")


@pytest.mark.parametrize("name", ["https://other.example", None])
def test_a_code_from_another_issuer_is_not_redeemed(project, issuer, name):
    assert login(project, issuer, iss=name) != 0
    assert "POST /token" not in issuer.site.seen


@pytest.mark.parametrize(
    ("document", "change", "cause"),
    [
        ("protected", {"resource": "https://other.example/mcp"}, "another resource"),
        ("metadata", {"issuer": "https://other.example"}, "another issuer"),
        ("metadata", {"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        ("metadata", {"authorization_endpoint": "javascript:void(0)"}, "https"),
        ("metadata", {"registration_endpoint": None}, "client_id"),
    ],
)
def test_bad_metadata_is_refused(project, issuer, document, change, cause):
    getattr(issuer, document).update(change)

    assert cause in project.fails("login", "notes", "--yes").stderr
    assert not issuer.clients


def test_an_unaccepted_or_mixed_configuration_contacts_nothing(project, notes, issuer):
    assert "--yes" in project.fails("login", "notes").stderr
    notes.settings["credential"]["env"] = "TOKEN"
    project.configure(notes)
    assert "takes only" in project.fails("login", "notes", "--yes").stderr
    assert not issuer.site.seen
