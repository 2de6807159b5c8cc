"""Reduces labelled batches to digests. This is the part of monitoring that every tweet pays for."""

from bisect import bisect
from collections.abc import Iterator, Mapping
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from ...lexicons.native.compiled import compiled
from ..batch import id_and_text
from ..model.labelling import LabelledBatch
from .clock import Clock
from .digest import COLUMNS, Digest, Part, Sampled, positions_of, to_bytes
from .matching import Matched, Watched
from .rows import Rows

MAX_RECORD_BYTES = 700_000
MAX_EXAMPLE_LENGTH = 300
_ENOUGH_TWEETS = 1_500  # for a digest
_MAX_BEGUN_BYTES, _BYTES_A_TWEET = 16 << 20, 300  # besides its text
_encode = msgspec.msgpack.Encoder().encode
_decode_members = msgspec.msgpack.Decoder(dict[str, msgspec.Raw]).decode


class Source(NamedTuple):
    """Where a batch was read, a partition at a time. The arrays have an entry for each tweet."""

    spans: Mapping[
        int, tuple[int, int]
    ]  # for each partition: the offset at which it began, and that after it
    partitions: np.ndarray
    offsets: np.ndarray
    timestamps: np.ndarray  # Unix milliseconds
    edits: np.ndarray  # whether each is a later version of a post, which has been counted


class _Begun(NamedTuple):
    """Consecutive batches that had the same models and watch list."""

    models: list[str]
    lineages: dict[str, str]
    watched: Watched
    digests: dict[int, Digest]  # by partition
    batches: list[Rows]
    partitions: list[np.ndarray]
    tweets: list[tuple[int, pa.RecordBatch]]  # each batch's, after the place of its first

    def sampled(self, place: int, draw: float) -> Sampled:
        first, tweets = self.tweets[bisect(self.tweets, place, key=itemgetter(0)) - 1]
        id, text = id_and_text(tweets, place - first)
        retweet_of, author_id = (tweets[name][place - first].as_py() for name in ("retweet_of", "author_id"))
        return Sampled(draw, id, text[:MAX_EXAMPLE_LENGTH], retweet_of, author_id)


