"""One window of every topic, in bounded memory."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from heapq import nsmallest
from operator import attrgetter

import msgspec
import numpy as np

from .digest import COLUMNS, Part, Sampled, to_array, to_bytes
from .events import Example, Trend
from .top_hashtags import HashtagState, TopHashtags
from .watchlist import WatchList

TOP_HASHTAGS = 10


class WindowState(msgspec.Struct):
    """It holds its own positions, so it is right whatever else was saved before a crash."""

    counted: dict[int, int] = {}  # raw partition -> position of the last tweet
    models: set[str] = set()
    topics: list[str] = []
    counts: bytes = b""  # a row of COLUMNS for each topic
    hashtags: HashtagState = msgspec.field(default_factory=HashtagState)


class Window:
    def __init__(self, watch_list: WatchList, state: WindowState) -> None:
        self._state = state
        self._names, self._examples_kept = watch_list.names, watch_list.examples_kept
        numbers = {name: number for number, name in enumerate(self._names)}
        renumbered = np.array([numbers.get(name, -1) for name in state.topics], np.int64)
        self._counts = np.zeros((len(numbers), len(COLUMNS)), np.int64)
        stored = to_array(state.counts).reshape(-1, len(COLUMNS))
        self._counts[renumbered[renumbered >= 0]] = stored[renumbered >= 0]
        self._hashtags = TopHashtags(len(numbers), watch_list.hashtags_kept, state.hashtags, renumbered)
        self._samples: dict[tuple[int, int], list[Sampled]] = defaultdict(list)  # not saved

    def add(self, partition: int, models: list[str], part: Part, topics: np.ndarray) -> None:
        """Count the tweets not counted before. `topics` numbers the part's mentions, -1 if unknown."""
        positions, columns = to_array(part.positions), to_array(part.columns)
        first = int(positions.searchsorted(self._state.counted.get(partition, -1), "right"))
        if first == len(positions):
            return
        self._state.counted[partition] = int(positions[-1])
        self._state.models.update(models)
        rows = to_array(part.mention_rows)
        wanted = (rows >= first) & (topics >= 0)
        rows, topics = rows[wanted], topics[wanted]
        cells = np.concatenate((columns[first:], topics * len(COLUMNS) + columns[rows]))
        self._counts += np.bincount(cells, minlength=self._counts.size).reshape(self._counts.shape)
        if part.hashtags:
            self._hashtags.add(part.hashtags, *_with_topics(to_array(part.hashtag_rows), first, rows, topics))
        if part.sample:
            sample_rows = to_array(part.sample_rows)
            labels = columns[sample_rows].tolist()
            indexes, owners = _with_topics(sample_rows, first, rows, topics)
            for index, topic in zip(indexes.tolist(), owners.tolist(), strict=True):
                kept, sampled = self._samples[topic, labels[index]], part.sample[index]
                if len(kept) < self._examples_kept or sampled.draw < kept[-1].draw:
                    insort(kept, sampled, key=attrgetter("draw"))
                    del kept[self._examples_kept :]

    def state(self) -> WindowState:
        counts, hashtags = to_bytes(self._counts), self._hashtags.state()
        return msgspec.structs.replace(self._state, topics=self._names, counts=counts, hashtags=hashtags)

    def trends(self, start: int, end: int) -> Iterator[Trend]:
        """One for each topic, in the order of the watch list."""
        top = self._hashtags.top(TOP_HASHTAGS)
        for name, counts, hashtags in zip(self._names, self._counts.tolist(), top, strict=True):
            negative, neutral, positive, skipped = counts
            labelled = negative + neutral + positive
            yield Trend(
                topic=name,
                start=datetime.fromtimestamp(start, UTC),
                end=datetime.fromtimestamp(end, UTC),
                tweets=labelled + skipped,
                negative=negative,
                neutral=neutral,
                positive=positive,
                skipped=skipped,
                net_sentiment=round((positive - negative) / labelled, 4) if labelled else None,
                hashtags=hashtags,
                models=sorted(self._state.models),
            )

    def sample(self, topic: int, columns: tuple[int, ...]) -> list[Example]:
        """A uniform sample of the topic's tweets that are counted in `columns`."""
        kept = [(sampled, column) for column in columns for sampled in self._samples.get((topic, column), ())]
        drawn = nsmallest(self._examples_kept, kept, key=lambda pair: pair[0].draw)
        return [Example(sampled.id, sampled.text, COLUMNS[column]) for sampled, column in drawn]


def _with_topics(
    own: np.ndarray, first: int, rows: np.ndarray, topics: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each index of `own` from row `first` on, with all traffic and each topic that its row mentions."""
    starts = rows.searchsorted(own)
    counts = rows.searchsorted(own, "right") - starts
    indexes = np.arange(len(own)).repeat(counts)
    mentions = np.arange(len(indexes)) + (starts + counts - counts.cumsum())[indexes]
    in_all = np.arange(own.searchsorted(first), len(own))
    return np.concatenate((in_all, indexes)), np.concatenate((np.zeros_like(in_all), topics[mentions]))
