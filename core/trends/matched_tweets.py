"""Labelled and matched tweets in columns, to be joined, cut and sorted into windows."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from .matching import Matched


class MatchedTweets(NamedTuple):
    """Tweets, with their mentions and hashtags."""

    places: np.ndarray  # among all the tweets that were joined
    positions: np.ndarray  # rising
    labels: np.ndarray
    model_indices: np.ndarray
    times: np.ndarray  # Unix milliseconds
    keys: np.ndarray  # `flood_keys`
    matched: Matched

    @staticmethod
    def joined(batches: Sequence["MatchedTweets"]) -> "MatchedTweets":
        """Consecutive batches that were matched against one list."""
        if len(batches) == 1:
            return batches[0]
        *arrays, matched = zip(*batches, strict=True)
        watched, sizes, rows, topics, toward, hashtag_rows, hashtags = zip(*matched, strict=True)
        firsts = np.cumsum([0, *sizes[:-1]])
        mention_rows, tag_rows = (
            np.concatenate(own) + firsts.repeat(list(map(len, own))) for own in (rows, hashtag_rows)
        )
        found = mention_rows, np.concatenate(topics), np.concatenate(toward), tag_rows, list(chain(*hashtags))
        together = Matched(watched[0], sum(sizes), *found)
        return MatchedTweets._make([*map(np.concatenate, arrays), together])

    def slice(self, first: int, stop: int) -> "MatchedTweets":
        watched, _, rows, topics, toward, hashtag_rows, hashtags = self.matched
        mentions, tags = (slice(*own.searchsorted((first, stop))) for own in (rows, hashtag_rows))
        found = rows[mentions] - first, topics[mentions], toward[mentions]
        matched = Matched(watched, stop - first, *found, hashtag_rows[tags] - first, hashtags[tags])
        return MatchedTweets._make([*(own[first:stop] for own in self[:-1]), matched])

    def by_window(self) -> list["MatchedTweets"]:
        windows = self.times // (1000 * self.matched.watched.watch_list.window_seconds)
        steps = np.diff(windows)
        if not steps.any():
            return [self]
        if steps.min() < 0:
            return self.take(windows.argsort(kind="stable")).by_window()
        bounds = [0, *(np.flatnonzero(steps) + 1).tolist(), len(self.places)]
        return [self.slice(first, stop) for first, stop in pairwise(bounds)]

    def take(self, order: np.ndarray) -> "MatchedTweets":
        """The rows in `order`, which names none twice."""
        watched, size, rows, topics, toward, hashtag_rows, hashtags = self.matched
        new_rows = np.full(size, -1)
        new_rows[order] = np.arange(len(order))
        rows, hashtag_rows = new_rows[rows], new_rows[hashtag_rows]
        mentions, tags = (
            own.argsort(kind="stable")[np.count_nonzero(own < 0) :] for own in (rows, hashtag_rows)
        )
        found = rows[mentions], topics[mentions], toward[mentions], hashtag_rows[tags]
        matched = Matched(watched, len(order), *found, [hashtags[tag] for tag in tags.tolist()])
        return MatchedTweets._make([*(own[order] for own in self[:-1]), matched])
