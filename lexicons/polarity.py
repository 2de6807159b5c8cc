"""The skipgram lexicon: sections 3.3 and 3.4 of the skipgram paper."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .arrays import checked
from .compiled import compiled
from .keytable import build_table, by_frequency, find, find_all
from .skipgrams import all_occurrences, key_for, next_block, room_for_occurrences, terms_of

POLARITIES = 3


class Tally(NamedTuple):
    """For each skipgram and polarity: the sum of its occurrences' skip scores, and their number."""

    skip_sums: np.ndarray
    counts: np.ndarray

    def without(self, part: "Tally") -> "Tally":
        return Tally(*np.maximum(np.subtract(self, part), 0))  # rounding must not leave less than nothing

    def ratio(self) -> np.ndarray:
        """Equation 2."""
        return self.skip_sums / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)

    def confidence(self) -> np.ndarray:
        """Equation 3."""
        return 1 - 1 / (self.counts + np.float32(1))

    def scores(self, min_count: int = 1) -> np.ndarray:
        """Equation 4. A skipgram seen fewer than `min_count` times scores nothing."""
        return self.ratio() * self.confidence() * (self.counts.sum(axis=1, keepdims=True) >= min_count)


class Corpus:
    """Training texts as a sparse matrix: a row per text, and an entry per occurrence, its skip score.

    Column i is the skipgram `keys[i - 1]`, so `matrix @ scores` is equation 5. Column 0 is empty.
    """

    def __init__(
        self, first: np.ndarray, ids: np.ndarray, n: int, k: int, min_count: int = 1, most: int | None = None
    ) -> None:
        from scipy.sparse import csr_matrix

        begins, (keys, skip_scores) = all_occurrences(first, ids, n, k)
        self.keys = by_frequency(keys, min_count)[:most]
        columns = find_all(build_table(self.keys), keys).view(np.int32)
        skip_scores[columns == 0] = 0
        self.matrix = csr_matrix((skip_scores, columns, begins), shape=(len(first) - 1, len(self.keys) + 1))
        self.matrix.eliminate_zeros()

    def tally(self, texts: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Tally:
        """Count the occurrences in some of the texts. `labels` and `weights` have an entry for every text."""
        tally = Tally(*np.zeros((2, self.matrix.shape[1], POLARITIES), np.float32))
        for polarity in range(POLARITIES):
            own = texts[labels[texts] == polarity]
            part = self.matrix[own]
            tally.skip_sums[:, polarity] = weights[own] @ part
            part.data[:] = 1
            tally.counts[:, polarity] = weights[own] @ part
        return tally


class SkipgramLexicon:
    """Three numbers for each skipgram. Row 0 of `scores` is zero, for skipgrams that it lacks."""

    def __init__(self, keys: np.ndarray, scores: np.ndarray, n: int, k: int) -> None:
        self.table, self.scores, self.n, self.k = build_table(keys), scores.astype(np.float32), n, k

    @classmethod
    def stored(cls, arrays: Mapping[str, np.ndarray], n: int, k: int) -> "SkipgramLexicon":
        keys = checked(arrays, "skipgram_keys", np.uint64, None)
        return cls(keys, checked(arrays, "skipgram_scores", np.float32, len(keys) + 1, POLARITIES), n, k)

    def weights(self, first: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """Equation 5: each text's weight for each polarity."""
        return _weights(first, ids, self.n, self.k, self.table, self.scores)

    def row(self, ids: np.ndarray) -> int:
        """The row of one skipgram, or 0."""
        if not 1 <= len(ids) <= self.n:
            return 0
        return int(find_all(self.table, np.array([key_for(ids.tolist())], np.uint64))[0])

    def shares(self, ids: np.ndarray, terms: list[str]) -> dict[str, np.ndarray]:
        """One text's weights, split among its skipgrams: the rows of the paper's Table 2."""
        spelling = dict(zip(ids.tolist(), terms, strict=True))
        _, (keys, skip_scores) = all_occurrences(np.array([0, len(ids)]), ids, self.n, self.k)
        rows = find_all(self.table, keys)
        shares: dict[str, np.ndarray] = {}
        for index in np.flatnonzero(rows):
            name = " ".join(spelling[term] for term in terms_of(int(keys[index])))
            shares[name] = shares.get(name, 0) + self.scores[rows[index]] * skip_scores[index]
        return shares


@compiled
def _weights(
    first: np.ndarray, ids: np.ndarray, n: int, k: int, table: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    weights = np.empty((len(first) - 1, POLARITIES), np.float32)
    block = room_for_occurrences(n, k)
    for text in range(len(weights)):
        negative = neutral = positive = np.float32(0)
        start = first[text]
        while start < first[text + 1]:
            count, start = next_block(ids, start, first[text + 1], n, k, block)
            # Two short loops keep many more reads from memory in flight than one long one.
            for index in range(count):
                block.keys[index] = find(table, block.keys[index])
            for index in range(count):
                row, skip = block.keys[index], block.skip_scores[index]
                negative += scores[row, 0] * skip
                neutral += scores[row, 1] * skip
                positive += scores[row, 2] * skip
        weights[text, 0], weights[text, 1], weights[text, 2] = negative, neutral, positive
    return weights
