"""Web servers on loopback that record what reaches them, with a certificate authority."""

import base64
import hashlib
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .project import DATA

WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def make_certificate(folder):
    """Returns a self-signed certificate for loopback, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    names = "subjectAltName=DNS:localhost,DNS:api.localhost,IP:127.0.0.1"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock"
    extensions = ["-addext", names, "-addext", "basicConstraints=critical,CA:FALSE"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *extensions, *files], check=True, capture_output=True)
    return certificate, key


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes


class Visit(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.attend
        raise AttributeError(name)

    def log_message(self, *_):
        pass

    def attend(self):
        self.server.received.append(Received(self.command, self.path, self.headers, self.body()))
        page = self.server.pages.get(self.path.partition("?")[0], self.server.other_pages)
        if callable(page):
            page(self)
        else:
            self.reply(page)

    def body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, body=b"", status=200, **headers):
        self.head(status, content_length=len(body), **headers)
        if self.command != "HEAD":
            self.wfile.write(body)

    def head(self, status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def stream(self, chunks):
        self.head(transfer_encoding="chunked", content_type="text/event-stream")
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def accept_websocket(self):
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode())
        proof = base64.b64encode(digest.digest()).decode()
        self.head(101, upgrade="websocket", connection="Upgrade", sec_websocket_accept=proof)
        self.close_connection = True

    def splice_to(self, port):
        """Answers a CONNECT as a proxy does."""
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", port)) as onward:
            self.head()
            threading.Thread(target=pump, args=(onward, self.connection), daemon=True).start()
            pump(self.connection, onward)


def pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


class WebMock(ThreadingHTTPServer):
    """`pages` maps a path to its bytes, or to a function that answers the `Visit`."""

    def __init__(self, identity=None):
        super().__init__(("127.0.0.1", 0), Visit)
        self.pages, self.other_pages = {}, b"hello from the mock\n"
        self.received, self.connections = [], 0
        self.tls = identity and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if self.tls:
            self.tls.load_cert_chain(*identity)
        self.port = self.server_port
        self.url = f"https://localhost:{self.port}" if self.tls else f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def seen(self):
        return [f"{request.method} {request.path}" for request in self.received]

    def finish_request(self, request, address):
        self.connections += 1
        with suppress(OSError):
            secured = self.tls.wrap_socket(request, server_side=True) if self.tls else request
            with secured:
                super().finish_request(secured, address)

    def close(self):
        self.shutdown()
        self.server_close()


class Web:
    """Mock sites, and confined commands that are their clients."""

    def __init__(self, project, identity):
        self.project, self.identity = project, identity
        project.env["SSL_CERT_FILE"] = str(identity[0])
        self.configure()

    def configure(self, ceiling="any", never=(), **sections):
        policy = {"ceiling": ceiling, "never": never}
        self.project.write("bailiwick.yaml", {"policy": policy, **sections})

    def site(self, secure=True):
        mock = WebMock(self.identity if secure else None)
        self.project.cleanup.callback(mock.close)
        return mock

    def run(self, grants, *command, **plan):
        arguments = self.project.plan(*grants, **plan)
        return self.project.attempt("run", *arguments, "--yes", "--", *command)

    def shell(self, grants, script, **plan):
        return self.run(grants, "sh", "-c", script, **plan)

    def curl(self, grants, *arguments, **plan):
        return self.run(grants, "curl", "-sS", "--fail-with-body", *arguments, **plan)

    def record(self):
        """Everything in the state folder, as text."""
        files = filter(Path.is_file, self.project.state.rglob("*"))
        return b"".join(map(Path.read_bytes, files)).decode(errors="replace")

    def raw(self, grants, script):
        """Runs Python that can use the functions of data/raw_proxy_client.py."""
        helpers = (DATA / "raw_proxy_client.py").read_text()
        return self.run(grants, "python3", "-c", helpers + script)
