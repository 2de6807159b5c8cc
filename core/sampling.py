"""Active learning's sampling strategies (SteM, section 6).

A strategy sees only predicted probabilities, one row per tweet, so training and the live review queue
share them. It returns a priority per tweet: the highest is labelled first.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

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
PAPERS_STRATEGY = "uncertainty-confidence"
