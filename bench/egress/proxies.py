"""Starting the origin and each measured proxy, with a shell that is its client."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

from harness import BenchError
from harness.machine import Cores
from harness.process import LOOPBACK, Process, free_port
from harness.programs import output_of, system_program

CONFIG = Path(__file__).parent / "config"
GIB = 1 << 30
BATCH_SECONDS = 120


@dataclass(frozen=True)
class Proxy:
    process: Process
    shell: Process
    url: str

    def fetch(self, path: str, count: int, status: int = 200, options: str = "") -> None:
        """Fails unless every request is answered whole, with `status`."""
        outcome = "'%{exitcode}:%{http_code}\\n'"
        curl = f"curl -s {options} -o /dev/null -w {outcome} '{self.url}/{path}?n=[1-{count}]'"
        self.shell.write_line(f"echo $({curl} 2>/dev/null | sort | uniq -c)")
        if (counted := self.shell.read_line(BATCH_SECONDS)) != f"{count} 0:{status}":
            raise BenchError(f"/{path} was answered with: {counted}")


@dataclass(frozen=True)
class Site:
    """What a proxy is started with."""

    folder: Path
    cores: Cores
    origin: int

    @property
    def certificate(self) -> Path:
        return self.folder / "certificate.pem"

    @contextmanager
    def nginx(self, role: str, port: int, core: int) -> Iterator[Process]:
        config = self.folder / f"{role}.conf"
        config.write_text(
            Template((CONFIG / "nginx.conf").read_text()).substitute(
                certificate=self.certificate,
                key=self.folder / "key.pem",
                origin=self.origin,
                port=port,
                role=(CONFIG / config.name).read_text(),
            )
        )
        arguments = ("-e", "stderr", "-p", str(self.folder), "-c", str(config))
        with Process([system_program("nginx", "nginx"), *arguments], core) as process:
            process.await_port(port)
            yield process


@contextmanager
def origin(folder: Path, cores: Cores) -> Iterator[Site]:
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=origin "
        f"-addext subjectAltName=IP:{LOOPBACK} -addext basicConstraints=CA:FALSE "
        "-out certificate.pem -keyout key.pem"
    )
    output_of(system_program("openssl", "openssl"), *request.split(), cwd=folder)
    with (folder / "large").open("wb") as sparse:
        sparse.truncate(GIB)
    site = Site(folder, cores, free_port())
    with site.nginx("origin", site.origin, cores.load):
        yield site


@contextmanager
def nginx(site: Site) -> Iterator[Proxy]:
    port, trust = free_port(), {"CURL_CA_BUNDLE": str(site.certificate)}
    with (
        site.nginx("proxy", port, site.cores.measured) as process,
        Process(["sh"], site.cores.load, env=trust) as shell,
    ):
        yield Proxy(process, shell, f"https://{LOOPBACK}:{port}")


@contextmanager
def bailiwick(site: Site, program: Path) -> Iterator[Proxy]:
    url, project = f"https://{LOOPBACK}:{site.origin}", site.folder / "project"
    plan = {
        "intent": "Download",
        "ttl": "1h",
        "grants": [{"read": [f"{url}/small", f"{url}/large"]}],
    }
    project.mkdir()
    (project / "plan.yaml").write_text(json.dumps(plan))
    (project / "bailiwick.yaml").write_text(json.dumps({"policy": {"ceiling": plan["grants"]}}))
    env = {
        "HOME": str(project),
        "BAILIWICK_HOME": str(site.folder / "state"),
        "SSL_CERT_FILE": str(site.certificate),
    }
    shell = ("taskset", "-c", str(site.cores.load), "sh")
    run = (program, "run", "--plan", "plan.yaml", "--yes", "--", *shell)
    with Process(run, site.cores.measured, project, env) as process:
        proxy = Proxy(process, process, url)
        proxy.fetch("key.pem", 1, status=403)
        yield proxy
        process.close_stdin()
        process.wait(BATCH_SECONDS)
    output_of(program, "audit", "verify", cwd=project, env=env)
