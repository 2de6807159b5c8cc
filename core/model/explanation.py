"""Why a text has its label, by leaving out each word in turn. It works alike under every recipe."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import NamedTuple

import numpy as np

from ..text.batch import TextBatch, pack

MAX_EXPLAINED_TOKENS = 10_000  # the time to explain a text grows with the square of its length
_CHARACTERS_AT_ONCE = 10**7
_SMALLEST = 1e-30  # probability


class Contribution(NamedTuple):
    term: str
    push: float


class Explanation(NamedTuple):
    label: str
    probabilities: dict[str, float]
    contributions: list[Contribution]  # the strongest first


def word_pushes(
    score: Callable[[TextBatch, np.ndarray], np.ndarray], texts: Sequence[str], languages: np.ndarray
) -> list[list[tuple[str, float]]]:
    """Each text's words as written, strongest first, and how far its label's log-odds fall without each.

    `score` gives probabilities. A text keeps its language, whichever word is left out.
    """
    split = [text.split() for text in texts]
    words = [dict.fromkeys(own) for own in split]
    variants = chain(texts, *map(_omissions, split))
    size = _CHARACTERS_AT_ONCE // max(map(len, [" ", *texts])) + 1
    owners = np.repeat(np.arange(len(texts)), [len(own) for own in words])
    chunks = np.split(np.r_[languages, languages[owners]], range(size, len(texts) + len(owners), size))
    probabilities = np.vstack([score(pack(list(islice(variants, size))), own) for own in chunks])
    others = probabilities @ (1 - np.eye(probabilities.shape[1]))  # 1 - p would round to 0 for a sure label
    whole, partial = np.split(np.log((probabilities + _SMALLEST) / (others + _SMALLEST)), [len(texts)])
    pushes = iter((whole[owners] - partial)[np.arange(len(owners)), whole.argmax(axis=1)[owners]].tolist())
    return [sorted(zip(own, pushes, strict=False), key=lambda pair: -abs(pair[1])) for own in words]


def _omissions(words: list[str]) -> Iterator[str]:
    """The text without each distinct word. Every use has spaces of its own, so that one pass removes all."""
    uses = [f" {word} " for word in words]
    return map("".join(uses).replace, dict.fromkeys(uses), repeat(""))
