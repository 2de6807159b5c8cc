"""One window of every topic, in bounded memory."""

from bisect import insort
from collections import defaultdict
from heapq import nsmallest
from operator import attrgetter

import msgspec
import numpy as np

from .detectors import Labellers
from .digest import COLUMNS, Digest, Part, Sampled, to_array, to_bytes
from .events import Example, Trend, trends_of
from .flood_keys import signatures
from .matching import Watched
from .top_hashtags import HashtagState, TopHashtags

TOP_HASHTAGS = 10
_MOST_SIGNATURES = 20_000


class WindowState(msgspec.Struct):
    """It holds its own positions, so it is right whatever else was saved before a crash."""

    counted: dict[int, int] = {}  # raw partition -> position of the last tweet
    models: set[str] = set()
    topics: list[str] = []  # those that have tweets
    counts: bytes = b""  # a row of COLUMNS for each topic
    hashtags: HashtagState = msgspec.field(default_factory=HashtagState)
    lists: set[int] = set()  # the fingerprints of the watch lists that had a hand in it
    lineages: dict[str, set[str]] = {}  # of the models, by language
    languages: dict[str, bytes] = {}  # each topic's tweets in the language, where there are several models
    published: bytes = b""  # `counts` and `floods`, as the trends last gave them
    late: int = 0  # as its trend for all traffic gives it
    floods: bytes = b""  # each topic's tweets that have left `counts` for a flood
    flooded: dict[int, int] = {}  # raw partition -> position of the last tweet whose floods have left


