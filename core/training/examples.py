"""Labelled tweets, each known by its text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..model import Model
from ..text.batch import pack
from ..text.scanner import scan
from ..text.tokens import fingerprints

MIN_TWEETS = 30  # the fewest on which a score means anything


class Example(NamedTuple):
    key: int
    text: str
    label: str
    is_feedback: bool = False
    random: bool = True  # and not picked for being hard, or wrong


def text_keys(texts: Sequence[str]) -> list[int]:
    """What a tweet is known by. Ids will not do: they repeat across files, and copies have their own."""
    return fingerprints(scan(pack(texts))).tolist()


def examples_of(texts: Sequence[str], labels: Iterable[str]) -> list[Example]:
    return list(map(Example, text_keys(texts), texts, labels))


def probabilities_of(model: Model, examples: list[Example]) -> np.ndarray:
    """A column for each of the three labels, even if the model has two."""
    return model.probabilities(scan(pack([example.text for example in examples])))


def unseen(examples: list[Example], model: Model | None) -> list[Example]:
    """The examples that the model was not trained on."""
    if model is None:
        return examples
    seen = model.was_trained_on([example.text for example in examples])
    return [example for example, trained in zip(examples, seen, strict=True) if not trained]


def without(examples: list[Example], others: list[Example]) -> list[Example]:
    keys = {example.key for example in others}
    return [example for example in examples if example.key not in keys]


def distinct(examples: list[Example]) -> list[Example]:
    """The last on each text: a hundred retweets are one piece of evidence."""
    return list({example.key: example for example in examples}.values())
