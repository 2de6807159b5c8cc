"""Discarding unbiased polarity words, by categorical proportional difference (CPD)."""

import numpy as np

from ..labels import LABELS
from .words import Preprocessed

THRESHOLD = 0.6


def categorical_proportional_difference(occurrences: np.ndarray) -> np.ndarray:
    """|A - B| / (A + B) at its largest over the classes, for each row of counts by class."""
    total = occurrences.sum(axis=1, keepdims=True)
    return (np.abs(occurrences - (total - occurrences)) / total).max(axis=1)


def unbiased_words(tweets: Preprocessed, labels: np.ndarray, vocabulary_size: int) -> np.ndarray:
    """A mask of the words whose CPD is under the threshold. A word that never occurs is not among them."""
    occurrences = np.zeros((vocabulary_size, len(LABELS)), np.int64)
    np.add.at(occurrences, (tweets.words["id"], np.repeat(labels, np.diff(tweets.offsets))), 1)
    unbiased = occurrences.sum(axis=1) > 0
    unbiased[unbiased] = categorical_proportional_difference(occurrences[unbiased]) < THRESHOLD
    return unbiased
