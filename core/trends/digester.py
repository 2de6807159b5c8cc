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
from .flood_keys import flood_keys, signatures
from .matched_tweets import MatchedTweets
from .matching import Matched, Watched

MAX_RECORD_BYTES = 700_000
MAX_EXAMPLE_LENGTH = 300
_ENOUGH_TWEETS = 1_500  # for a digest
_MAX_PENDING_BYTES, _BYTES_A_TWEET = 16 << 20, 300  # besides its text
_encode = msgspec.msgpack.Encoder().encode
_decode_members = msgspec.msgpack.Decoder(dict[str, msgspec.Raw]).decode


class RecordMetadata(NamedTuple):
    """Where a batch was read, a partition at a time. The arrays have an entry for each tweet."""

    spans: Mapping[int, tuple[int, int]]  # by partition: its first offset, and the one after its last
    partitions: np.ndarray
    offsets: np.ndarray
    timestamps: np.ndarray  # Unix milliseconds
    edits: np.ndarray  # whether each is a later version of a post, which has been counted


class _Pending(NamedTuple):
    """Consecutive batches that had the same models and watch list, and are not digested yet."""

    models: list[str]
    lineages: dict[str, str]
    watched: Watched
    digests: dict[int, Digest]  # by partition
    batches: list[MatchedTweets]
    partitions: list[np.ndarray]
    tweets: list[tuple[int, pa.RecordBatch]]  # each batch's, after the place of its first

    def sampled(self, place: int, draw: float, signature: int) -> Sampled:
        first, tweets = self.tweets[bisect(self.tweets, place, key=itemgetter(0)) - 1]
        id, text = id_and_text(tweets, place - first)
        retweet_of, author_id = (tweets[name][place - first].as_py() for name in ("retweet_of", "author_id"))
        return Sampled(draw, id, text[:MAX_EXAMPLE_LENGTH], retweet_of, author_id, signature)


