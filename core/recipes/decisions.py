"""From a recipe's logits to labels and probabilities. numpy is slow along an axis of three."""

import numpy as np

from ...lexicons.native.compiled import compiled, kernel, signed


@kernel
def winner(logits: np.ndarray, text: int) -> int:
    best = signed(logits[text, 1] > logits[text, 0])
    return best + (2 - best) * (logits[text, 2] > logits[text, best])


@compiled
def winners(logits: np.ndarray) -> np.ndarray:
    """The index of each row's highest logit."""
    labels = np.empty(len(logits), np.int64)
    for text in range(len(logits)):
        labels[text] = winner(logits, text)
    return labels


def softmax(logits: np.ndarray, inverse_temperatures: np.ndarray) -> np.ndarray:
    """Each row as probabilities, once it is multiplied by the inverse temperature of its winning label."""
    probabilities = np.empty((len(logits), 3))
    _softmax(probabilities, logits, inverse_temperatures)
    return probabilities


@kernel
def _softmax(probabilities: np.ndarray, logits: np.ndarray, inverse_temperatures: np.ndarray) -> None:
    for text in range(len(logits)):
        best = winner(logits, text)
        total = 0.0
        for label in range(3):
            gap = logits[text, label] - logits[text, best]
            probabilities[text, label] = np.exp(gap * inverse_temperatures[best])
            total += probabilities[text, label]
        for label in range(3):
            probabilities[text, label] /= total
