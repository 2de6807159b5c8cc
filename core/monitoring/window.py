"""One window of every topic, in bounded memory."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from heapq import nlargest, nsmallest
from itertools import chain, repeat
from operator import attrgetter

import msgspec
import numpy as np

from .digests.digest import COLUMNS, Part, Sampled, to_array
from .events import Example, Trend
from .watchlist import WatchList

TOP_HASHTAGS = 10


class Tally(msgspec.Struct, array_like=True):
    """One topic's counts. Hashtags are kept by lossy counting: a count is never too high."""

    counts: list[int] = msgspec.field(default_factory=lambda: [0] * len(COLUMNS))
    hashtags: dict[str, int] = {}
    missed: dict[str, int] = {}  # how often a hashtag may have come before its count began
    floor: int = 0  # how often a forgotten one may have come

    def trim(self, size: int) -> None:
        if len(self.hashtags) > size:
            most = {tag: count + self.missed.get(tag, self.floor) for tag, count in self.hashtags.items()}
            *kept, best_forgotten = nlargest(size + 1, most, key=most.__getitem__)
            self.hashtags = {tag: self.hashtags[tag] for tag in kept}
            self.missed = {tag: most[tag] - self.hashtags[tag] for tag in kept}
            self.floor = max(self.floor, most[best_forgotten])


class WindowState(msgspec.Struct):
    """It holds its own positions, so it is right whatever else was saved before a crash."""

    counted: dict[int, int] = {}  # raw partition -> position of the last tweet
    models: set[str] = set()
    tallies: dict[str, Tally] = {}


class Window:
    def __init__(self, watch_list: WatchList, state: WindowState) -> None:
        self._state = state
        self._names, self._hashtags_kept = watch_list.names, watch_list.hashtags_kept
        self._examples_kept = watch_list.examples_kept
        self._tallies = [state.tallies.get(name) or Tally() for name in self._names]
        self._counts = np.array([tally.counts for tally in self._tallies])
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
        self._counts[0] += np.bincount(columns[first:], minlength=len(COLUMNS))
        np.add.at(self._counts, (topics, columns[rows]), 1)

        if part.hashtags:
            tallies, hashtags = self._tallies, part.hashtags
            for index, topic in _with_topics(to_array(part.hashtag_rows), first, rows, topics):
                seen, tag = tallies[topic].hashtags, hashtags[index]
                seen[tag] = seen.get(tag, 0) + 1
        if part.sample:
            sample_rows = to_array(part.sample_rows)
            labels = columns[sample_rows].tolist()
            for index, topic in _with_topics(sample_rows, first, rows, topics):
                kept, sampled = self._samples[topic, labels[index]], part.sample[index]
                if len(kept) < self._examples_kept or sampled.draw < kept[-1].draw:
                    insort(kept, sampled, key=attrgetter("draw"))
                    del kept[self._examples_kept :]

    def state(self) -> WindowState:
        """What to save. This is also when rare hashtags are forgotten."""
        self._state.tallies = {}
        for name, tally, counts in zip(self._names, self._tallies, self._counts.tolist(), strict=True):
            if any(counts):
                tally.counts = counts
                tally.trim(self._hashtags_kept)
                self._state.tallies[name] = tally
        return self._state

    def trends(self, start: int, end: int) -> Iterator[Trend]:
        """One for each topic, in the order of the watch list."""
        for name, tally, counts in zip(self._names, self._tallies, self._counts.tolist(), strict=True):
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
                hashtags=nsmallest(TOP_HASHTAGS, tally.hashtags.items(), key=lambda tag: (-tag[1], tag[0])),
                models=sorted(self._state.models),
            )

    def sample(self, topic: int, columns: tuple[int, ...]) -> list[Example]:
        """A uniform sample of the topic's tweets that are counted in `columns`."""
        kept = [(sampled, column) for column in columns for sampled in self._samples.get((topic, column), ())]
        drawn = nsmallest(self._examples_kept, kept, key=lambda pair: pair[0].draw)
        return [Example(sampled.id, sampled.text, COLUMNS[column]) for sampled, column in drawn]


def _with_topics(
    own: np.ndarray, first: int, rows: np.ndarray, topics: np.ndarray
) -> Iterator[tuple[int, int]]:
    """Each index of `own` from row `first` on, with all traffic and each topic that its row mentions."""
    starts = rows.searchsorted(own)
    counts = rows.searchsorted(own, "right") - starts
    indexes = np.arange(len(own)).repeat(counts)
    mentions = np.arange(len(indexes)) + (starts + counts - counts.cumsum())[indexes]
    in_all = zip(range(own.searchsorted(first), len(own)), repeat(0))
    return chain(in_all, zip(indexes.tolist(), topics[mentions].tolist(), strict=True))