class Digester:
    """Gathers digests into large records, which must reach the tracker in the order they were made."""

    def __init__(self) -> None:
        self._random = np.random.default_rng()
        self._clock = Clock()
        self._last_beat = 0.0
        self._offered = lru_cache(8)(_no_tweets)  # so far, for each list and window
        self._pending: _Pending | None = None
        self._pending_bytes = self._pending_tweets = 0
        self._full: list[bytes] = []
        self._next_record: list[msgspec.Raw] = []
        self._next_record_bytes = 0
        self._announced: Watched | None = None  # the list that the next record last named

    def add(self, metadata: RecordMetadata, labelled: LabelledBatch, matched: Matched, now: float) -> None:
        """A digest costs as much as a few hundred tweets, so a partition's small batches share one."""
        pending = self._pending_for(metadata, labelled, matched.watched)
        for partition, (start, end) in metadata.spans.items():
            if partition not in pending.digests:
                pending.digests[partition] = Digest(
                    partition, None, pending.models, start=start, lineages=pending.lineages
                )
            pending.digests[partition].time, pending.digests[partition].end = now, end
        places = np.arange(self._pending_tweets, self._pending_tweets + len(labelled.posts))
        keys = flood_keys(labelled.posts, labelled.tokens, metadata.timestamps)
        rows = MatchedTweets(
            places,
            metadata.offsets,
            labelled.labels,
            labelled.model_indices,
            metadata.timestamps,
            keys,
            matched,
        )
        partitions = metadata.partitions
        if metadata.edits.any():
            rows, partitions = rows.take(np.flatnonzero(~metadata.edits)), partitions[~metadata.edits]
        if len(partitions):
            grace = matched.watched.watch_list.grace_seconds
            for partition, first, stop in _runs(partitions):
                pending.digests[partition].watermark = self._clock.after_tweets(
                    partition, rows.times[first:stop], grace, now
                )
            pending.batches.append(rows)
            pending.partitions.append(partitions)
            pending.tweets.append((self._pending_tweets, labelled.posts))
            self._pending_tweets += len(places)
            self._pending_bytes += len(labelled.tokens.batch.data) + _BYTES_A_TWEET * len(places)
        if self._pending_bytes > _MAX_PENDING_BYTES or self._pending_tweets >= _ENOUGH_TWEETS * len(
            pending.digests
        ):
            self._finish_digests()

    def _pending_for(self, metadata: RecordMetadata, labelled: LabelledBatch, watched: Watched) -> _Pending:
        models = [model.version for model in labelled.models]
        if pending := self._pending:
            ends = {partition: digest.end for partition, digest in pending.digests.items()}
            follows = all(
                ends.get(partition, start) == start for partition, (start, _) in metadata.spans.items()
            )
            if follows and pending.models == models and pending.watched is watched:
                return pending
            self._finish_digests()
        lineages = {model.language: model.lineage for model in labelled.models}
        self._pending = _Pending(models, lineages, watched, {}, [], [], [])
        return self._pending

    def heartbeat(self, idle: Mapping[int, tuple[float, int]], grace: int, now: float) -> None:
        """Call it every second, or more often: it lets windows close that are waiting for an idle partition.

        `idle` gives a time before which all that the partition got is handled, and its next offset.
        """
        if 0 <= now - self._last_beat < 0.95:
            return
        self._last_beat = now
        self._finish_digests()
        for partition, (caught_up, offset) in idle.items():
            if since := self._clock.when_idle(partition, caught_up, grace):
                self._queue(_encode(Digest(partition, since, time=now, start=offset, end=offset)))

    def records(self, *, everything: bool = False) -> list[bytes]:
        """Take the records that are full, or all that there is."""
        if everything:
            self._finish_digests()
            self._finish_record()
        full, self._full = self._full, []
        return full

    def _finish_digests(self) -> None:
        pending, self._pending, self._pending_bytes, self._pending_tweets = self._pending, None, 0, 0
        if not pending:
            return
        if pending.batches:
            rows, partitions = MatchedTweets.joined(pending.batches), np.concatenate(pending.partitions)
            if len(runs := _runs(partitions)) > len({partition for partition, _, _ in runs}):
                order = partitions.argsort(kind="stable")
                rows, runs = rows.take(order), _runs(partitions[order])
            for partition, first, stop in runs:
                own = rows.slice(first, stop) if len(runs) > 1 else rows
                own = own._replace(positions=positions_of(own.positions))
                for encoded in self._digests(pending, pending.digests.pop(partition), own):
                    self._queue(encoded, pending.watched)
        for without_tweets in pending.digests.values():
            self._queue(_encode(without_tweets))

    def _queue(self, digest: bytes, watched: Watched | None = None) -> None:
        if self._next_record_bytes + len(digest) > MAX_RECORD_BYTES:
            self._finish_record()
        if watched and watched is not self._announced:
            members = _decode_members(digest) | {"definitions": to_bytes(watched.definitions)}
            digest, self._announced = _encode(members), watched
        self._next_record.append(msgspec.Raw(digest))
        self._next_record_bytes += len(digest)

    def _finish_record(self) -> None:
        if self._next_record:
            self._full.append(_encode(self._next_record))
        self._next_record, self._next_record_bytes, self._announced = [], 0, None

    def _digests(self, pending: _Pending, digest: Digest, rows: MatchedTweets) -> Iterator[bytes]:
        parts = [self._part(pending, window) for window in rows.by_window()]
        encoded, size = _encode(replace(digest, parts=parts)), len(rows.places)
        if len(encoded) <= MAX_RECORD_BYTES:
            yield encoded
            return
        yield from self._digests(
            pending, replace(digest, watermark=None, end=digest.start), rows.slice(0, size // 2)
        )
        yield from self._digests(pending, digest, rows.slice(size // 2, size))

    def _part(self, pending: _Pending, rows: MatchedTweets) -> Part:
        watched, _, mention_rows, topics, toward, hashtag_rows, hashtags = rows.matched
        seconds = watched.watch_list.window_seconds
        start = int(rows.times[0]) // (1000 * seconds) * seconds
        columns, toward = (labels.astype(np.int64) % len(COLUMNS) for labels in (rows.labels, toward))
        draws = self._random.random(len(columns))
        offered, kept = self._offered(watched, start), watched.watch_list.examples_kept
        drawn = _worth_sending(draws, columns, mention_rows, topics, toward, offered, kept)
        sampled = rows.places[drawn], draws[drawn], signatures(rows.keys[drawn])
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
            sample=list(map(pending.sampled, *(own.tolist() for own in sampled))),
            model_indices=to_bytes(rows.model_indices) if len(pending.lineages) > 1 else b"",
            flood_keys=rows.keys.astype("<u4", copy=False).tobytes(),
            mention_columns=toward.astype(np.uint8).tobytes(),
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
    toward: np.ndarray,
    offered: np.ndarray,
    kept: int,
) -> np.ndarray:
    """The tweets whose draw may be among the `kept` lowest of some topic and label, as in a reservoir."""
    for row in range(len(draws)):
        offered[0, columns[row]] += 1
    for mention in range(len(rows)):
        offered[topics[mention], toward[mention]] += 1
    wanted = np.empty(len(draws), np.bool_)
    for row in range(len(draws)):
        wanted[row] = draws[row] * offered[0, columns[row]] < kept
    for mention in range(len(rows)):
        row = rows[mention]
        wanted[row] |= draws[row] * offered[topics[mention], toward[mention]] < kept
    return np.flatnonzero(wanted)
