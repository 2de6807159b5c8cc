"""A greedy linear part-of-speech tagger for tweets, in place of the Stanford tagger.

A tag's score is a sum of weight rows: for the traits of the word and of its two neighbours, for the
word's shape, and for the tag before. The tags are those of Gimpel and others (2011).
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..native.compiled import kernel
from .sentiwordnet import PARTS_OF_SPEECH, look_up
from .tables import DATA
from .words import read_word_counts

WEIGHTS = "tagger.npz"
TAGS = "ARVN^ZSPOLMD&TXY!$,GE#@U~"
ADJECTIVE, ADVERB, VERB, NOUN, PROPER_NOUN, PROPER_POSSESSIVE, POSSESSIVE, PREPOSITION = range(8)
LOWER, CAPITALISED, CAPITALS = range(3)
TRAITS = 6
EDGE = 0
"""The word that stands before and after every tweet."""


class Weights(NamedTuple):
    """The tagger as it is stored."""

    traits: np.ndarray  # (words, TRAITS): indices into `rows`; row 0 is for a trait that has none
    rows: np.ndarray  # (traits, 3, tags): as a trait of the word before, the word itself, the word after
    shapes: np.ndarray  # (3 cases x first word or not, tags)
    transitions: np.ndarray  # (the tag before, or none; tags)

    def tagger(self) -> "Tagger":
        """Each word's rows are added up once, here."""
        by_word = np.zeros((len(self.traits), 3, len(TAGS)), np.int16)
        for trait in self.traits.T:
            by_word += self.rows[trait]
        return Tagger(by_word, self.shapes.astype(np.int16), self.transitions.astype(np.int16))


class Tagger(NamedTuple):
    words: np.ndarray
    shapes: np.ndarray
    transitions: np.ndarray


def traits_of(word: str) -> tuple[str, ...]:
    """What the tagger knows of a lower-case word. A class of tokens is written as <link> or <number>."""
    usage = read_word_counts().get(word)
    parts = "".join(part for part in PARTS_OF_SPEECH if look_up(word, part))
    return (
        f"word {word}",
        f"ends {word[-1:]}",
        f"ends2 {word[-2:]}",
        f"ends3 {word[-3:]}",
        f"wordnet {parts}",
        f"capitalised {usage and usage.capitalised} {bool(parts)}",
    )


def read_weights(words: Sequence[str], folder: Path = DATA) -> Weights:
    """The shipped tagger, for tweets that are written as indices into `words`."""
    with np.load(folder / WEIGHTS) as stored:
        index = {trait: row for row, trait in enumerate(stored["names"].tolist())}
        traits = np.array([[index.get(trait, 0) for trait in traits_of(word)] for word in words], np.uint16)
        return Weights(traits, stored["rows"], stored["shapes"], stored["transitions"])


@kernel
def tag(tagger: Tagger, words: np.ndarray, cases: np.ndarray, tags: np.ndarray) -> None:
    """Fill `tags` for one tweet."""
    chosen = len(TAGS)
    for at in range(len(words)):
        before = tagger.words[words[at - 1] if at else EDGE, 0]
        own = tagger.words[words[at], 1]
        after = tagger.words[words[at + 1] if at + 1 < len(words) else EDGE, 2]
        shape, transition = tagger.shapes[2 * cases[at] + (at == 0)], tagger.transitions[chosen]
        # The tag rides in the low bits of its score, so that a plain maximum finds it without a branch.
        best = np.int32(-(2**31))
        for t in range(len(TAGS)):
            best = max(best, np.int32((before[t] + own[t] + after[t] + shape[t] + transition[t]) << 5 | t))
        chosen = tags[at] = int(best & 31)