class Window:
    def __init__(self, watched: Watched, state: WindowState) -> None:
        self._watched, self._state = watched, state
        self.lists, self.models = state.lists, state.models
        self.lists.add(watched.fingerprint)
        self._examples_kept, size = watched.watch_list.examples_kept, len(watched.names)
        renumbered = np.array([watched.numbers.get(name, -1) for name in state.topics], np.int64)

        def by_number(content: bytes, *row: int) -> np.ndarray:
            table = np.zeros((size, *row), np.int64)
            if content:
                table[renumbered[renumbered >= 0]] = to_array(content).reshape(-1, *row)[renumbered >= 0]
            return table

        self.counts = by_number(state.counts, len(COLUMNS))
        self._floods = by_number(state.floods)
        self._published = by_number(state.published, len(COLUMNS) + 1)
        self._languages = {language: by_number(counts) for language, counts in state.languages.items()}
        self._hashtags = TopHashtags(size, watched.watch_list.hashtags_kept, state.hashtags, renumbered)
        self._samples: dict[tuple[int, int], list[Sampled]] = defaultdict(list)  # not saved
        self._flood_signatures: set[int] = set()  # of tweets that are no examples

    def add(self, digest: Digest, part: Part, fingerprint: int) -> None:
        """Count the tweets not counted before. They were matched against the list with this fingerprint."""
        state, positions, columns = self._state, to_array(part.positions), to_array(part.columns)
        first = int(positions.searchsorted(state.counted.get(digest.partition, -1), "right"))
        if first == len(positions):
            return
        state.counted[digest.partition] = int(positions[-1])
        state.models.update(digest.models)
        state.lists.add(fingerprint)
        for language, lineage in digest.lineages.items():
            state.lineages.setdefault(language, set()).add(lineage)
        rows, topics = to_array(part.mention_rows), self._watched.numbers_of(to_array(part.mention_topics))
        wanted = (rows >= first) & (topics >= 0)
        rows, topics, toward = rows[wanted], topics[wanted], part.toward()[wanted]
        mention_cells = topics * len(COLUMNS) + toward
        cells = np.concatenate((columns[first:], mention_cells))
        self.counts += np.bincount(cells, minlength=self.counts.size).reshape(self.counts.shape)
        for index, language in enumerate(digest.lineages if part.model_indices else ()):
            own = to_array(part.model_indices) == index
            counts = np.bincount(topics[own[rows]], minlength=len(self.counts))
            counts[0] = own[first:].sum()
            self._languages[language] = counts + self._languages.get(language, 0)
        if part.hashtags:
            self._hashtags.add(part.hashtags, *_with_topics(to_array(part.hashtag_rows), first, rows, topics))
        if part.sample:
            sample_rows = to_array(part.sample_rows)
            indexes, cells = _with_topics(sample_rows, first, rows, mention_cells)
            cells = np.where(cells, cells, columns[sample_rows[indexes]])  # all traffic counts the tone
            for index, cell in zip(indexes.tolist(), cells.tolist(), strict=True):
                kept, sampled = self._samples[divmod(cell, len(COLUMNS))], part.sample[index]
                if len(kept) < self._examples_kept or sampled.draw < kept[-1].draw:
                    insort(kept, sampled, key=attrgetter("draw"))
                    del kept[self._examples_kept :]

    def take_out(self, flooded: np.ndarray, partition: int, position: int) -> np.ndarray:
        """The mentions that became a flood with the tweets up to a position, unless a crash repeats them."""
        taken = np.zeros_like(self.counts)
        if position > self._state.flooded.get(partition, -1):
            self._state.flooded[partition] = position
            topics = np.where(flooded["topic"] == 0, 0, self._watched.numbers_of(flooded["topic"]))
            cells = (topics * len(COLUMNS) + flooded["label"])[topics >= 0]
            taken = np.bincount(cells, minlength=self.counts.size).reshape(self.counts.shape)
            taken = np.minimum(taken, self.counts)  # a topic that left the list and came back lost its counts
            self.counts -= taken
            self._floods += taken.sum(axis=1)
            if len(self._flood_signatures) < _MOST_SIGNATURES:
                self._flood_signatures.update(signatures(flooded["keys"]).tolist())
        return taken

    def state(self) -> WindowState:
        used = np.flatnonzero(self.counts.any(axis=1) | (self._floods > 0))
        return msgspec.structs.replace(
            self._state,
            topics=[self._watched.names[number] for number in used.tolist()],
            counts=to_bytes(self.counts[used]),
            floods=to_bytes(self._floods[used]),
            published=to_bytes(self._published[used]),
            hashtags=self._hashtags.state(used),
            languages={language: to_bytes(counts[used]) for language, counts in self._languages.items()},
        )

    def publish(
        self, span: tuple[int, int], whole: np.ndarray, late: int | None
    ) -> tuple[list[Trend], np.ndarray]:
        """A trend for each topic, and how far its counts have moved. `late` is None for a revision."""
        counts = np.column_stack((self.counts, self._floods))
        added, self._published = counts - self._published, counts
        trends = trends_of(*span, self._watched.names, counts.tolist())
        models, top = sorted(self._state.models), self._hashtags.top(TOP_HASHTAGS)
        for trend, hashtags, is_whole in zip(trends, top, whole.tolist(), strict=True):
            trend.hashtags, trend.models, trend.partial = hashtags, models, not is_whole
            trend.revised = late is None
        trends[0].late = self._state.late = self._state.late if late is None else late
        return trends, added

    def labellers(self) -> Labellers:
        lineages = {language: "+".join(sorted(own)) for language, own in self._state.lineages.items()}
        tweets = self._languages or {language: self.counts.sum(axis=1) for language in lineages}
        main = np.argmax([np.zeros(len(self.counts)), *tweets.values()], axis=0)
        return Labellers(lineages, np.array(["", *tweets])[main], len(self._state.models) > len(lineages))

    def sample(self, topic: int, labels: tuple[str | None, ...] = COLUMNS) -> list[Example]:
        """A uniform sample of the topic's tweets that have one of the labels, in random order."""
        kept = [
            (own, label) for label in labels for own in self._samples.get((topic, COLUMNS.index(label)), ())
        ]
        kept = [pair for pair in kept if pair[0].signature not in self._flood_signatures]
        drawn = nsmallest(self._examples_kept, kept, key=lambda pair: pair[0].draw)
        return [Example(own.id, own.text, label, own.retweet_of, own.author_id) for own, label in drawn]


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
