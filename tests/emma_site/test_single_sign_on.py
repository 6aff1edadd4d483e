import json
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import httpx
import jwt
import pytest


class Provider(BaseHTTPRequestHandler):
    """The least of an OpenID Connect provider: one document serves as every answer."""

    def do_GET(self):
        url = f"http://127.0.0.1:{self.server.server_port}"
        if self.server.is_down:
            return  # which closes the connection with no answer
        person = {"sub": "7", "preferred_username": "visitor", "email": "visitor@example.org"}
        claims = {"iss": url, "aud": "emma", "exp": time.time() + 600, **person}
        endpoints = {f"{name}_endpoint": url for name in ("authorization", "token", "userinfo")}
        tokens = {"access_token": "access", "id_token": jwt.encode(claims, "k" * 32)}
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        answer = {"issuer": url, "jwks_uri": url, **endpoints, **tokens, **person}
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET


@pytest.fixture
def provider():
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        server.is_down = False
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_settings_alone_turn_on_openid_connect(installation, provider):
    installation.environment |= {
        "EMMA_OIDC_URL": f"http://127.0.0.1:{provider.server_port}",
        "EMMA_OIDC_NAME": "Campus",
        "EMMA_OIDC_CLIENT_ID": "emma",
        "EMMA_OIDC_CLIENT_SECRET": "secret",
        "EMMA_SIGNUP": "sso",
    }
    installation.up()
    assert "password1" not in installation.web.get("/accounts/signup/").text
    assert "Campus" in installation.web.get("/accounts/login/").text
    provider.is_down = True
    refusal = installation.submit("/accounts/oidc/sso/login/")
    assert (refusal.status_code, "sign-on provider" in refusal.text) == (503, True)

    provider.is_down = False
    asked = httpx.URL(installation.submit("/accounts/oidc/sso/login/").headers["location"]).params
    assert asked["code_challenge_method"] == "S256"
    installation.web.get(asked["redirect_uri"], params={"code": "1", "state": asked["state"]})
    assert "visitor@example.org" in installation.web.get("/account/").text
