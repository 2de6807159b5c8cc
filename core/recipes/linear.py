"""A linear classifier as it is served: a matrix and a bias, whichever learner made them."""

from typing import NamedTuple

import numpy as np

from ...lexicons.arrays import checked
from ...lexicons.native.compiled import kernel
from ..labels import LABELS, NEGATIVE
from .base import Arrays


class Linear(NamedTuple):
    weights: np.ndarray  # a row per feature, a column per label
    bias: np.ndarray

    @classmethod
    def stored(cls, arrays: Arrays, features: int) -> "Linear":
        return cls(
            checked(arrays, "classifier_weights", np.float32, features, len(LABELS)),
            checked(arrays, "classifier_bias", np.float32, len(LABELS)),
        )

    def arrays(self) -> Arrays:
        return {"classifier_weights": self.weights, "classifier_bias": self.bias}

    def logits(self, features: np.ndarray) -> np.ndarray:
        logits = np.empty((len(features), len(LABELS)), np.float32)
        _multiply(logits, features, self.weights, self.bias)
        return logits


def one_hot(labels: np.ndarray) -> np.ndarray:
    return np.eye(len(LABELS))[labels]


def neutral_between(array: np.ndarray) -> np.ndarray:
    """For a model of two labels. The last axis opens with negative's entry, and ends with positive's."""
    negative, positive = array[..., NEGATIVE], array[..., -1]
    return np.stack((negative, (negative + positive) / 2, positive), axis=-1)


@kernel
def _multiply(logits: np.ndarray, features: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> None:
    """Not a BLAS product, whose rounding depends on the size of the batch."""
    for text in range(len(features)):
        negative, neutral, positive = bias[0], bias[1], bias[2]
        for feature in range(len(weights)):
            negative += features[text, feature] * weights[feature, 0]
            neutral += features[text, feature] * weights[feature, 1]
            positive += features[text, feature] * weights[feature, 2]
        logits[text, 0], logits[text, 1], logits[text, 2] = negative, neutral, positive
