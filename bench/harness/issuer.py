"""A throwaway RS256 token issuer that publishes its key on loopback."""

import base64
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

from harness.process import LOOPBACK
from harness.programs import output_of, system_program

KEY_ID = "bench"


class Issuer:
    def __init__(self, folder: Path) -> None:
        self._openssl = system_program("openssl", "openssl")
        self._folder = folder
        self._key = folder / "issuer.pem"
        output_of(self._openssl, "genrsa", "-f4", "-out", self._key, "2048")

    def token(self, claims: dict[str, str]) -> str:
        header = {"alg": "RS256", "typ": "JWT", "kid": KEY_ID}
        payload = {**claims, "exp": int(time.time()) + 3600}
        signed = ".".join(_base64url(json.dumps(p).encode()) for p in (header, payload))
        message = self._folder / "claims"
        message.write_text(signed)
        output = output_of(self._openssl, "dgst", "-sha256", "-hex", "-sign", self._key, message)
        return f"{signed}.{_base64url(_hex_value(output))}"

    @contextmanager
    def published(self) -> Iterator[str]:
        """Yield the URL of the key set."""
        public = self._folder / "public"
        public.mkdir()
        (public / "jwks.json").write_text(json.dumps({"keys": [self._public_key()]}))
        handler = partial(_QuietFiles, directory=str(public))
        with HTTPServer((LOOPBACK, 0), handler) as server:
            Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://{LOOPBACK}:{server.server_port}/jwks.json"
            finally:
                server.shutdown()

    def _public_key(self) -> dict[str, str]:
        output = output_of(self._openssl, "rsa", "-in", self._key, "-noout", "-modulus")
        modulus = _base64url(_hex_value(output))
        return {"kty": "RSA", "alg": "RS256", "kid": KEY_ID, "n": modulus, "e": "AQAB"}


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def _hex_value(openssl_output: str) -> bytes:
    return bytes.fromhex(openssl_output.rpartition("=")[2])


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
