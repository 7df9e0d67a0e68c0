"""Starting each measured proxy, with the calls that it must allow and refuse."""

import json
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

from harness.issuer import Issuer
from harness.process import LOOPBACK, Process, free_port
from harness.programs import output_of

CONFIG = Path(__file__).parent / "config"
LABELLED = 1_000_000
FILE_COUNT = 1000


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, str | int]
    cycle: int | None = None
    """Where `{n}` in the arguments wraps. Without it, no two calls are alike."""


@dataclass(frozen=True)
class Proxy:
    process: Process
    url: str
    allowed: Call
    token: str | None = None
    refused: tuple[Call, ...] = ()
    refusal_mark: str = ""
    """Text that tells a refusal from any other failure."""


@dataclass(frozen=True)
class Site:
    """What a proxy is started with."""

    program: Path
    folder: Path
    core: int
    backend: str

    def configure(self, name: str, **values: str | int) -> Path:
        template = Template((CONFIG / name).read_text())
        path = self.folder / name
        path.write_text(template.substitute(values, backend=self.backend))
        return path


GET_TICKET = Call("desk__get_ticket", {"id": "T-{n}"})
DELETE_TICKET = Call("desk__delete_ticket", {"id": "T-1"})


@contextmanager
def nginx(site: Site) -> Iterator[Proxy]:
    port = free_port()
    config = site.configure("nginx.conf", port=port)
    arguments = ("-e", "stderr", "-p", str(site.folder), "-c", str(config))
    with Process([site.program, *arguments], site.core) as process:
        process.await_port(port)
        allowed = Call("get_ticket", GET_TICKET.arguments)
        yield Proxy(process, f"http://{LOOPBACK}:{port}/mcp", allowed)


@contextmanager
def mcp_proxy(site: Site) -> Iterator[Proxy]:
    port = free_port()
    origin = f"http://{LOOPBACK}:{port}"
    issuer = Issuer(site.folder)
    claims = {"iss": "https://issuer.example", "aud": origin, "scope": "desk:read"}
    token = issuer.token({**claims, "sub": "agent"})
    with issuer.published() as jwks_uri:
        config = site.configure(
            "mcp-proxy.toml",
            port=port,
            jwks_uri=jwks_uri,
            admin_token=secrets.token_hex(),
            **claims,
        )
        with Process([site.program, "--config", config], site.core) as process:
            process.await_port(port)
            mark = "is not authorized to call tool"
            yield Proxy(process, f"{origin}/", GET_TICKET, token, (DELETE_TICKET,), mark)


@contextmanager
def bailiwick_read(site: Site) -> Iterator[Proxy]:
    outside_where = Call("desk__get_ticket", {"id": "X-1"})
    in_never = Call("desk__get_ticket", {"id": "T-0"})
    with _bailiwick(site, GET_TICKET, DELETE_TICKET, outside_where, in_never) as proxy:
        yield proxy


@contextmanager
def bailiwick_labelled(site: Site) -> Iterator[Proxy]:
    with bailiwick_read(site) as proxy:
        # Each key sorts next to a ticket that is read, so that look-ups range over the whole table.
        keys = ((f"ticket\x01T-{number}-note",) for number in range(LABELLED))
        with closing(sqlite3.connect(site.folder / "state/store.db")) as store, store:
            source = {"resource": "ticket:T-1", "run": "earlier", "time": 0}
            label = json.dumps({"untrusted": {"first": [source], "more": False}})
            text = store.execute("INSERT INTO label_texts (label) VALUES (?)", [label]).lastrowid
            store.executemany(f"INSERT INTO labels VALUES (0, ?, 1, NULL, {text})", keys)
        yield proxy


@contextmanager
def bailiwick_file(site: Site) -> Iterator[Proxy]:
    def read(path: str) -> Call:
        return Call("desk__read_file", {"path": str(site.folder / path)}, FILE_COUNT)

    allowed, refused = "data/reports/{n}.md", ("private.md", "data/.env")
    (site.folder / "data/reports").mkdir(parents=True)
    for path in (*refused, *(allowed.format(n=n) for n in range(FILE_COUNT))):
        (site.folder / path).write_text("text\n")
    with _bailiwick(site, read(allowed), *map(read, refused)) as proxy:
        yield proxy


@contextmanager
def bailiwick_change(site: Site) -> Iterator[Proxy]:
    allowed = Call("desk__add_credit", {"id": "C-{n}", "amount": 1})
    outside_where = Call("desk__add_credit", {"id": "C-1", "amount": 51})
    with _bailiwick(site, allowed, outside_where) as proxy:
        yield proxy


@contextmanager
def _bailiwick(site: Site, allowed: Call, *refused: Call) -> Iterator[Proxy]:
    site.configure("bailiwick.yaml")
    for name in ("desk.yaml", "plan.yaml"):
        shutil.copy(CONFIG / name, site.folder)
    (site.folder / "data").mkdir(exist_ok=True)
    env = {"HOME": str(site.folder), "BAILIWICK_HOME": str(site.folder / "state")}

    def command(*arguments: str) -> str:
        return output_of(site.program, *arguments, cwd=site.folder, env=env)

    serve = ("serve", "--listen", f"{LOOPBACK}:0", "--json")
    with Process([site.program, *serve], site.core, site.folder, env) as process:
        process.read_line()
        run = json.loads(command("start", "--plan", "plan.yaml", "--yes", "--json"))
        mark = '"verdict": "deny"'
        yield Proxy(process, run["mcp_url"], allowed, run["token"], refused, mark)
    command("audit", "verify")
