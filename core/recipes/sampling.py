"""Active learning's sampling strategies (SteM, section 6).

A strategy sees only predicted probabilities, one row per tweet, so training and the live review queue
share them. It returns a priority per tweet: the highest is labelled first.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from ..labels import NEUTRAL

Strategy = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def confidence(probabilities: np.ndarray) -> np.ndarray:
    """The probability of the likeliest label."""
    return reduce(np.maximum, probabilities.T)  # ten times as fast as max(axis=1) on three columns


def margin(probabilities: np.ndarray) -> np.ndarray:
    """How far the likeliest label leads the runner-up."""
    ranked = np.sort(probabilities, axis=1)
    return ranked[:, -1] - ranked[:, -2]


STRATEGIES: dict[str, Strategy] = {
    "uncertainty-confidence": lambda probabilities, _: 1 - confidence(probabilities),
    "uncertainty-margin": lambda probabilities, _: 1 - margin(probabilities),
    "certainty-confidence": lambda probabilities, _: confidence(probabilities),
    "certainty-margin": lambda probabilities, _: margin(probabilities),
    "random": lambda probabilities, rng: rng.random(len(probabilities)),
}


def doubtful_opinions(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A weighted draw that favours tweets which the model is unsure of, and which may not be neutral.

    The very least sure tweets of a large stream are mostly alike, and teach less than random ones.
    """
    weights = np.square((1 - probabilities[:, NEUTRAL]) * (1 - confidence(probabilities))) + 1e-9
    return weights / (weights + rng.random(len(weights)))  # in the order of Duffield's priority sampling


# For the review queue: the strategies that share its budget equally.
MIX = "mix"
REVIEW_STRATEGIES: dict[str, tuple[Strategy, ...]] = {
    MIX: (STRATEGIES["random"], doubtful_opinions),
    **{name: (strategy,) for name, strategy in STRATEGIES.items()},
}
