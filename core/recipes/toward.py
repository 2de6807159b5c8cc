"""How recipe `default` tells sentiment toward a topic: the network, and what a user's labels add to it."""

from functools import cache
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from ...lexicons.arrays import checked
from ...lexicons.native.keytable import KeyTable, build_table, find_all
from ...lexicons.toward import BUNDLED_TOWARD_NETWORK, FEATURES, Reading, TowardNetwork
from ..labels import LABELS
from ..text.mentions import PLACEHOLDER_KEY
from ..text.tokens import Tokens
from .base import Arrays
from .features import FeatureExtractor
from .linear import Linear
from .words import Words

SIDES = 2  # of a topic's name
TOWARD_SECTIONS = (
    Words("toward", "toward_words", {"toward_vectors": "vector"}, packed=("toward_vectors",)),
    Words("taught", "taught_words", {"taught_scores": "before_and_after"}),
)
_LEAST_TONE = 1e-3  # a model of two labels gives neutral no probability at all
_STEPS = np.r_[-7:0, 1:8]  # from a topic's name to the tokens that a user's labels give scores to


def log_tones(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + _LEAST_TONE, dtype=np.float32)


def checksum(trained_on: np.ndarray) -> np.ndarray:
    """Of the fingerprints of a model's training texts."""
    return trained_on.sum(dtype=np.uint64, keepdims=True)


def has_own_tone(arrays: Arrays) -> bool:
    """Whether a model has learnt other labels of whole texts than the one that its network was made for."""
    made_for = checked(arrays, "toward_made_for", np.uint64, 1)
    return "trained_on" not in arrays or bool(made_for != checksum(arrays["trained_on"]))


@cache
def bundled_network() -> Arrays:
    return safetensors.numpy.load(BUNDLED_TOWARD_NETWORK.read_bytes())


class Neighbours(NamedTuple):
    """The tokens near each placeholder. The nearer weigh more."""

    texts: np.ndarray
    keys: np.ndarray
    are_after: np.ndarray
    weights: np.ndarray

    def columns(self, words: KeyTable) -> np.ndarray:
        """One for each word and side. The first two are for the words that the table lacks."""
        return SIDES * find_all(words, self.keys).astype(np.int64) + self.are_after


def neighbours(tokens: Tokens) -> Neighbours:
    marks = np.flatnonzero(tokens.keys == PLACEHOLDER_KEY)
    texts, places = tokens.offsets.searchsorted(marks, "right") - 1, marks[:, None] + _STEPS
    mark, step = np.nonzero(
        (places >= tokens.offsets[texts, None]) & (places < tokens.offsets[texts + 1, None])
    )
    steps = _STEPS[step]
    return Neighbours(texts[mark], tokens.keys[marks[mark] + steps], steps > 0, 1.1 - 0.1 * np.abs(steps))


class TopicReader:
    """The network learnt where the tone of the bundled model errs, and may overrule that.

    It may not overrule what a user taught. So under a model with its own tone, or where a correction applies,
    a plain text gets its tone: one that is about its topic and nothing else.
    """

    def __init__(self, arrays: Arrays, extractor: FeatureExtractor) -> None:
        self._extractor, self._network = extractor, TowardNetwork(arrays, extractor.windows)
        self._has_own_tone, self._layer = has_own_tone(arrays), None
        if "taught_words" in arrays:
            words = checked(arrays, "taught_words", np.uint64, None)
            scores = checked(arrays, "taught_scores", np.float32, len(words), SIDES * len(LABELS))
            layer = checked(arrays, "taught_layer", np.float32, FEATURES + 1, len(LABELS))
            self._words, self._layer = build_table(words), Linear(layer[:-1], layer[-1])
            self._scores = np.pad(scores, ((1, 0), (0, 0))).reshape(-1, len(LABELS)).T.copy()

    def read(self, tokens: Tokens, tones: np.ndarray, is_corrected: bool = False) -> Reading:
        words = self._extractor.marked_words(tokens, PLACEHOLDER_KEY, self._network.mark)
        logits, are_plain, features = self._network.read(*words, tones := log_tones(tones))
        if self._has_own_tone or is_corrected:
            logits = np.where(are_plain[:, None], tones, logits)
        if self._layer and not is_corrected:
            near = neighbours(tokens)
            scores = self._scores.take(near.columns(self._words), axis=1) * near.weights
            logits += self._layer.logits(features)
            logits += np.column_stack([np.bincount(near.texts, own, len(logits)) for own in scores])
        return Reading(logits, are_plain, features)
