"""Setting the bias so that each label is predicted as often as it is true.

The likeliest label is too often the commonest one, and a balanced classifier names the rare ones too often.
Either would bend every share and net sentiment that is counted from the labels.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from ..labels import LABELS
from .base import Arrays
from .linear import one_hot

_SMOOTHING = 0.12  # in log-odds: a tweet this near the boundary counts in part for both sides
_LEAST_EVIDENCE = 10  # a bias that was never set from labels counts as set from this many
_CHANCE_GAP = 4  # twice the mean squared gap, in standard errors, that sampling alone would give


def of(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each label's share."""
    return np.bincount(labels, weights, len(LABELS)) / weights.sum()


def bias_for(logits: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add to these logits, which must be of unseen texts, for the labels to win in these shares."""
    weights, regularisation = weights / weights.sum(), 0.02 / len(logits)

    def loss(bias: np.ndarray) -> tuple[float, np.ndarray]:
        sharp = (logits + bias) / _SMOOTHING
        return (
            _SMOOTHING * weights @ logsumexp(sharp, axis=1) - shares @ bias + regularisation * bias @ bias,
            weights @ softmax(sharp, axis=1) - shares + 2 * regularisation * bias,
        )

    return minimize(loss, np.zeros(len(LABELS)), jac=True).x


def mismatch(labels: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """The squared gap between true and predicted shares, in standard errors (Stuart and Maxwell's test)."""
    gaps = one_hot(labels) - one_hot(predicted)
    gap, moments = weights @ gaps / weights.sum(), gaps.T * weights @ gaps / weights.sum()
    return len(labels) * gap @ np.linalg.pinv(moments, rtol=1e-9) @ gap


def shift_weight(labels: np.ndarray, predicted: np.ndarray, weights: np.ndarray, model: Arrays) -> float:
    """How far, from 0 to 1, to move from the shares that a model predicts to those that these labels show.

    A model whose bias was set from thousands of labels is not moved by the luck of two hundred more.
    """
    squared_errors = mismatch(labels, predicted, weights)
    by_count = len(labels) / (len(labels) + max(evidence_of(model), _LEAST_EVIDENCE))
    return max(by_count, 1 - _CHANCE_GAP / max(squared_errors, _CHANCE_GAP))


def evidence_of(model: Arrays) -> int:
    """How many random labels have set a model's bias."""
    return int(model.get("share_evidence", np.zeros(1)).sum())


def evidence(count: int) -> Arrays:
    return {"share_evidence": np.array([count], np.int64)}
