"""Bluesky's Jetstream: every public post, over a WebSocket, with no account."""

import time
from collections.abc import AsyncGenerator

import msgspec
from aiohttp import ClientSession, ClientWSTimeout, WSMsgType, WSServerHandshakeError

from ...core.errors import SkipstreamError
from ...core.payloads import MAX_PAYLOAD_BYTES
from ...core.payloads.jetstream import POSTS
from ..logs import log
from . import metrics
from .feed import Disconnect, Feed, Message, parse_url

SERVICE = "wss://jetstream1.us-east.bsky.network/subscribe"
_HISTORY_HOURS = 36


class _Commit(msgspec.Struct, gc=False):
    rev: str = ""
    collection: str = ""
    rkey: str = ""


class _Sequenced(msgspec.Struct, gc=False):
    seq: int = 0


class _Event(msgspec.Struct, gc=False):
    did: str
    time_us: int
    kind: str
    commit: _Commit | None = None
    identity: _Sequenced | None = None
    account: _Sequenced | None = None


_decode_event = msgspec.json.Decoder(_Event).decode


class Bluesky(Feed):
    name = "bluesky"
    silence = 30  # only events count, because a stuck server goes on sending pings
    rewind = 5

    def __init__(self, url: str | None = None) -> None:
        self.url = parse_url(url or SERVICE, ("wss", "ws"), {"wantedCollections": POSTS})
        self._has_connected = False

    async def read(self, session: ClientSession, cursor: int | None) -> AsyncGenerator[list[Message]]:
        # The cursor is a time, because the v2 server's sequence numbers are valid on one host only.
        start = cursor - int(self.rewind * 1e6) if cursor else 0
        url = self.url.update_query(cursor=start) if cursor else self.url
        try:
            socket = await session.ws_connect(
                url, max_msg_size=MAX_PAYLOAD_BYTES, decode_text=False, timeout=ClientWSTimeout(ws_close=1)
            )
        except WSServerHandshakeError as error:
            answer = f"{url.host} answered HTTP {error.status}"
            if not self._has_connected and error.status < 500 and error.status not in (408, 429):
                raise SkipstreamError(f"{answer}, and not as Jetstream does: check --url") from None
            raise Disconnect("rate_limit" if error.status == 429 else "http", answer) from None
        self._has_connected = True
        if cursor and (missed := (time.time() - cursor / 1e6) / 3600 - _HISTORY_HOURS) > 0:
            log.warning("Jetstream keeps %d hours, so %.1f hours of posts are missed", _HISTORY_HOURS, missed)
        async with socket:
            yield []
            async for frame in socket:
                if frame.type is WSMsgType.ERROR:
                    raise Disconnect("network", str(frame.data))
                message = _message(frame.data)
                if message.identity and message.cursor < start:  # v2 starts up to an hour before `start`
                    metrics.DROPPED.labels(self.name, "repeat").inc()
                    yield []
                else:
                    yield [message]

    def delay(self, cause: str, failures: int) -> float:
        return min((5 if cause == "rate_limit" else 0.5) * 2 ** min(failures - 1, 10), 60)


def _message(value: bytes) -> Message:
    try:
        event = _decode_event(value)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Message(value)  # the worker says what is wrong with it
    # Each server stamps its own `time_us`, so a repeat is recognised by its revision or sequence number.
    about = event.commit or event.identity or event.account or event.time_us
    commit = event.commit
    id = f"at://{event.did}/{commit.collection}/{commit.rkey}" if commit else event.did
    return Message(value, id, f"{event.did} {event.kind} {about}", event.time_us)
