"""Section 6, active learning: a class-balanced seed set, then one tweet at a time up to the budget."""

import numpy as np

from ..labels import LABELS
from ..recipes.decisions import softmax
from ..recipes.sampling import Strategy
from .subspaces import SubspaceRows, fit_classifiers

_UNCALIBRATED = np.ones(len(LABELS), np.float32)


def seed_set(labels: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Random tweets, a label at a time in turn. A label that runs out leaves its turns to the others."""
    shuffled = rng.permutation(len(labels))
    turns = np.empty(len(labels), np.int64)
    for label in range(len(LABELS)):
        own = labels[shuffled] == label
        turns[own] = np.arange(own.sum())
    return shuffled[np.argsort(turns, kind="stable")[:size]]


def choose_tweets(
    pool: SubspaceRows, subset: np.ndarray, strategy: Strategy, seed_size: int, budget: int, seed: int
) -> np.ndarray:
    """The tweets to learn from, in the order chosen. A strategy sees no label before it has asked for it."""
    rng = np.random.default_rng(seed)
    chosen = seed_set(pool.labels, seed_size, rng)
    for _ in range(min(budget, len(pool.labels) - len(chosen))):
        classifiers = fit_classifiers(pool.take(chosen), subset)
        priorities = strategy(softmax(classifiers.logits(pool.tweets), _UNCALIBRATED), rng)
        priorities[chosen] = -np.inf
        chosen = np.append(chosen, priorities.argmax())
    return chosen
