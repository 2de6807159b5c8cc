"""Fitting and calibrating classifiers. Recipes import this only to train, so serving starts without scipy.

scikit-learn takes longer to import than a few hundred labels take to learn, so it waits until it is needed.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from ..labels import LABELS, NEUTRAL
from ..text.tokens import fingerprints
from .base import TrainingSet
from .linear import Linear, neutral_between, one_hot

FOLDS = 5
_HARMLESS_COPIES = 0.05  # as a share of the texts
_FEWEST_DISTINCT = 100  # texts; with fewer, to hold out every copy of one leaves too little to learn from


def first_copies(training_set: TrainingSet) -> np.ndarray:
    """For each text, the one whose fold it must share: the first that reads the same.

    A retweet that is held out while its copy is learnt would make the model seem surer than it is.
    """
    _, firsts, places = np.unique(fingerprints(training_set.tokens), return_index=True, return_inverse=True)
    by_label = np.bincount(training_set.labels[firsts], minlength=len(LABELS))[training_set.labels]
    matters = _FEWEST_DISTINCT <= len(firsts) < (1 - _HARMLESS_COPIES) * len(places)
    return firsts[places] if matters and by_label.min() >= FOLDS else np.arange(len(places))


def folds(labels: np.ndarray, seed: int, firsts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The (kept, held out) texts of each fold. Text i is in the fold of text `firsts[i]`."""
    from sklearn.model_selection import StratifiedKFold

    distinct = np.flatnonzero(np.bincount(firsts))
    for _, part in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(distinct, labels[distinct]):
        held_out = np.isin(firsts, distinct[part])
        yield np.flatnonzero(~held_out), np.flatnonzero(held_out)


def balance(labels: np.ndarray, weights: np.ndarray, strength: float = 1) -> np.ndarray:
    """The weights, rescaled so that each label counts the same in all, or with less `strength` nearly."""
    totals = np.bincount(labels, weights)
    return weights * (weights.sum() / np.count_nonzero(totals) / totals[labels]) ** strength


def label_mask(two_labels: bool) -> np.ndarray:
    """What to add to logits so that a model of two labels gives neutral no probability."""
    return np.array([0, -1e4 * two_labels, 0])


def for_each_label(array: np.ndarray) -> np.ndarray:
    """scikit-learn's weights with three on the last axis. For two labels it gives one, or two."""
    if array.shape[-1] == len(LABELS):
        return array
    return neutral_between(array if array.shape[-1] == 2 else array * [-1, 1])


def fit_linear(
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    classifier: str | None,
    cost: float = 1,
    least_scale: float | np.ndarray = 0,
) -> Linear:
    """A linear SVM, or Multinomial Naive Bayes for "mnb"."""
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    if classifier == "mnb":
        bayes = MultinomialNB().fit(features, labels, weights)
        matrix, bias = bayes.feature_log_prob_.T, bayes.class_log_prior_
    else:
        scaler = StandardScaler().fit(features)
        # A feature that barely varies here must not be blown up: on other tweets it may vary a great deal.
        scaler.scale_ = np.maximum(scaler.scale_, least_scale)
        svm = LinearSVC(C=cost, dual=False).fit(scaler.transform(features), labels, weights)
        matrix = (svm.coef_ / scaler.scale_).T
        bias = svm.intercept_ - scaler.mean_ @ matrix
    return Linear(*(np.ascontiguousarray(for_each_label(part), np.float32) for part in (matrix, bias)))


def calibrate(
    linear: Linear, logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, *, shift: bool = True
) -> Linear:
    """Scale a classifier so that its softmax gives probabilities, judged by `logits` on unseen texts.

    `shift` also moves its bias, to the label shares of `weights`. Without it no label changes.
    """
    shares = weights / weights.sum()
    centred = logits.astype(np.float64) - logits.mean(axis=1, keepdims=True)
    spread = centred.std() or 1.0
    centred /= spread
    truth, mask = one_hot(labels), label_mask(NEUTRAL not in labels)
    regularisation = 0.1 / len(labels)  # keeps a tiny, separable set from claiming certainty

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = log_softmax(centred * parameters[0] + parameters[1:] + mask, axis=1)
        errors = (np.exp(log_probabilities) - truth) * shares[:, None]
        gradient = np.r_[(errors * centred).sum(), errors.sum(axis=0) * shift]
        misfit = -shares @ (log_probabilities * truth).sum(axis=1)
        return misfit + regularisation * parameters @ parameters, gradient + 2 * regularisation * parameters

    best = minimize(loss, np.r_[1.0, 0, 0, 0], jac=True, bounds=[(1e-3, None)] + [(None, None)] * 3).x
    scale = np.float32(best[0] / spread)
    return Linear(linear.weights * scale, (linear.bias * scale + best[1:]).astype(np.float32))


def balancing_bias(labels: np.ndarray, weights: np.ndarray, strength: float) -> np.ndarray:
    """What to add to calibrated logits for the decision that `balance` would have given."""
    totals = np.bincount(labels, weights, len(LABELS)) + weights.mean()
    return -strength * np.log(totals / totals.mean()) * (label_mask(NEUTRAL not in labels) == 0)


def fit_inverse_temperatures(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each label, what to multiply the logits by when it wins, so that it is right as often as it claims.

    A balanced classifier names a rare label readily, and would otherwise be too sure of it.
    """

    def loss(factor: float, won: np.ndarray, label: int) -> float:
        claimed = softmax(logits[won].astype(np.float64) * factor + mask, axis=1)[:, label]
        likelihood = np.where(labels[won] == label, claimed, 1 - claimed).clip(1e-9)
        return -weights[won] @ np.log(likelihood) + np.log(factor) ** 2  # with little evidence, stay near 1

    mask = label_mask(NEUTRAL not in labels)
    winners = (logits + mask).argmax(axis=1)
    fits = [
        minimize_scalar(loss, bounds=(0.1, 4), args=(winners == label, label)) for label in range(len(LABELS))
    ]
    return np.array([fit.x for fit in fits], np.float32)
