"""Who may ask. A page on another site must not, even through the browser of someone who may."""

import hmac
import secrets
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

from ...core.errors import SkipstreamError
from ..addresses import is_loopback

SHORTEST_TOKEN = 16
_SIGNED_IN_SECONDS = 30 * 86_400
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


def kept_token(folder: Path) -> str:
    """The token in the folder, which is made on first use. Only its owner can read it."""
    path = folder / "token"
    path.touch(mode=0o600)
    if not (token := path.read_text(encoding="utf-8").strip()):
        path.write_text(token := secrets.token_hex(12), encoding="utf-8")
    return token


class Guard:
    """Each signed-in browser has an empty file, so that both signing in and signing out survive a restart."""

    def __init__(self, host: str, token: str, folder: Path) -> None:
        if len(token) < SHORTEST_TOKEN:
            raise SkipstreamError(f"SKIPSTREAM_TOKEN must have at least {SHORTEST_TOKEN} characters")
        self._token, self._on_loopback, self._sessions = _bytes(token), is_loopback(host), folder / "sessions"
        self._sessions.mkdir(mode=0o700, exist_ok=True)
        # A browser sends its cookies to every port of a host, where two dashboards must not share a name.
        self._cookie = f"skipstream-{sha256(self._token).hexdigest()[:4]}"

    def check(self, request: web.Request) -> None:
        """Any name may lead here, as behind a proxy: a rebound name has no token to show."""
        if not request.path.startswith("/api/"):
            return
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        site = request.headers.get("Sec-Fetch-Site")  # the browser's own word, whatever a proxy does to Host
        if site != "same-origin" and (
            site not in (None, "none") or origin not in (None, f"http://{host}", f"https://{host}")
        ):
            raise web.HTTPForbidden(reason="Requests from other sites are refused")
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not (self._is_open(request) or self._is_token(bearer) or _is_current(self._session(request))):
            raise web.HTTPUnauthorized(reason="Sign in, or send Authorization: Bearer TOKEN")

    def sign_in(self, request: web.Request, token: str, response: web.Response) -> None:
        if not self._is_token(token):
            raise web.HTTPUnauthorized(reason="That is not the token")
        for session in self._sessions.iterdir():
            if not _is_current(session) or session == self._session(request):
                session.unlink(missing_ok=True)
        self._session_file(key := secrets.token_hex(16)).touch()
        schemes = request.headers.get("Origin", ""), request.headers.get("X-Forwarded-Proto", "")
        secure = any(scheme.startswith("https") for scheme in schemes)
        response.set_cookie(
            self._cookie, key, max_age=_SIGNED_IN_SECONDS, httponly=True, samesite="Strict", secure=secure
        )

    def sign_out(self, request: web.Request, response: web.Response) -> None:
        self._session(request).unlink(missing_ok=True)
        response.del_cookie(self._cookie)

    def _is_open(self, request: web.Request) -> bool:
        """Labelling a text shows and changes nothing, so programs on this machine need no token for it."""
        is_proxied = any(name in request.headers for name in _PROXY_HEADERS)
        is_local = self._on_loopback and is_loopback(_hostname(request.host)) and not is_proxied
        return request.path == "/api/sign-in" or (request.path == "/api/classify" and is_local)

    def _is_token(self, offered: str) -> bool:
        return hmac.compare_digest(_bytes(offered), self._token)

    def _session(self, request: web.Request) -> Path:
        return self._session_file(request.cookies.get(self._cookie, ""))

    def _session_file(self, key: str) -> Path:
        """Its name depends on the token, so a new token signs everyone out."""
        return self._sessions / hmac.new(self._token, _bytes(key), sha256).hexdigest()


def _is_current(session: Path) -> bool:
    with suppress(FileNotFoundError):
        return session.stat().st_mtime > time.time() - _SIGNED_IN_SECONDS
    return False


def _bytes(secret: str) -> bytes:
    return secret.encode(errors="replace")


def _hostname(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
