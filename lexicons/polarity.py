"""The skipgram lexicon: sections 3.3 and 3.4 of the skipgram paper."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .arrays import checked
from .native.compiled import kernel
from .native.intrinsics import load, splat, store
from .native.keytable import KeyTable, build_table, by_frequency, find_all, find_into, warm
from .skipgrams import (
    UNKNOWN,
    Patterns,
    Tile,
    fill_tile,
    form_skipgrams,
    key_for,
    occurrences,
    patterns,
    room_for_tile,
)

POLARITIES = 3
_LANES = 4  # a row of scores is padded to one small vector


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

    def scores(self, min_count: int | np.ndarray = 1) -> np.ndarray:
        """Equation 4. A skipgram seen fewer than `min_count` times scores nothing."""
        return self.ratio() * self.confidence() * (self.counts.sum(axis=1, keepdims=True) >= min_count)


def commonest_skipgrams(offsets: np.ndarray, ids: np.ndarray, n: int, k: int, min_count: int) -> np.ndarray:
    """The keys of those that occur `min_count` times, commonest first."""
    return by_frequency(np.concatenate([keys for keys, _, _ in occurrences(offsets, ids, n, k)]), min_count)


class Corpus:
    """Training texts as a sparse matrix: a row per text, and an entry per occurrence, its skip score.

    Column i is the skipgram `keys[i - 1]`, so `matrix @ scores` is equation 5. Column 0 is empty.
    It has the `most` commonest that occur `min_count` times, and with `every_word` all single words too.
    Or else it has the `keys` that it is given.
    """

    def __init__(
        self,
        offsets: np.ndarray,
        ids: np.ndarray,
        n: int,
        k: int,
        min_count: int = 1,
        most: int | None = None,
        *,
        every_word: bool = False,
        keys: np.ndarray | None = None,
    ) -> None:
        from scipy.sparse import csr_matrix

        self.keys = commonest_skipgrams(offsets, ids, n, k, min_count)[:most] if keys is None else keys
        if every_word:
            self.keys = np.r_[self.keys, np.setdiff1d(ids[ids > 0].astype(np.uint64), self.keys)]
        # For `Tally.scores`, so that a lexicon from some of the texts is cut as this one was.
        self.min_count = np.where(every_word & (np.r_[np.uint64(0), self.keys] < UNKNOWN), 1, min_count)[
            :, None
        ]
        table, entries = build_table(self.keys), []
        owners = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
        for found, tokens, skip in occurrences(offsets, ids, n, k):
            columns = find_all(table, found).view(np.int32)
            known = columns > 0
            entries.append((owners[tokens[known]], columns[known], np.full(known.sum(), skip)))
        texts, columns, skip_scores = map(np.concatenate, zip(*entries, strict=True))
        del entries
        # Built from its parts, because scipy would merge the repeats that equations 2 and 3 count.
        order = np.argsort(texts, kind="stable")
        begins = np.r_[0, np.bincount(texts, minlength=len(offsets) - 1).cumsum()]
        shape = (len(offsets) - 1, len(self.keys) + 1)
        self.matrix = csr_matrix((skip_scores[order], columns[order], begins), shape=shape)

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


class _Image(NamedTuple):
    shapes: Patterns
    table: KeyTable
    word_rows: np.ndarray
    scores: np.ndarray


class SkipgramLexicon:
    """Three numbers for each skipgram. Row 0 of `scores` is zero, for skipgrams that it lacks."""

    def __init__(self, keys: np.ndarray, scores: np.ndarray, n: int, k: int) -> None:
        self.table, self.n, self.k = build_table(keys), n, k
        padded = np.zeros((len(scores), _LANES), np.float32)
        self.scores = padded[:, :POLARITIES]
        self.scores[1:] = scores[1:]
        # A single word's key is its id, so its row needs no hashing. The last entry is for all higher ids.
        words = np.flatnonzero(keys < UNKNOWN)
        word_rows = np.zeros(int(keys[words].max(initial=0)) + 2, np.uint32)
        word_rows[keys[words]] = words + 1
        self._image = _Image(patterns(n, k), self.table, word_rows, padded)

    @classmethod
    def stored(cls, arrays: Mapping[str, np.ndarray], n: int, k: int) -> "SkipgramLexicon":
        keys = checked(arrays, "skipgram_keys", np.uint64, None)
        return cls(keys, checked(arrays, "skipgram_scores", np.float32, len(keys) + 1, POLARITIES), n, k)

    def weights(self, offsets: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """Equation 5: each text's weight for each polarity."""
        weights, tile = np.empty((len(offsets) - 1, _LANES), np.float32), room_for_tile(len(ids))
        sums = np.empty(len(ids) * _LANES, np.float32)
        warm(len(ids), self._image.scores, self._image.word_rows, self.table.slots, self.table.buckets)
        _weigh(
            weights, offsets, ids, self._image, tile, np.empty_like(tile.keys), np.empty_like(tile.ids), sums
        )
        return weights[:, :POLARITIES]

    def row(self, ids: np.ndarray) -> int:
        """The row of one skipgram, or 0."""
        if not 1 <= len(ids) <= self.n:
            return 0
        return int(find_all(self.table, np.array([key_for(ids.tolist())], np.uint64))[0])


@kernel
def _weigh(
    weights: np.ndarray,
    offsets: np.ndarray,
    ids: np.ndarray,
    image: _Image,
    tile: Tile,
    scratch: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    shapes, table, word_rows, scores = image
    zero, start = splat(np.float32(0), _LANES), 0
    while start < len(weights):
        end, longest = fill_tile(tile, offsets, ids, start)
        tokens = offsets[end] - offsets[start]
        for token in range(tokens):
            row = word_rows[min(tile.ids[token], np.uint32(len(word_rows) - 1))]
            store(sums, token * _LANES, load(scores, row * _LANES, _LANES))
        for shape in range(1, len(shapes.seconds)):
            if max(shapes.seconds[shape], shapes.thirds[shape]) >= longest:
                break
            count = form_skipgrams(tile, tokens, shapes.seconds[shape], shapes.thirds[shape])
            find_into(rows, table, tile.keys[:count], scratch)
            skip = splat(shapes.skip_scores[shape], _LANES)
            for token in range(count):
                share = load(scores, rows[token] * _LANES, _LANES) * skip
                store(sums, token * _LANES, load(sums, token * _LANES, _LANES) + share)
        for text in range(start, end):
            total = zero
            for token in range(offsets[text] - offsets[start], offsets[text + 1] - offsets[start]):
                total = total + load(sums, token * _LANES, _LANES)
            store(weights, text * _LANES, total)
        start = end
