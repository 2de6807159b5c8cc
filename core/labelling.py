"""Gives each tweet to the model for its language. `classify` and the worker both label through here."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .encoding import encode
from .labels import LABELS
from .language import choose_readers
from .model import Model
from .output_columns import Column
from .text.batch import pack
from .text.scanner import scan
from .text.tokens import Tokens
from .tweet import Tweet


class LabelledBatch(NamedTuple):
    tweets: list[Tweet]
    tokens: Tokens
    probabilities: np.ndarray  # (tweets, 3); zeros for a skipped tweet
    labels: np.ndarray  # int8 index into LABELS; -1 for a skipped tweet
    models: tuple[Model, ...]
    readers: np.ndarray  # int8 index into `models`; -1 for a skipped tweet

    def encoded(self, source: Column = None, topics: Column = None) -> tuple[np.ndarray, np.ndarray]:
        """A `Labelled` a line, in order, and the offset at which each line ends, after its newline.

        `source` and `topics`, if given, have a value for each tweet, or are `Matches`.
        """
        versions = tuple(model.version for model in self.models)
        columns = {"topics": topics, "source": source}
        return encode(self.tweets, self.probabilities, self.labels, self.readers, versions, columns)


def label_tweets(models: Model | Mapping[str, Model], tweets: list[Tweet]) -> LabelledBatch:
    """Label with one model, or with one for each language. Tweets in other languages are skipped."""
    by_language = models if isinstance(models, Mapping) else {models.language: models}
    tokens = scan(pack([tweet.text for tweet in tweets]))
    readers = choose_readers([tweet.lang for tweet in tweets], tokens, tuple(by_language))
    probabilities = np.zeros((len(tweets), len(LABELS)))
    for index, model in enumerate(by_language.values()):
        if (own := readers == index).any():
            np.copyto(probabilities, model.probabilities(tokens), where=own[:, None])
    labels = np.where(readers < 0, -1, probabilities.argmax(axis=1)).astype(np.int8)
    return LabelledBatch(tweets, tokens, probabilities, labels, tuple(by_language.values()), readers)
