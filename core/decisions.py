"""From a recipe's logits to labels and probabilities. numpy is slow along an axis of three."""

import numpy as np

from ..lexicons.native.compiled import compiled, kernel, signed


@kernel
def _winner(logits: np.ndarray, text: int) -> int:
    winner = signed(logits[text, 1] > logits[text, 0])
    return winner + (2 - winner) * (logits[text, 2] > logits[text, winner])


@compiled
def winners(logits: np.ndarray) -> np.ndarray:
    """The index of each row's highest logit."""
    labels = np.empty(len(logits), np.int64)
    for text in range(len(logits)):
        labels[text] = _winner(logits, text)
    return labels


@compiled
def softmax(logits: np.ndarray, inverse_temperatures: np.ndarray) -> np.ndarray:
    """Each row as probabilities, once it is multiplied by the inverse temperature of its winning label."""
    probabilities = np.empty((len(logits), 3))
    for text in range(len(logits)):
        winner = _winner(logits, text)
        total = 0.0
        for label in range(3):
            probabilities[text, label] = np.exp(
                (logits[text, label] - logits[text, winner]) * inverse_temperatures[winner]
            )
            total += probabilities[text, label]
        for label in range(3):
            probabilities[text, label] /= total
    return probabilities
