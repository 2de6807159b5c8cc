"""One connection to a broker. Unlike aiokafka's, it keeps to a quota and signs in again in time."""

import asyncio
import logging
import random
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import Any

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection
from aiokafka.protocol.admin import SaslAuthenticateRequest, SaslHandShakeRequest

from .codes import SIGN_IN_REFUSALS

IDLE_SECONDS = 180  # some load balancers drop a connection in silence after four minutes
# A broker that has just started may refuse a right password, so only refusals that go on are final.
FINAL_REFUSAL_SECONDS, _FORGET_REFUSAL_SECONDS = 10, 5

log = logging.getLogger(__name__)


class LinkStatus:
    """What a process's connections have been told, on whichever thread. Times are `time.monotonic`."""

    def __init__(self) -> None:
        self.throttled_until = -inf
        self.throttled_seconds = 0.0  # in all
        self._refusal, self._first_refused, self._last_refused = "", inf, -inf

    def throttle(self, until: float) -> None:
        self.throttled_seconds += max(0, until - max(time.monotonic(), self.throttled_until))
        self.throttled_until = max(until, self.throttled_until)

    def refuse(self, cause: str, may_be_final: bool) -> None:
        first = self._first_refused if self.refusal else inf
        self._refusal, self._last_refused = cause, time.monotonic()
        self._first_refused = min(first, self._last_refused) if may_be_final else inf
        log.error("%s", cause)

    @property
    def refusal(self) -> str | None:
        """Why the process cannot sign in at present."""
        return self._refusal if time.monotonic() < self._last_refused + _FORGET_REFUSAL_SECONDS else None

    @property
    def final_refusal(self) -> str | None:
        return self.refusal if self._last_refused - self._first_refused >= FINAL_REFUSAL_SECONDS else None


class Link(AIOKafkaConnection):
    def __init__(self, host: str, port: int, status: LinkStatus, **settings: Any) -> None:
        super().__init__(host, port, max_idle_ms=IDLE_SECONDS * 1000, **settings)
        self._status = status
        self._throttled_until, self._sign_in_at = -inf, inf
        self._signing_in: asyncio.Task | None = None

    def is_open(self) -> bool:
        """uvloop closes a socket a step before aiokafka hears of it, and raises on a write in between."""
        return self.connected() and not self._writer.is_closing()

    async def connect(self) -> Any:
        with self._noting_refusals():
            return await super().connect()

    async def send(self, request: Any, expect_response: bool = True) -> Any:
        """The request's timeout begins once it is sent: a throttled connection is not a silent one."""
        if not isinstance(request, SaslHandShakeRequest | SaslAuthenticateRequest):
            await self._wait_until_ready()
        if not self.is_open():
            raise errors.KafkaConnectionError(f"Connection at {self.host}:{self.port} closed")
        response = await super().send(request, expect_response)
        if (throttle_ms := getattr(response, "throttle_time_ms", 0)) > 0:
            log.warning("a quota of Kafka's holds this client back, now for %.1f s", throttle_ms / 1000)
            self._throttled_until = time.monotonic() + throttle_ms / 1000
            self._status.throttle(self._throttled_until)
        if isinstance(request, SaslAuthenticateRequest):
            self._note_session(response)
        return response

    async def _wait_until_ready(self) -> None:
        while (pause := self._throttled_until - time.monotonic()) > 0 and self.is_open():
            await asyncio.sleep(min(pause, 1))
        if time.monotonic() >= self._sign_in_at:
            self._sign_in_at, self._signing_in = inf, asyncio.create_task(self._sign_in_again())
        if self._signing_in:  # a task, since a caller that is cancelled must not leave it half done
            await asyncio.shield(self._signing_in)

    async def _sign_in_again(self) -> None:
        """The broker hangs up on any other request once the session has run out (KIP-368)."""
        try:
            with self._noting_refusals():
                await self._do_sasl_handshake()
        except (OSError, RuntimeError, ValueError) as error:
            log.warning("cannot sign in again at %s:%d: %r", self.host, self.port, error)
            self.close(exc=error)
        self._signing_in = None

    def _note_session(self, response: Any) -> None:
        if self._sasl_mechanism == "OAUTHBEARER" and response.sasl_auth_bytes:  # an error (RFC 7628, 3.2.2)
            raise errors.SaslAuthenticationFailed(response.sasl_auth_bytes.decode(errors="replace"))
        if (lifetime_ms := getattr(response, "session_lifetime_ms", 0)) > 0:
            self._sign_in_at = time.monotonic() + lifetime_ms / 1000 * random.uniform(0.85, 0.95)

    async def _do_sasl_handshake(self) -> None:
        try:
            await super()._do_sasl_handshake()
        except ConnectionError as error:  # the token's issuer is away: Kafka's own errors are of other kinds
            self._status.refuse(str(error), may_be_final=False)
            raise

    @contextmanager
    def _noting_refusals(self) -> Iterator[None]:
        broker, user = f"Kafka at {self.host}:{self.port}", self._sasl_plain_username
        try:
            yield
        except SIGN_IN_REFUSALS as error:
            credential = f"the password of {user}" if user else "the token"
            self._status.refuse(f"{broker} refuses {credential}: {error}", may_be_final=True)
            raise
        except ssl.SSLCertVerificationError as error:
            self._status.refuse(f"{broker} has a certificate that fails: {error}", may_be_final=True)
            raise
