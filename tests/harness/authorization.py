"""A strict OAuth authorization server, and an MCP mock that takes only its tokens."""

import base64
import hashlib
import json
import secrets
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from . import mock_server
from .web import WebMock


def answer(visit, content, status=200):
    visit.reply(json.dumps(content).encode(), status, content_type="application/json")


class Authorization:
    """Codes and refresh tokens are good once. `refusals` holds each token request it refused."""

    def __init__(self, project, mock, discovery="/.well-known/oauth-authorization-server/t"):
        self.site = WebMock()
        project.cleanup.callback(self.site.close)
        self.issuer, self.resource = f"{self.site.url}/t", mock.settings["url"]
        self.protected = {"resource": self.resource, "authorization_servers": [self.issuer]}
        self.metadata = {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.site.url}/authorize",
            "token_endpoint": f"{self.site.url}/token",
            "registration_endpoint": f"{self.site.url}/register",
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
        }
        self.site.other_pages = lambda visit: visit.reply(status=404)
        self.site.pages = {
            discovery: lambda visit: answer(visit, self.metadata),
            "/resource": lambda visit: answer(visit, self.protected),
            "/register": self.register,
            "/token": self.token,
        }
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, set()
        self.lifetime, self.refusals, self.asked = 3600, [], None
        mock.settings["credential"] = {"oauth": True}
        mock.server.RequestHandlerClass = self.guard()

    def guard(self):
        challenge = f'Bearer resource_metadata="{self.site.url}/resource", scope="notes"'
        access = self.access

        class Guarded(mock_server.Handler):
            def do_POST(self):
                token = self.headers.get("Authorization", "").removeprefix("Bearer ")
                if access.get(token, 0) > time.time():
                    return super().do_POST()
                self.rfile.read(int(self.headers["Content-Length"]))
                return self.reply(401, "", {"WWW-Authenticate": challenge})

        return Guarded

    def register(self, visit):
        client = secrets.token_hex(8)
        self.clients[client] = json.loads(self.site.received[-1].body)["redirect_uris"]
        answer(visit, {"client_id": client}, 201)

    def consent(self, url, **changes):
        """Where a browser is sent once its user has agreed."""
        asked = self.asked = dict(parse_qsl(urlsplit(url).query))
        assert url.startswith(self.metadata["authorization_endpoint"])
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        assert asked["resource"] == self.resource
        registered = self.clients[asked["client_id"]]
        assert registered is None or asked["redirect_uri"] in registered
        code = secrets.token_hex(8)
        self.codes[code] = asked
        reply = {"code": code, "state": asked["state"], "iss": self.issuer} | changes
        return f"{asked['redirect_uri']}?{urlencode({k: v for k, v in reply.items() if v})}"

    def is_good(self, form):
        if form["resource"] != self.resource or form["client_id"] not in self.clients:
            return False
        if form["grant_type"] == "refresh_token":
            is_live = form["refresh_token"] in self.refresh
            self.refresh.discard(form["refresh_token"])
            return is_live
        asked = self.codes.pop(form["code"])
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        return proof.decode().rstrip("=") == asked["code_challenge"] and all(
            form[key] == asked[key] for key in ("client_id", "redirect_uri")
        )

    def token(self, visit):
        form = dict(parse_qsl(self.site.received[-1].body.decode()))
        if not self.is_good(form):
            self.refusals.append(form)
            return answer(visit, {"error": "invalid_grant"}, 400)
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.access[access] = time.time() + self.lifetime
        self.refresh.add(refresh)
        tokens = {"access_token": access, "refresh_token": refresh}
        return answer(visit, tokens | {"token_type": "Bearer", "expires_in": self.lifetime})
