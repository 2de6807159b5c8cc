"""k-skip-n-grams over token ids: section 2.2 of the skipgram paper.

A skipgram is one to three ids packed in a 64-bit key, never a string. As in the paper, n is the most
terms a skipgram has, and k the most terms it skips in all.
"""

from typing import NamedTuple

import numpy as np

from .compiled import compiled, kernel

ID_BITS = 21
MAX_WORDS = 2**ID_BITS - 1
_SHIFT = np.uint64(ID_BITS)
_UNKNOWN = np.uint64(MAX_WORDS)  # stands in for id 0, which would make (unknown, x) the key of x alone
at = np.uint64


class Occurrences(NamedTuple):
    """A block of skipgram occurrences, and the skip score of each."""

    keys: np.ndarray
    skip_scores: np.ndarray


@kernel
def skip_score(skipped: int) -> np.float32:
    """Equation 1."""
    return np.float32(1) / np.float32(skipped + 1)


@kernel
def most_per_token(n: int, k: int) -> int:
    return 1 + (n >= 2) * (k + 1) + (n >= 3) * (k + 1) * (k + 2) // 2


@compiled
def room_for_occurrences(n: int, k: int) -> Occurrences:
    size = max(1024, most_per_token(n, k))
    return Occurrences(np.empty(size, np.uint64), np.empty(size, np.float32))


@kernel
def _term(ids: np.ndarray, token: int) -> np.uint64:
    return np.uint64(ids[at(token)]) if ids[at(token)] else _UNKNOWN


@kernel
def next_block(ids: np.ndarray, start: int, end: int, n: int, k: int, block: Occurrences) -> tuple[int, int]:
    """Fill `block` with the skipgrams of `ids[:end]` that open at `start` or later, as many as fit.

    Returns how many there are, and the `start` of the next block.
    """
    count, last_fit = 0, len(block.keys) - most_per_token(n, k)
    while start < end and count <= last_fit:
        word = _term(ids, start)
        block.keys[at(count)], block.skip_scores[at(count)] = word, skip_score(0)
        count += 1
        for second in range(start + 1, min(start + k + 2, end) if n >= 2 else 0):
            pair = word << _SHIFT | _term(ids, second)
            block.keys[at(count)], block.skip_scores[at(count)] = pair, skip_score(second - start - 1)
            count += 1
            for third in range(second + 1, min(start + k + 3, end) if n >= 3 else 0):
                triple = pair << _SHIFT | _term(ids, third)
                block.keys[at(count)], block.skip_scores[at(count)] = triple, skip_score(third - start - 2)
                count += 1
        start += 1
    return count, start


@compiled
def all_occurrences(first: np.ndarray, ids: np.ndarray, n: int, k: int) -> tuple[np.ndarray, Occurrences]:
    """Every occurrence in a batch of texts, and where those of each text begin."""
    block = room_for_occurrences(n, k)
    begins = np.zeros(len(first), np.int64)
    found = Occurrences(np.empty(0, np.uint64), np.empty(0, np.float32))
    for counted in (False, True):
        total = 0
        for text in range(len(first) - 1):
            start = first[text]
            while start < first[text + 1]:
                count, start = next_block(ids, start, first[text + 1], n, k, block)
                for index in range(count if counted else 0):
                    found.keys[total + index] = block.keys[index]
                    found.skip_scores[total + index] = block.skip_scores[index]
                total += count
            begins[text + 1] = total
        if not counted:
            found = Occurrences(np.empty(total, np.uint64), np.empty(total, np.float32))
    return begins, found


def terms_of(key: int) -> list[int]:
    """The ids in a key."""
    return [term for shift in (2 * ID_BITS, ID_BITS, 0) if (term := key >> shift & MAX_WORDS)]


def key_for(ids: list[int]) -> int:
    """The key of one to three ids."""
    return sum((term or MAX_WORDS) << ID_BITS * place for place, term in enumerate(reversed(ids)))
