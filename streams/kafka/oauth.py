"""Tokens for SASL OAUTHBEARER: from an issuer, by client credentials, or from Amazon MSK's IAM signer."""

import asyncio
import base64
import threading
import time
import urllib.request
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from ssl import create_default_context
from typing import Annotated
from urllib.error import HTTPError
from urllib.parse import urlencode

import aiokafka.abc
import msgspec
from kafka.net.sasl.oauth import AbstractTokenProvider

from ...core.errors import SkipstreamError, import_extra

_ISSUER_SECONDS = 10
_MAX_ANSWER_BYTES = 1 << 20


class Token(msgspec.Struct):
    """An issuer's answer (RFC 6749, section 5.1)."""

    access_token: Annotated[str, msgspec.Meta(pattern=r"\A[!-~]+\Z")]
    expires_in: float = 60  # seconds


class _Refusal(msgspec.Struct):
    """Only the code is shown, since an issuer's own words may quote the request."""

    error: Annotated[str, msgspec.Meta(pattern=r"\A[a-z]+_[a-z_]{1,30}\Z")]


def from_issuer(url: str, client_id: str, secret: str, scope: str | None, authority: Path | None) -> Token:
    """The client credentials grant. The issuer's certificate may be the system's or `authority`'s."""
    form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
    request = urllib.request.Request(url, urlencode(form).encode(), {"Accept": "application/json"})
    credentials = base64.b64encode(f"{client_id}:{secret}".encode()).decode()
    request.add_unredirected_header("Authorization", f"Basic {credentials}")
    context = create_default_context()
    if authority:
        context.load_verify_locations(authority)
    # A proxy could read a plain HTTP request, which is allowed only on loopback.
    proxies = urllib.request.ProxyHandler(None if request.type == "https" else {})
    opener = urllib.request.build_opener(proxies, urllib.request.HTTPSHandler(context=context))
    try:
        with opener.open(request, timeout=_ISSUER_SECONDS) as answer:
            return msgspec.json.decode(answer.read(_MAX_ANSWER_BYTES), type=Token, strict=False)
    except HTTPError as error:
        cause = f"it answered HTTP {error.code}"
        with error, suppress(ValueError, OSError, HTTPException):
            cause += f", {msgspec.json.decode(error.read(_MAX_ANSWER_BYTES), type=_Refusal).error}"
    except OSError as error:
        cause = str(getattr(error, "reason", error))
    except (ValueError, HTTPException):
        cause = "its answer holds no access_token"
    raise SkipstreamError(f"cannot get a token for {client_id} from {request.host}: {cause}")


def from_msk_signer(region: str) -> Token:
    """Signed with the credentials that AWS's own library finds."""
    signer = import_extra("aws_msk_iam_sasl_signer.MSKAuthTokenProvider", "msk")
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        token, expiry_ms = signer.generate_auth_token(region)
    except AttributeError:  # the signer does not check that it found credentials
        raise SkipstreamError("cannot sign in to MSK: no AWS credentials were found") from None
    except (BotoCoreError, ClientError, ValueError) as error:
        raise SkipstreamError(f"cannot sign in to MSK: {error}") from None
    return Token(token, expiry_ms / 1000 - time.time())


class Tokens(AbstractTokenProvider):
    """For kafka-python. A process's clients share one token, which is renewed halfway through its life."""

    def __init__(self, fetch: Callable[[], Token], extensions: Mapping[str, str]) -> None:
        self._fetch, self._extensions = fetch, dict(extensions)
        self._lock = threading.Lock()
        self._token, self._renewal, self._expiry = "", 0.0, 0.0

    def token(self) -> str:
        """While the issuer is away, the last token serves until it expires."""
        with self._lock:
            if (now := time.time()) >= self._renewal:
                try:
                    fresh = self._fetch()
                    self._token, self._expiry = fresh.access_token, now + fresh.expires_in
                except SkipstreamError:
                    if time.time() >= self._expiry:
                        raise
                self._renewal = (now + self._expiry) / 2
            return self._token

    def extensions(self) -> dict[str, str]:
        return self._extensions


class AsyncTokens(aiokafka.abc.AbstractTokenProvider):
    """For aiokafka, to which an issuer that is away is a connection that failed, and is tried again."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._tokens.token)
        except SkipstreamError as error:
            raise ConnectionError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._tokens.extensions()
