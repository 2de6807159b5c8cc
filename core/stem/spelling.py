"""Spelling correction and elongation, for words that the vocabulary lacks.

The index holds every common word with each of its letters in turn made a wildcard. So all words within
one edit of a misspelling are found in four look-ups a letter, and no candidate needs checking.
"""

from typing import Any, NamedTuple

import numpy as np

from ...lexicons.native.compiled import kernel
from ...lexicons.native.keytable import KeyTable, build_table, find
from ..text.tokens import EMPTY_KEY, extend_key
from .letters import ZERO, extended, starts_elongation
from .words import UNKNOWN

SHORTEST, LONGEST = 4, 24  # anything shorter is one edit from too many words
ID_BITS = 18
MAX_TERMS = 2**ID_BITS
_WILDCARD: Any = np.uint32(ord("*"))
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # odd, so that no two keys become one
_MOST_ELONGATIONS = 4
_DOUBLE_LETTER_FAVOUR = 3.5  # in cost: "tooo" is "too", though "to" is twenty times as common


class Speller(NamedTuple):
    terms: KeyTable
    costs: np.ndarray  # minus the log of each term's frequency
    patterns: KeyTable  # words with a wildcard
    matches: np.ndarray  # the commonest word that fits each pattern
    targets: int  # ids below this may be offered as corrections; they are in order of frequency
    cache: np.ndarray


def build_speller(letters: np.ndarray, starts: np.ndarray, costs: np.ndarray, targets: int) -> Speller:
    """Index the terms `letters[starts[id]:starts[id + 1]]`."""
    keys, patterns = np.empty(len(costs), np.uint64), np.empty(starts[targets], np.uint64)
    _fill_keys(letters.astype(np.uint32), starts, keys, patterns)
    owners = np.repeat(np.arange(targets, dtype=np.uint32), np.diff(starts[: targets + 1]))
    patterns, firsts = np.unique(patterns, return_index=True)
    matches = np.concatenate((np.zeros(1, np.uint32), owners[firsts]))
    cache = np.zeros(MAX_TERMS, np.uint64)
    return Speller(build_table(keys[1:]), costs, build_table(patterns), matches, targets, cache)


@kernel
def _fill_keys(letters: np.ndarray, starts: np.ndarray, keys: np.ndarray, patterns: np.ndarray) -> None:
    for term in range(len(keys)):
        key, end = EMPTY_KEY, starts[term + 1]
        for at in range(starts[term], end):
            if at < len(patterns):
                patterns[at] = extended(extend_key(key, _WILDCARD), letters, at + 1, end)
            key = extend_key(key, letters[at])
        keys[term] = key


@kernel
def correct(speller: Speller, word: np.ndarray, key: np.uint64) -> int:
    """`nearest_word`, remembered in a cache of fixed size.

    A key's high bits choose the slot, which holds its other bits beside the answer. So a hit is never another
    word's answer. A slot is one machine word, so threads can share the cache without a lock.
    """
    slot, rest = key * _SPREAD >> np.uint64(64 - ID_BITS), key * _SPREAD << np.uint64(ID_BITS)
    remembered = speller.cache[slot] ^ rest
    if 0 < remembered < MAX_TERMS:
        return int(np.uint32(remembered))
    nearest = nearest_word(speller, word)
    speller.cache[slot] = rest | np.uint64(nearest)
    return nearest


@kernel
def nearest_word(speller: Speller, word: np.ndarray) -> int:
    """The commonest word that is one edit away, or UNKNOWN."""
    length, best = len(word), speller.targets
    if not SHORTEST <= length <= LONGEST:
        return UNKNOWN
    before = EMPTY_KEY
    for at in range(length + 1):
        wildcard = extend_key(before, _WILDCARD)
        lacking = speller.matches[find(speller.patterns, extended(wildcard, word, at, length))]
        wrong = extra = swapped = np.uint32(0)
        if at < length:
            wrong = speller.matches[find(speller.patterns, extended(wildcard, word, at + 1, length))]
            extra = find(speller.terms, extended(before, word, at + 1, length))
            if at + 1 < length:
                turned = extend_key(extend_key(before, word[at + 1]), word[at])
                swapped = find(speller.terms, extended(turned, word, at + 2, length))
            before = extend_key(before, word[at])
        for candidate in (lacking, wrong, extra, swapped):
            if 0 < candidate < best:
                best = int(candidate)
    return best if best < speller.targets else UNKNOWN


@kernel
def shorten(speller: Speller, word: np.ndarray, elongations: int) -> int:
    """An elongated word's term: woooooow is wow. A letter stays double where the word needs it: goooood."""
    best, lowest = UNKNOWN, np.inf
    for doubles in range(1 << min(elongations, _MOST_ELONGATIONS)):
        key, at, choices, favour = EMPTY_KEY, ZERO, doubles, 0.0
        while at < len(word):
            if starts_elongation(word, at):
                at += 2 - (choices & 1)
                favour += _DOUBLE_LETTER_FAVOUR * (choices & 1)
                choices >>= 1
            key = extend_key(key, word[at])
            at += 1
        term = find(speller.terms, key)
        if term and speller.costs[term] - favour < lowest:
            best, lowest = int(term), speller.costs[term] - favour
    return best
