"""Reduces labelled batches to digests. This is the part of monitoring that every tweet pays for."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from ...lexicons.native.compiled import compiled
from ..labelling import LabelledBatch
from .clock import Clock
from .digest import COLUMNS, Digest, Part, Sampled, positions_of, to_bytes
from .matching import Matched, Watched
from .rows import Rows

MAX_RECORD_BYTES = 700_000
MAX_EXAMPLE_LENGTH = 300
_ENOUGH_RECORDS = 2_000  # for a digest
_MAX_BEGUN_BYTES, _BYTES_A_TWEET = 16 << 20, 300  # besides its text
_encode = msgspec.msgpack.Encoder().encode


class Source(NamedTuple):
    """Where a batch was read. The arrays have an entry for each tweet."""

    partition: int
    start: int  # an offset, as is `end`, where reading goes on
    end: int
    offsets: np.ndarray
    timestamps: np.ndarray  # Unix milliseconds


class _Begun(NamedTuple):
    digest: Digest
    watched: Watched
    batches: list[Rows]


class Digester:
    """Gathers digests into large records, which must reach the tracker in the order they were made."""

    def __init__(self) -> None:
        self._random = np.random.default_rng()
        self._clock = Clock()
        self._last_beat = 0.0
        self._offered = lru_cache(8)(_no_tweets)  # so far, for each list and window
        self._begun: dict[int, _Begun] = {}
        self._begun_bytes = 0
        self._full: list[bytes] = []
        self._waiting: list[msgspec.Raw] = []
        self._size = 0
        self._announced: Watched | None = None  # the list that the waiting digests last named

    def add(self, source: Source, labelled: LabelledBatch, matched: Matched, now: float) -> None:
        """A digest costs as much as a few hundred tweets, so a partition's small batches share one."""
        partition, models = source.partition, [model.version for model in labelled.models]
        if partition in self._begun:
            digest, watched, _ = self._begun[partition]
            if digest.end != source.start or digest.models != models or watched is not matched.watched:
                self._finish(partition)
        if partition not in self._begun:
            lineages = {model.language: model.lineage for model in labelled.models}
            digest = Digest(partition, None, models, start=source.start, lineages=lineages)
            self._begun[partition] = _Begun(digest, matched.watched, [])
        digest, watched, batches = self._begun[partition]
        digest.time, digest.end = now, source.end
        if labelled.tweets:
            times, grace = source.timestamps, watched.watch_list.grace_seconds
            digest.watermark = self._clock.after_tweets(partition, times, grace, now)
            batches.append(
                Rows(labelled.tweets, source.offsets, labelled.labels, labelled.readers, times, matched)
            )
            self._begun_bytes += len(labelled.tokens.batch.data) + _BYTES_A_TWEET * len(labelled.tweets)
        if self._begun_bytes > _MAX_BEGUN_BYTES:
            self._finish_all()
        elif source.end - digest.start >= _ENOUGH_RECORDS:
            self._finish(partition)

    def heartbeat(self, idle: Mapping[int, tuple[float, int]], grace: int, now: float) -> None:
        """Call it every second, or more often: it lets windows close that are waiting for an idle partition.

        `idle` gives a time before which all that the partition got is handled, and its next offset.
        """
        if 0 <= now - self._last_beat < 0.95:
            return
        self._last_beat = now
        self._finish_all()
        for partition, (caught_up, offset) in idle.items():
            if since := self._clock.when_idle(partition, caught_up, grace):
                self._queue(_encode(Digest(partition, since, time=now, start=offset, end=offset)))

    def records(self, *, everything: bool = False) -> list[bytes]:
        """Take the records that are full, or all that there is."""
        if everything:
            self._finish_all()
            self._seal()
        full, self._full = self._full, []
        return full

    def _finish_all(self) -> None:
        for partition in list(self._begun):
            self._finish(partition)
        self._begun_bytes = 0

    def _finish(self, partition: int) -> None:
        digest, watched, batches = self._begun.pop(partition)
        if not batches:
            self._queue(_encode(digest))
            return
        rows = Rows.joined(batches)
        for encoded in self._digests(digest, rows._replace(positions=positions_of(rows.positions))):
            self._queue(encoded, watched)

    def _queue(self, digest: bytes, watched: Watched | None = None) -> None:
        if self._size + len(digest) > MAX_RECORD_BYTES:
            self._seal()
        if watched and watched is not self._announced:
            named = replace(
                msgspec.msgpack.decode(digest, type=Digest), definitions=to_bytes(watched.definitions)
            )
            digest, self._announced = _encode(named), watched
        self._waiting.append(msgspec.Raw(digest))
        self._size += len(digest)

    def _seal(self) -> None:
        if self._waiting:
            self._full.append(_encode(self._waiting))
        self._waiting, self._size, self._announced = [], 0, None

    def _digests(self, digest: Digest, rows: Rows) -> Iterator[bytes]:
        parts = [self._part(window, len(digest.lineages)) for window in rows.by_window()]
        encoded, size = _encode(replace(digest, parts=parts)), len(rows.tweets)
        if len(encoded) <= MAX_RECORD_BYTES:
            yield encoded
            return
        yield from self._digests(replace(digest, watermark=None, end=digest.start), rows.slice(0, size // 2))
        yield from self._digests(digest, rows.slice(size // 2, size))

    def _part(self, rows: Rows, languages: int) -> Part:
        watched, _, mention_rows, topics, hashtag_rows, hashtags = rows.matched
        tweets, seconds = rows.tweets, watched.watch_list.window_seconds
        start, columns = (
            int(rows.times[0]) // (1000 * seconds) * seconds,
            rows.labels.astype(np.int64) % len(COLUMNS),
        )
        draws = self._random.random(len(tweets))
        offered, kept = self._offered(watched, start), watched.watch_list.examples_kept
        drawn = _worth_sending(draws, columns, mention_rows, topics, offered, kept)
        return Part(
            start=start,
            end=start + seconds,
            positions=to_bytes(rows.positions),
            columns=to_bytes(columns),
            mention_rows=to_bytes(mention_rows),
            mention_topics=to_bytes(watched.ids[topics]),
            hashtag_rows=to_bytes(hashtag_rows),
            hashtags=hashtags,
            sample_rows=to_bytes(drawn),
            sample=[
                Sampled(draw, tweets[row].id, tweets[row].text[:MAX_EXAMPLE_LENGTH])
                for row, draw in zip(drawn.tolist(), draws[drawn].tolist(), strict=True)
            ],
            readers=to_bytes(rows.readers) if languages > 1 else b"",
        )


def _no_tweets(watched: Watched, start: int) -> np.ndarray:
    return np.zeros((len(watched.names), len(COLUMNS)), np.int64)


@compiled
def _worth_sending(
    draws: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    topics: np.ndarray,
    offered: np.ndarray,
    kept: int,
) -> np.ndarray:
    """The tweets whose draw may be among the `kept` lowest of some topic and label, as in a reservoir."""
    for row in range(len(draws)):
        offered[0, columns[row]] += 1
    for mention in range(len(rows)):
        offered[topics[mention], columns[rows[mention]]] += 1
    wanted = np.empty(len(draws), np.bool_)
    for row in range(len(draws)):
        wanted[row] = draws[row] * offered[0, columns[row]] < kept
    for mention in range(len(rows)):
        row = rows[mention]
        wanted[row] |= draws[row] * offered[topics[mention], columns[row]] < kept
    return np.flatnonzero(wanted)