class Digester:
    """Gathers digests into large records, which must reach the tracker in the order they were made."""

    def __init__(self) -> None:
        self._random = np.random.default_rng()
        self._clock = Clock()
        self._last_beat = 0.0
        self._offered = lru_cache(8)(_no_tweets)  # so far, for each list and window
        self._begun: _Begun | None = None
        self._begun_bytes = self._begun_tweets = 0
        self._full: list[bytes] = []
        self._waiting: list[msgspec.Raw] = []
        self._size = 0
        self._announced: Watched | None = None  # the list that the waiting digests last named

    def add(self, source: Source, labelled: LabelledBatch, matched: Matched, now: float) -> None:
        """A digest costs as much as a few hundred tweets, so a partition's small batches share one."""
        begun = self._begin(source, labelled, matched.watched)
        for partition, (start, end) in source.spans.items():
            if partition not in begun.digests:
                begun.digests[partition] = Digest(
                    partition, None, begun.models, start=start, lineages=begun.lineages
                )
            begun.digests[partition].time, begun.digests[partition].end = now, end
        places = np.arange(self._begun_tweets, self._begun_tweets + len(labelled.posts))
        rows = Rows(
            places, source.offsets, labelled.labels, labelled.model_indices, source.timestamps, matched
        )
        partitions = source.partitions
        if source.edits.any():
            rows, partitions = rows.take(np.flatnonzero(~source.edits)), partitions[~source.edits]
        if len(partitions):
            grace = matched.watched.watch_list.grace_seconds
            for partition, first, stop in _runs(partitions):
                begun.digests[partition].watermark = self._clock.after_tweets(
                    partition, rows.times[first:stop], grace, now
                )
            begun.batches.append(rows)
            begun.partitions.append(partitions)
            begun.tweets.append((self._begun_tweets, labelled.posts))
            self._begun_tweets += len(places)
            self._begun_bytes += len(labelled.tokens.batch.data) + _BYTES_A_TWEET * len(places)
        if self._begun_bytes > _MAX_BEGUN_BYTES or self._begun_tweets >= _ENOUGH_TWEETS * len(begun.digests):
            self._finish_all()

    def _begin(self, source: Source, labelled: LabelledBatch, watched: Watched) -> _Begun:
        models = [model.version for model in labelled.models]
        if begun := self._begun:
            ends = {partition: digest.end for partition, digest in begun.digests.items()}
            follows = all(
                ends.get(partition, start) == start for partition, (start, _) in source.spans.items()
            )
            if follows and begun.models == models and begun.watched is watched:
                return begun
            self._finish_all()
        lineages = {model.language: model.lineage for model in labelled.models}
        self._begun = _Begun(models, lineages, watched, {}, [], [], [])
        return self._begun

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
        begun, self._begun, self._begun_bytes, self._begun_tweets = self._begun, None, 0, 0
        if not begun:
            return
        if begun.batches:
            rows, partitions = Rows.joined(begun.batches), np.concatenate(begun.partitions)
            if len(runs := _runs(partitions)) > len({partition for partition, _, _ in runs}):
                order = partitions.argsort(kind="stable")
                rows, runs = rows.take(order), _runs(partitions[order])
            for partition, first, stop in runs:
                own = rows.slice(first, stop) if len(runs) > 1 else rows
                own = own._replace(positions=positions_of(own.positions))
                for encoded in self._digests(begun, begun.digests.pop(partition), own):
                    self._queue(encoded, begun.watched)
        for without_tweets in begun.digests.values():
            self._queue(_encode(without_tweets))

    def _queue(self, digest: bytes, watched: Watched | None = None) -> None:
        if self._size + len(digest) > MAX_RECORD_BYTES:
            self._seal()
        if watched and watched is not self._announced:
            members = _decode_members(digest) | {"definitions": to_bytes(watched.definitions)}
            digest, self._announced = _encode(members), watched
        self._waiting.append(msgspec.Raw(digest))
        self._size += len(digest)

    def _seal(self) -> None:
        if self._waiting:
            self._full.append(_encode(self._waiting))
        self._waiting, self._size, self._announced = [], 0, None

    def _digests(self, begun: _Begun, digest: Digest, rows: Rows) -> Iterator[bytes]:
        parts = [self._part(begun, window) for window in rows.by_window()]
        encoded, size = _encode(replace(digest, parts=parts)), len(rows.places)
        if len(encoded) <= MAX_RECORD_BYTES:
            yield encoded
            return
        yield from self._digests(
            begun, replace(digest, watermark=None, end=digest.start), rows.slice(0, size // 2)
        )
        yield from self._digests(begun, digest, rows.slice(size // 2, size))

    def _part(self, begun: _Begun, rows: Rows) -> Part:
        watched, _, mention_rows, topics, _, hashtag_rows, hashtags = rows.matched
        seconds = watched.watch_list.window_seconds
        start, columns = (
            int(rows.times[0]) // (1000 * seconds) * seconds,
            rows.labels.astype(np.int64) % len(COLUMNS),
        )
        draws = self._random.random(len(columns))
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
            sample=list(map(begun.sampled, rows.places[drawn].tolist(), draws[drawn].tolist())),
            readers=to_bytes(rows.readers) if len(begun.lineages) > 1 else b"",
        )


def _runs(partitions: np.ndarray) -> list[tuple[int, int, int]]:
    """Each stretch of one partition: its number, its first row and the row after its last."""
    firsts = [0, *(np.flatnonzero(partitions[1:] != partitions[:-1]) + 1).tolist()]
    return list(zip(partitions[firsts].tolist(), firsts, [*firsts[1:], len(partitions)], strict=True))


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
