"""Ordinary clients use the proxy with no set-up, verify it, and show why they were refused."""

import hashlib
import io
import json
import os
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

PRINT_FAILURE = "catch(e => { console.error(e); process.exit(1) })"
CLIENTS = {
    "curl": ["curl", "-sS", "--fail-with-body"],
    "urllib": [
        "python3",
        "-c",
        "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())",
    ],
    "requests": [
        "python3",
        "-c",
        "import sys; from pip._vendor import requests; print(requests.get(sys.argv[1]).text)",
    ],
    "httpx": ["python3", "-c", "import sys, httpx2; print(httpx2.get(sys.argv[1]).text)"],
    "node fetch": [
        "node",
        "-e",
        f"fetch(process.argv[1]).then(r => r.text()).then(console.log).{PRINT_FAILURE}",
    ],
    "node get": [
        "node",
        "-e",
        "const u = process.argv[1]; require(u.split(':')[0]).get(u, r => r.pipe(process.stdout))",
    ],
}


@pytest.mark.parametrize("secure", [True, False], ids=["https", "http"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_reaches_the_granted_site_only(web, client, secure):
    granted, other = web.site(secure), web.site(secure)
    grants = [{"read": f"{granted.url}/**"}]

    allowed = web.run(grants, *CLIENTS[client], f"{granted.url}/page")
    refused = web.run(grants, *CLIENTS[client], f"{other.url}/page")

    assert "hello from the mock" in allowed.stdout, allowed.output
    assert f"Bailiwick: This run may not read {other.url}/" in refused.output
    assert (granted.seen, other.connections) == (["GET /page"], 0)


def test_a_client_that_ignores_the_proxy_has_no_route(web):
    site = web.site()

    outcome = web.curl([{"read": f"{site.url}/**"}], "--noproxy", "*", site.url)

    assert outcome.status != 0
    assert site.connections == 0


def test_node_still_reaches_a_server_inside_the_sandbox(web):
    script = """const server = http.createServer((_, r) => r.end('inside')).listen(0, async () => {
        console.log(await (await fetch(`http://127.0.0.1:${server.address().port}`)).text());
        process.exit()
    })"""

    assert web.run([], "node", "-e", script).stdout == "inside\n"


def test_the_mcp_url_works_through_the_proxy_and_around_it(web):
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    call = f"""curl -sS --json '{ping}' --oauth2-bearer "$BAILIWICK_TOKEN" "$BAILIWICK_MCP_URL" """

    outcome = web.shell([], f"{call}; {call} -p; {call} --noproxy '*'")

    assert outcome.stdout.count('"result"') == 3, outcome.output


def test_git_clones(web, project):
    site, other = web.site(), web.site()
    origin = project.scratch / "origin"
    commit = "git -c user.name=a -c user.email=a@mock.test commit -q --allow-empty -m first"
    script = f"git init -q {origin} && cd {origin} && {commit} && git update-server-info"
    subprocess.run(script, shell=True, check=True, env=project.env)
    for file in filter(lambda path: path.is_file(), (origin / ".git").rglob("*")):
        site.pages[f"/{file.relative_to(origin / '.git')}"] = file.read_bytes()
    grants = [{"read": f"{site.url}/**"}]
    clone = "cd /tmp && git clone -q {} copy && git -C copy log --format=%s"

    assert web.shell(grants, clone.format(site.url)).stdout == "first\n"
    assert "Bailiwick: This run may not" in web.shell(grants, clone.format(other.url)).stderr
    assert other.connections == 0


def test_pip_downloads(web):
    site, other = web.site(), web.site()
    wheel, name = io.BytesIO(), "tiny-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny-1.0.dist-info/METADATA", "Name: tiny\nVersion: 1.0\n")
        archive.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    link = f'<a href="/{name}">{name}</a>'.encode()
    site.pages["/tiny/"] = lambda visit: visit.reply(link, content_type="text/html")
    site.pages[f"/{name}"] = wheel.getvalue()
    grants = [{"read": f"{site.url}/**"}]
    pip = "python3 -m pip --disable-pip-version-check download --retries 1 -d /tmp tiny -i"

    allowed = web.run(grants, *pip.split(), site.url)
    refused = web.run(grants, *pip.split(), other.url)

    assert "Successfully downloaded tiny" in allowed.stdout, allowed.output
    assert "Bailiwick: This run may not" in refused.stderr
    assert other.connections == 0


def test_npm_installs(web):
    site, other = web.site(), web.site()
    package, packed = {"name": "tiny", "version": "1.0.0"}, io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        text, member = json.dumps(package).encode(), tarfile.TarInfo("package/package.json")
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text))
    site.pages["/tiny.tgz"] = packed.getvalue()
    dist = {
        "tarball": f"{site.url}/tiny.tgz",
        "shasum": hashlib.sha1(packed.getvalue()).hexdigest(),
    }
    listing = {"name": "tiny", "versions": {"1.0.0": package | {"dist": dist}}}
    site.pages["/tiny"] = json.dumps(listing).encode()
    grants = [{"read": f"{site.url}/**"}]
    install = "cd /tmp && npm install --no-audit --no-update-notifier tiny --registry"

    allowed = web.shell(grants, f"{install} {site.url}")
    refused = web.shell(grants, f"{install} {other.url}")

    assert "added 1 package" in allowed.stdout, allowed.output
    assert "Bailiwick: This run may not" in refused.stderr
    assert other.connections == 0


def test_cargo_reads_an_index(web, project):
    site, other = web.site(), web.site()
    site.pages["/config.json"] = json.dumps({"dl": site.url}).encode()
    entry = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "0" * 64}
    site.pages["/ti/ny/tiny"] = json.dumps(entry).encode()
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    script = """cd /tmp && cargo new -q --vcs none job && cd job &&
        CARGO_REGISTRIES_MOCK_INDEX=sparse+{}/ cargo add tiny --registry mock"""
    grants = [{"read": f"{site.url}/**"}]

    allowed = web.shell(grants, script.format(site.url), use=["cargo"])
    refused = web.shell(grants, script.format(other.url), use=["cargo"])

    assert "Adding tiny v1.0.0" in allowed.stderr
    assert "Bailiwick: This run may not" in refused.stderr
    assert other.connections == 0
