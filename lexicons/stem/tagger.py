"""A greedy linear part-of-speech tagger for tweets, in place of the Stanford tagger.

A tag's score is a sum of weight rows: for the traits of the word and of its two neighbours, for the
word's shape, and for the tag before. The tags are those of Gimpel and others (2011).
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..compiled import kernel
from .sentiwordnet import PARTS_OF_SPEECH, look_up
from .tables import DATA
from .words import read_word_counts

WEIGHTS = "tagger.npz"
TAGS = "ARVN^ZSOLMDP&TXY!$,GE#@U~"
ADJECTIVE, ADVERB, VERB, NOUN, PROPER_NOUN, PROPER_POSSESSIVE, POSSESSIVE = range(7)
LOWER, CAPITALISED, CAPITALS = range(3)
TRAITS = 6
EDGE = 0
"""The word that stands before and after every tweet."""


class Tagger(NamedTuple):
    traits: np.ndarray  # (words, TRAITS): rows of `weights`; row 0 is for a trait that has none
    weights: np.ndarray  # (traits, 3, tags): as a trait of the word before, the word itself, the word after
    shapes: np.ndarray  # (3 shapes x first word or not, tags)
    transitions: np.ndarray  # (the tag before, or none; tags)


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


def read_tagger(words: Sequence[str], folder: Path = DATA) -> Tagger:
    """The shipped tagger, for tweets that are written as indices into `words`."""
    with np.load(folder / WEIGHTS) as stored:
        rows = {trait: row for row, trait in enumerate(stored["names"].tolist())}
        traits = np.array([[rows.get(trait, 0) for trait in traits_of(word)] for word in words], np.uint16)
        return Tagger(traits, stored["weights"], stored["shapes"], stored["transitions"])


@kernel
def tag(tagger: Tagger, words: np.ndarray, shapes: np.ndarray, tags: np.ndarray, scores: np.ndarray) -> None:
    """Fill `tags` for one tweet. `scores` is scratch space, one int16 per tag."""
    previous = len(TAGS)
    for at in range(len(words)):
        shape = 2 * shapes[at] + (at == 0)
        for t in range(len(TAGS)):
            scores[t] = tagger.shapes[shape, t] + tagger.transitions[previous, t]
        for side in range(3):
            word = words[at + side - 1] if 0 <= at + side - 1 < len(words) else EDGE
            for trait in range(TRAITS):
                row = tagger.traits[word, trait]
                for t in range(len(TAGS)):
                    scores[t] += tagger.weights[row, side, t]
        previous = 0
        for t in range(len(TAGS)):
            if scores[t] > scores[previous]:
                previous = t
        tags[at] = previous
