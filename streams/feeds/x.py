"""The filtered stream of the X API, version 2."""

import math
import re
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

import msgspec
from aiohttp import ClientResponse, ClientSession

from ...core.errors import SkipstreamError
from ..addresses import is_loopback
from ..transport.records import MAX_RECORD_BYTES
from . import metrics
from .feed import Disconnect, Feed, Message, parse_url

SERVICE = "https://api.x.com/2/tweets/search/stream"
# Without these, X truncates long posts and retweets.
_FIELDS = {
    "tweet.fields": "note_tweet,lang,created_at,referenced_tweets",
    "expansions": "referenced_tweets.id",
}
_MAX_BACKFILL_MINUTES = 5


class _Post(msgspec.Struct, gc=False):
    id: str
    created_at: str = ""
    edit_history_tweet_ids: list[str] = []
    edit_history_post_ids: list[str] = []


class _Line(msgspec.Struct, gc=False):
    data: _Post


class _Problem(msgspec.Struct):
    title: str = ""
    detail: str = ""


_decode_line = msgspec.json.Decoder(_Line).decode


class X(Feed):
    name = "x"
    silence = 21  # a heartbeat is due every 20 s
    rewind = 3600  # a post can be edited for an hour, and then comes again

    def __init__(self, token: str, url: str | None = None, backfill: bool = False) -> None:
        self.url = parse_url(url or SERVICE, ("https", "http"), _FIELDS)
        if "created_at" not in (fields := self.url.query["tweet.fields"]).split(","):
            self.url = self.url.update_query({"tweet.fields": f"{fields},created_at".lstrip(",")})
        self._token, self._backfill = token.strip().removeprefix("Bearer "), backfill
        self._has_connected = False
        if not re.fullmatch(r"[!-~]+", self._token):
            raise SkipstreamError("set SKIPSTREAM_X_TOKEN to your X app's bearer token, on one line")
        if self.url.scheme == "http" and not is_loopback(self.url.host):
            raise SkipstreamError("an http:// --url would send the token unencrypted: use https://")

    async def read(self, session: ClientSession, cursor: int | None) -> AsyncGenerator[list[Message]]:
        url = self.url
        if self._backfill and cursor:
            minutes = math.ceil((time.time() - cursor / 1e6 + self.silence) / 60)
            url = url.update_query(backfill_minutes=min(max(minutes, 1), _MAX_BACKFILL_MINUTES))
        headers = {"Authorization": f"Bearer {self._token}"}
        async with session.get(url, headers=headers, allow_redirects=False) as response:
            if response.status != 200:
                raise await self._refusal(response)
            self._has_connected = True
            yield []
            rest = b""
            try:
                async for chunk in response.content.iter_any():
                    *lines, rest = (rest + chunk).split(b"\n")
                    rest = rest[: MAX_RECORD_BYTES + 2]  # enough for the line to be dropped as too large
                    now = time.time()
                    yield [_message(line.removesuffix(b"\r"), now) for line in lines if line.strip()]
            finally:
                metrics.DROPPED.labels(self.name, "partial").inc(bool(rest.strip()))

    def delay(self, cause: str, failures: int) -> float:
        doubling = 2 ** min(failures - 1, 10)
        if cause == "rate_limit":
            return min(60 * doubling, 960)
        return min(5 * doubling, 320) if cause == "http" else min(0.25 * failures, 16)

    async def _refusal(self, response: ClientResponse) -> Exception:
        status, answer = response.status, f"HTTP {response.status}"
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            problem = msgspec.json.decode(await response.content.read(4096), type=_Problem)
            if reason := (problem.detail or problem.title).replace(self._token, "***"):
                answer += f", {reason[:300]!r}"
        if status in (401, 402, 403):
            return SkipstreamError(f"X refused the token in SKIPSTREAM_X_TOKEN ({answer})")
        if not self._has_connected and status < 500 and status not in (408, 409, 429):
            return SkipstreamError(f"X refused the request ({answer})")
        return Disconnect("rate_limit" if status == 429 else "http", answer)


def _message(line: bytes, now: float) -> Message:
    try:
        post = _decode_line(line).data
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Message(line)  # a notice, or something for the worker to reject
    # While Kafka stalls, lines wait in buffers, so only a post's own time says how far the feed has come.
    try:
        written = min(datetime.fromisoformat(post.created_at).timestamp(), now)
    except ValueError:
        written = now
    versions = post.edit_history_tweet_ids or post.edit_history_post_ids or [post.id]
    earlier = list(takewhile(post.id.__ne__, versions))
    return Message(line, versions[0], post.id, int(written * 1e6), earlier)
