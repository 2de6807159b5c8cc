"""Section 4, selecting a feature subset: a wrapper search, judged by 10-fold cross-validation."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold

from ..labels import NEGATIVE, POSITIVE
from .subspaces import SubspaceRows, fit_classifiers
from .table3 import NAMES

FOLDS = 10
Merit = Callable[[np.ndarray], float]


def select_features(training: SubspaceRows, seed: int) -> np.ndarray:
    """The paper's three steps: search forward, try removing each feature, try adding each of the others."""
    merit = cross_validation(training, seed)
    initial = search_forward(merit)
    reduced = try_each(merit, initial, np.flatnonzero(initial))
    return try_each(merit, reduced, np.flatnonzero(~initial))


def cross_validation(training: SubspaceRows, seed: int) -> Merit:
    """A subset's merit is the F1-PN of the three classifiers on tweets that they did not learn from."""
    labels = training.labels
    count = min(FOLDS, np.unique_counts(labels).counts.min())
    folds = list(StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels))

    def merit(subset: np.ndarray) -> float:
        predicted = np.empty_like(labels)
        for kept, held_out in folds:
            classifiers = fit_classifiers(training.take(kept), subset)
            predicted[held_out] = classifiers.logits(training.tweets.take(held_out)).argmax(axis=1)
        return f1_score(labels, predicted, labels=[NEGATIVE, POSITIVE], average="macro")

    return merit


def search_forward(merit: Merit) -> np.ndarray:
    """Add the feature that helps most, until none helps. Take at least two: one tells Naive Bayes nothing."""
    subset, best = np.zeros(len(NAMES), bool), -1.0
    while not subset.all():
        candidates = [_toggled(subset, feature) for feature in np.flatnonzero(~subset).tolist()]
        scores = list(map(merit, candidates))
        if max(scores) <= best and subset.sum() > 1:
            break
        subset, best = candidates[np.argmax(scores)], max(scores)
    return subset


def try_each(merit: Merit, subset: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Put each of `features` in or out in turn, and keep the change if it helps."""
    best = merit(subset)
    for feature in features:
        if (score := merit(changed := _toggled(subset, feature))) > best:
            subset, best = changed, score
    return subset


def _toggled(subset: np.ndarray, feature: int) -> np.ndarray:
    return subset ^ (np.arange(len(subset)) == feature)
