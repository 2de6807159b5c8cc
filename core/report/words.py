"""Which of a tweet's own words moved its label."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ..model import Model

_SHOWN = 4
_LEAST_PUSH = 0.1  # in log-odds
_LONGEST = 1_000  # characters: the time to explain a text grows with the square of its length
_WORD = re.compile(r"\S+")
_SMALLEST = 1e-30  # probability


def moving_words(model: Model, texts: Sequence[str]) -> list[dict[str, float]]:
    """Each text's strongest few, as they are written, with how far its label's log-odds fall without each.

    >>> from skipstream.core import load_model
    >>> [max(words, key=words.get) for words in moving_words(load_model(), ["The soup was lovely!"])]
    ['lovely!']
    """
    omissions = [_omissions(text) if len(text) <= _LONGEST else {} for text in texts]
    sizes = [len(own) for own in omissions]
    probabilities = model.predict_proba([*texts, *chain.from_iterable(map(dict.values, omissions))])
    others = probabilities @ (1 - np.eye(probabilities.shape[1]))  # 1 - p would round to 0 for a sure label
    whole, partial = np.split(np.log((probabilities + _SMALLEST) / (others + _SMALLEST)), [len(texts)])
    owners = np.repeat(np.arange(len(texts)), sizes)
    pushes = iter((whole[owners] - partial)[np.arange(len(owners)), whole.argmax(axis=1)[owners]].tolist())
    return [_strongest(dict(zip(own, pushes, strict=False))) for own in omissions]


def _omissions(text: str) -> dict[str, str]:
    """For each word, the text without one use of it."""
    return {word[0]: text[: word.start()] + text[word.end() :] for word in _WORD.finditer(text)}


def _strongest(pushes: dict[str, float]) -> dict[str, float]:
    strongest = sorted(pushes.items(), key=lambda pair: -abs(pair[1]))[:_SHOWN]
    least = max([_LEAST_PUSH, *(abs(push) / 4 for _, push in strongest)])
    return {word: round(push, 2) for word, push in strongest if abs(push) >= least}
