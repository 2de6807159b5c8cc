"""Reduces labelled batches to digests. This is the part of monitoring that every tweet pays for."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from ...lexicons.native.compiled import compiled
from ..text.batch import pack
from ..text.scanner import scan
from ..tweet import Tweet
from .digest import COLUMNS, Digest, Part, Sampled, positions_of, to_bytes
from .hashtags import find_hashtags
from .topics import TopicMatcher
from .watchlist import WatchList

MAX_DIGEST_BYTES = 700_000
MAX_DIGEST_TWEETS = 2_048  # the tokens of more would leave the cache, and take fresh pages every time
MAX_EXAMPLE_LENGTH = 300


class Rows(NamedTuple):
    """Tweets in the order of their partition."""

    tweets: Sequence[Tweet]
    positions: np.ndarray
    columns: np.ndarray
    starts: np.ndarray  # of their windows

    def take(self, rows: np.ndarray) -> "Rows":
        tweets = [self.tweets[row] for row in rows.tolist()]
        return Rows(tweets, self.positions[rows], self.columns[rows], self.starts[rows])

    def halves(self) -> tuple["Rows", "Rows"]:
        middle = len(self.tweets) // 2
        return Rows._make(field[:middle] for field in self), Rows._make(field[middle:] for field in self)

    def by_window(self) -> list["Rows"]:
        if self.starts.min() == self.starts.max():
            return [self]
        order = self.starts.argsort(kind="stable")
        return [self.take(rows) for rows in np.split(order, np.flatnonzero(np.diff(self.starts[order])) + 1)]


class Digester:
    """Its methods return encoded digests, which must reach the tracker in the order they were made."""

    def __init__(self, watch_list: WatchList) -> None:
        self._watch_list = watch_list
        self._matcher = TopicMatcher(watch_list)
        self._ids = np.array(watch_list.ids)
        self._random = np.random.default_rng()
        self._quiet: dict[int, deque[float]] = {}
        self._last_beat = 0.0
        shape = len(self._ids), len(COLUMNS)
        self._offered = lru_cache(8)(lambda start: np.zeros(shape, np.int64))  # tweets so far, by window
        nothing = np.zeros(1, np.int64)
        self._part(Rows([Tweet("0", "#warm up")], nothing, nothing, nothing))  # loads the compiled code

    def digest(
        self,
        partition: int,
        tweets: Sequence[Tweet],
        labels: np.ndarray,
        offsets: np.ndarray,
        timestamps: np.ndarray,
        models: list[str],
        now: float,
    ) -> list[bytes]:
        """`labels` are -1 for skipped tweets, and `timestamps` are those of the records, in milliseconds."""
        if not tweets:
            return []
        self._quiet.pop(partition, None)
        seconds = self._watch_list.window_seconds
        starts = timestamps // (1000 * seconds) * seconds
        rows = Rows(tweets, positions_of(offsets), labels.astype(np.int64) % len(COLUMNS), starts)
        watermark = min(int(timestamps[-1]) / 1000, now) - self._watch_list.grace_seconds
        return list(self._encode(Digest(partition, watermark, models), rows))

    def heartbeat(self, lag: Mapping[int, int], now: float) -> list[bytes]:
        """Call it every second, or more often: it lets windows close that are waiting for an idle partition.

        Idleness is counted in beats, and not in time, so a worker that was frozen vouches for nothing.
        """
        beats = max(2, self._watch_list.grace_seconds) + 1
        self._quiet = {p: self._quiet.get(p, deque(maxlen=beats)) for p, behind in lag.items() if not behind}
        if 0 <= now - self._last_beat < 0.95:
            return []
        self._last_beat = now
        for times in self._quiet.values():
            times.append(now)
        idle = {partition: times[0] for partition, times in self._quiet.items() if len(times) == beats}
        return [msgspec.msgpack.encode(Digest(partition, since)) for partition, since in idle.items()]

    def _encode(self, digest: Digest, rows: Rows) -> Iterator[bytes]:
        if len(rows.tweets) <= MAX_DIGEST_TWEETS:
            parts = [self._part(window) for window in rows.by_window()]
            encoded = msgspec.msgpack.encode(msgspec.structs.replace(digest, parts=parts))
            if len(encoded) <= MAX_DIGEST_BYTES:
                yield encoded
                return
        earlier, later = rows.halves()
        yield from self._encode(msgspec.structs.replace(digest, watermark=None), earlier)
        yield from self._encode(digest, later)

    def _part(self, rows: Rows) -> Part:
        tweets, start = rows.tweets, int(rows.starts[0])
        tokens = scan(pack([tweet.text for tweet in tweets]), for_matching=True)
        mention_rows, topics = self._matcher.find(tokens)
        hashtag_rows, hashtags = find_hashtags(tokens)
        draws = self._random.random(len(tweets))
        kept = self._watch_list.examples_kept
        drawn = _worth_sending(draws, rows.columns, mention_rows, topics, self._offered(start), kept)
        return Part(
            start=start,
            end=start + self._watch_list.window_seconds,
            positions=to_bytes(rows.positions),
            columns=to_bytes(rows.columns),
            mention_rows=to_bytes(mention_rows),
            mention_topics=to_bytes(self._ids[topics]),
            hashtag_rows=to_bytes(hashtag_rows),
            hashtags=hashtags,
            sample_rows=to_bytes(drawn),
            sample=[
                Sampled(draw, tweets[row].id, tweets[row].text[:MAX_EXAMPLE_LENGTH])
                for row, draw in zip(drawn.tolist(), draws[drawn].tolist(), strict=True)
            ],
        )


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
