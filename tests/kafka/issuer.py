"""An OAuth issuer on loopback. Its tokens are signed, and Kafka checks them against its published key."""

import base64
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from tests.streams.cluster import PASSWORD

_OAUTH = "org.apache.kafka.common.security.oauthbearer"


def _encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _openssl(*arguments, input=None):
    return subprocess.run(["openssl", *arguments], input=input, check=True, capture_output=True).stdout


class Issuer(ThreadingHTTPServer):
    """Any client id goes with PASSWORD. The scope `other` gives a token for another audience."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.key, self.lifetime, self.issued, self.is_down = folder / "issuer.pem", 3600, [], False
        _openssl("genrsa", "-out", self.key, "2048")
        address = f"http://127.0.0.1:{self.server_port}"
        self.token_url, self.keys_url = f"{address}/token", f"{address}/keys"
        self.java_options = [f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={self.keys_url}"]
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def broker_settings(self):
        listener = "listener.name.sasl_plaintext.oauthbearer.sasl"
        return {
            f"{listener}.jaas.config": f"{_OAUTH}.OAuthBearerLoginModule required;",
            f"{listener}.server.callback.handler.class": f"{_OAUTH}.OAuthBearerValidatorCallbackHandler",
            "sasl.oauthbearer.jwks.endpoint.url": self.keys_url,
            "sasl.oauthbearer.expected.audience": "kafka",
            "sasl.oauthbearer.expected.issuer": "test",
        }

    def keys(self):
        modulus = _openssl("rsa", "-in", self.key, "-noout", "-modulus").decode().partition("=")[2]
        return {"keys": [{"kty": "RSA", "kid": "1", "e": "AQAB", "n": _encoded(bytes.fromhex(modulus))}]}

    def issue(self, client, audience):
        now = int(time.time())
        claims = {"sub": client, "aud": audience, "iss": "test", "iat": now, "exp": now + self.lifetime}
        parts = {"alg": "RS256", "kid": "1"}, claims | {"jti": str(len(self.issued))}
        signed = ".".join(_encoded(json.dumps(part).encode()) for part in parts)
        signature = _openssl("dgst", "-sha256", "-sign", self.key, input=signed.encode())
        self.issued.append(token := f"{signed}.{_encoded(signature)}")
        return {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(200, self.server.keys())

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        client, _, secret = base64.b64decode(self.headers["Authorization"].split()[1]).decode().partition(":")
        if self.server.is_down:
            self._answer(503, {})
        elif secret != PASSWORD or form["grant_type"] != ["client_credentials"]:
            self._answer(401, {"error": "invalid_client", "error_description": f"{secret} is wrong"})
        else:
            self._answer(200, self.server.issue(client, form.get("scope", ["kafka"])[0]))

    def _answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
