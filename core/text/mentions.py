"""Where topics are named in texts, and those texts with the names taken out."""

from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import compiled, kernel
from .batch import STRIDE, TextBatch, copy_bytes, padded
from .tokens import key_of

# What stands for a topic's name: a word of no language, which carries no sentiment.
PLACEHOLDER = "qzxjvk"
PLACEHOLDER_KEY = key_of(PLACEHOLDER)
REACH = 1_000  # bytes that are read on each side of a topic's first mention
_SPELT = np.frombuffer(PLACEHOLDER.encode().ljust(STRIDE), np.uint8)
_LENGTH = len(PLACEHOLDER)
_SPACE, _HASH, _DOLLAR = b" #$"


class Mentions(NamedTuple):
    """Pairs of a text and a topic that it is in, in the order of the texts.

    Pair i names its topic at `spans[firsts[i]:stops[i]]`: starts and ends in the batch's bytes, in order of
    start. It may have none, as a text that matches `NOT spam` has.
    """

    rows: np.ndarray
    topics: np.ndarray
    firsts: np.ndarray
    stops: np.ndarray
    spans: np.ndarray

    @property
    def are_named(self) -> np.ndarray:
        return self.stops > self.firsts

    def take(self, pairs: np.ndarray) -> "Mentions":
        return Mentions(
            self.rows[pairs], self.topics[pairs], self.firsts[pairs], self.stops[pairs], self.spans
        )


def masked(texts: TextBatch, mentions: Mentions) -> TextBatch:
    """A text for each pair, with PLACEHOLDER for its topic's names. Every pair must have a span."""
    data, starts, ends = _masked(padded(texts), mentions)
    data.flags.writeable = False
    return TextBatch(data, starts, ends)


@kernel
def _character_start(data: np.ndarray, position: int) -> int:
    while data[position] & 0xC0 == 0x80:
        position -= 1
    return position


@compiled
def _masked(texts: TextBatch, mentions: Mentions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    data, (rows, _, firsts, stops, spans) = texts.data, mentions
    size = STRIDE
    for pair in range(len(rows)):
        size += min(texts.ends[rows[pair]] - texts.starts[rows[pair]], 2 * REACH + 3)
        size += min(stops[pair] - firsts[pair], REACH + 1) * (_LENGTH + 2)
    out, starts, ends = np.empty(size, np.uint8), np.empty_like(rows), np.empty_like(rows)
    at = 0
    for pair in range(len(rows)):
        read, end = texts.starts[rows[pair]], texts.ends[rows[pair]]
        if spans[firsts[pair], 0] - REACH > read:
            read = _character_start(data, spans[firsts[pair], 0] - REACH)
        if spans[firsts[pair], 1] + REACH < end:
            end = _character_start(data, spans[firsts[pair], 1] + REACH)
        starts[pair] = at
        for span in range(firsts[pair], stops[pair]):
            start, stop = spans[span]
            if start >= end:
                break
            if start >= read:  # else it overlaps the last, and only lengthens it
                has_sigil = start > read and data[start - 1] in (_HASH, _DOLLAR)
                at = copy_bytes(data, read, start - has_sigil, out, at)
                out[at] = _SPACE
                at = copy_bytes(_SPELT, 0, _LENGTH + 1, out, at + 1)
                at -= stop == end or data[stop] in (ord("'"), 0xE2)  # "Ford's" stays one word
            read = max(read, stop)
        ends[pair] = at = copy_bytes(data, min(read, end), end, out, at)
    return out, starts, ends
