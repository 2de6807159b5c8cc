"""Who may ask. A page on another site must not, even through the browser of someone who may."""

import hmac
from hashlib import sha256
from urllib.parse import urlsplit

from aiohttp import web

from ...core.errors import SkipstreamError
from ..addresses import is_loopback

SHORTEST_TOKEN = 16
_COOKIE = "skipstream"
_SIGNED_IN_SECONDS = 30 * 86_400


class Guard:
    def __init__(self, host: str, token: str | None) -> None:
        if not token and not is_loopback(host):
            raise SkipstreamError(
                f"anyone who can reach {host or 'this machine'} could read the tweets and change the model: "
                "set SKIPSTREAM_TOKEN to a long random secret, or leave out --host"
            )
        if token and len(token) < SHORTEST_TOKEN:
            raise SkipstreamError(f"SKIPSTREAM_TOKEN must have at least {SHORTEST_TOKEN} characters")
        self._session = _session_of(token) if token else None

    def check(self, request: web.Request) -> None:
        """With a token any name may lead here, as behind a proxy: a rebound name has no token to show."""
        if request.path == "/healthz":
            return
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        if not self._session and not is_loopback(_hostname(host)):
            raise web.HTTPForbidden(reason="Without a token the dashboard answers only to localhost")
        if not request.path.startswith("/api/"):
            return
        site = request.headers.get("Sec-Fetch-Site")  # the browser's own word, whatever a proxy does to Host
        if site != "same-origin" and (
            site not in (None, "none") or origin not in (None, f"http://{host}", f"https://{host}")
        ):
            raise web.HTTPForbidden(reason="Requests from other sites are refused")
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        offered = _session_of(bearer), request.cookies.get(_COOKIE, "")
        if self._session and request.path != "/api/sign-in" and not any(map(self._is_session, offered)):
            raise web.HTTPUnauthorized(reason="Sign in, or send Authorization: Bearer TOKEN")

    def sign_in(self, request: web.Request, token: str, response: web.Response) -> None:
        if not self._is_session(session := _session_of(token)):
            raise web.HTTPUnauthorized(reason="That is not the token")
        secure = request.headers.get("Origin", "").startswith("https:")
        response.set_cookie(
            _COOKIE, session, max_age=_SIGNED_IN_SECONDS, httponly=True, samesite="Strict", secure=secure
        )

    def _is_session(self, offered: str) -> bool:
        return offered.isascii() and hmac.compare_digest(offered, self._session or "none")


def _session_of(token: str) -> str:
    """What a browser keeps in place of the token."""
    return sha256(b"skipstream session " + token.encode(errors="replace")).hexdigest()


def _hostname(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
