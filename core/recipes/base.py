"""What a recipe is. To add one, subclass `Recipe` and name it in `known.py`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ...lexicons.native.keytable import KeyTable
from ...lexicons.rows import Section
from ...lexicons.toward import Reading
from ..text.batch import pack
from ..text.scanner import scan
from ..text.tokens import Tokens
from .options import TrainOptions

Arrays = Mapping[str, np.ndarray]
Progress = Callable[[str, float], None]  # the step under way, and the share of all the work that is done


class TrainingSet(NamedTuple):
    """What a model is to learn from."""

    tokens: Tokens
    labels: np.ndarray  # indices
    weights: np.ndarray  # how much each text counts
    random: np.ndarray  # whether each was drawn at random. Only those say what the labels' shares are
    two_labels: bool = False  # neutral is never the answer, and its logit is to lie midway between the others
    unlabelled: Tokens | None = None  # a random sample of the texts that the model will meet

    def take(self, rows: Sequence[int] | np.ndarray, texts: Sequence[str]) -> "TrainingSet":
        """These rows, with these texts in place of theirs."""
        chosen = np.asarray(rows, np.int64)
        labels, weights, random = self.labels[chosen], self.weights[chosen], self.random[chosen]
        return self._replace(tokens=scan(pack(texts)), labels=labels, weights=weights, random=random)


class ReadsTopics(Protocol):
    def read(self, tokens: Tokens, tones: np.ndarray, is_corrected: bool = False) -> Reading:
        """Toward the placeholder in each masked text, whose tone has these probabilities."""


class Recipe(ABC):
    """A lexicon and a classifier, ready to score. It never changes, so threads can share it."""

    SECTIONS: tuple[Section, ...]  # which arrays are its lexicon, and how they read as rows
    OPTIONAL_SECTIONS: tuple[Section, ...] = ()  # those that only some of its models have
    lexicon_size: int
    # The table that it looks tokens up in, with its keys: the language check can share that look-up.
    word_table: tuple[KeyTable, np.ndarray] | None = None
    topic_reader: ReadsTopics | None = None  # without one, the label toward any topic is the text's tone

    @abstractmethod
    def __init__(self, arrays: Arrays, options: TrainOptions) -> None:
        """Build the in-memory image from what `fit` returned. Take each array through `checked`."""

    @staticmethod
    @abstractmethod
    def fit(training_set: TrainingSet, options: TrainOptions, progress: Progress) -> Arrays:
        """Learn from nothing but the training set. Same input, same arrays.

        One of them is "inverse_temperatures", which the model applies to the logits.
        """

    @staticmethod
    @abstractmethod
    def label_scores(arrays: Arrays) -> np.ndarray:
        """For each term of the last section, the lexicon's score for each label."""

    @abstractmethod
    def logits(self, tokens: Tokens) -> np.ndarray:
        """Float32 rows of log-odds. A text's row does not depend on its batch."""

    @abstractmethod
    def lookup(self, tokens: Tokens) -> dict[str, float]:
        """What the lexicon holds on the one term in `tokens`; empty if nothing."""
