"""What new labels add to a model's log-odds: a logistic regression that starts from them."""

from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import log_softmax, softmax

from ..labels import LABELS
from .base import Progress, TrainingSet
from .fitting import FOLDS, first_copies
from .linear import one_hot

_MOST_STEPS = 100
_ENOUGH_HELD_OUT = 10_000  # texts: they tell a label's share to under half a point
_MOST_CURVATURE = (
    50  # the solver's steps are scaled so that the loss curves no more than this along any weight
)
# To add the same to every label changes nothing, so two weights a feature do the work of three.
_CONTRASTS = (np.array([[-1, 0, 1], [-1, 2, -1]]) / np.sqrt([[2], [6]])).astype(np.float32)


class Change(NamedTuple):
    """What to add to each skipgram's margins, and to the weight of each dense feature."""

    rows: np.ndarray
    dense: np.ndarray


def held_out_folds(training_set: TrainingSet, seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Folds of the random texts, and those texts without their copies. Of many texts, only a few folds.

    Each fold has the labels in their own shares.
    """
    firsts = first_copies(training_set)
    drawn = np.flatnonzero(training_set.random & (firsts == np.arange(len(firsts))))
    order = np.random.default_rng(seed).permutation(drawn)
    order = order[np.argsort(training_set.labels[order], kind="stable")]
    needed = min(FOLDS, len(order), ceil(FOLDS * _ENOUGH_HELD_OUT / max(len(order), 1)))
    folds = [np.flatnonzero(np.isin(firsts, order[fold::FOLDS])) for fold in range(needed)]
    return folds, order[np.arange(len(order)) % FOLDS < needed]


class Residual:
    """Every weight has a standard normal prior, so a feature's scale says how freely it may move.

    Inside, a label or a contrast is a row: numpy and scipy are slow along a short last axis.
    """

    def __init__(
        self,
        training_set: TrainingSet,
        start: np.ndarray,
        matrix: csr_matrix,
        basis: csr_matrix,
        dense: np.ndarray,
    ) -> None:
        """`start` (log-odds), `matrix` (skipgrams) and `dense` (other features) have a row for each text.

        `basis` has a row for each skipgram, and a column for each weight that it has or shares.
        """
        self._weights = training_set.weights.astype(np.float32)
        self._truth = one_hot(training_set.labels).T > 0
        self._start = np.ascontiguousarray(start.T, np.float32)
        # Only what these texts touch can move, and for a few hundred that is a small part.
        used = np.flatnonzero(matrix.getnnz(axis=0))
        self._every_row = basis[:, np.flatnonzero(basis[used].getnnz(axis=0))]
        self._matrix, self._basis, self._dense = matrix[:, used], self._every_row[used], dense

        variances = (
            self._weights * (1 - np.square(softmax(self._start, axis=0)).sum(axis=0)) / len(_CONTRASTS)
        )
        curvatures = variances @ self._matrix.power(2) @ self._basis.power(2)
        self._sparse_steps = (1 + curvatures / _MOST_CURVATURE) ** -0.5
        curvatures, axes = np.linalg.eigh(dense.T * variances @ dense)
        self._dense_steps = axes * (1 + curvatures.clip(0) / _MOST_CURVATURE) ** -0.5

    def fit(self, folds: list[np.ndarray], progress: Progress) -> tuple[Change, np.ndarray]:
        """The fit on all the texts, and what a fit without its fold adds to each text's log-odds."""
        out_of_fold = np.zeros(self._start.shape[::-1])
        steps = zero = np.zeros(len(_CONTRASTS) * (len(self._sparse_steps) + len(self._dense_steps)))
        for fold, held_out in enumerate(folds):
            progress(f"Learning, fold {fold + 1} of {len(folds)}", 0.1 + 0.8 * fold / (len(folds) + 1))
            weights = self._weights.copy()
            weights[held_out] = 0
            steps = self._solve(weights, zero)  # the last fold's answer has seen these labels
            out_of_fold[held_out] = self._added(*self._unpacked(steps)).T[held_out]
        sparse, dense = self._unpacked(self._solve(self._weights, steps))
        return Change(self._every_row @ sparse.T @ _CONTRASTS, dense.T @ _CONTRASTS), out_of_fold

    def _unpacked(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sparse and the dense weights at the solver's position."""
        rows = steps.astype(np.float32).reshape(len(_CONTRASTS), -1)
        sparse, dense = np.hsplit(rows, [len(self._sparse_steps)])
        return sparse * self._sparse_steps, dense @ self._dense_steps.T

    def _added(self, sparse: np.ndarray, dense: np.ndarray) -> np.ndarray:
        contrasts = [self._matrix @ (self._basis @ row) for row in sparse]
        return _CONTRASTS.T @ (contrasts + (self._dense @ dense.T).T)

    def _solve(self, weights: np.ndarray, first: np.ndarray) -> np.ndarray:
        truth, matrix_t, basis_t = np.ascontiguousarray(self._truth * weights), self._matrix.T, self._basis.T

        def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
            sparse, dense = self._unpacked(steps)
            logs = log_softmax(self._start + self._added(sparse, dense), axis=0)
            errors = _CONTRASTS @ (np.exp(logs) * weights - truth)
            gradient = (
                ([basis_t @ (matrix_t @ row) for row in errors] + sparse) * self._sparse_steps,
                (errors @ self._dense + dense) @ self._dense_steps,
            )
            prior = (np.vdot(sparse, sparse) + np.vdot(dense, dense)) / 2
            return prior - (logs * truth).sum(dtype=float), np.hstack(gradient, dtype=float).ravel()

        settings = {"maxiter": _MOST_STEPS, "ftol": 1e-4, "maxcor": 5}
        return minimize(loss, first, jac=True, method="L-BFGS-B", options=settings).x


class Scales(NamedTuple):
    factors: np.ndarray
    loss: float  # the negative log-likelihood, with the penalties


def fit_scales(
    parts: list[np.ndarray],
    fixed: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    regularisation: list[float],
) -> Scales:
    """What to multiply each part of the log-odds by. Its `regularisation` holds each scale near 1."""
    stacked, truth = np.stack(parts, axis=-1), one_hot(labels) * weights[:, None]
    penalties = np.array(regularisation)

    def loss(guess: np.ndarray) -> tuple[float, np.ndarray]:
        scales, bias = np.split(guess, [len(parts)])
        logs = log_softmax(stacked @ scales + bias + fixed, axis=1)
        errors = np.exp(logs) * weights[:, None] - truth
        gradient = np.r_[
            np.einsum("tl,tlp->p", errors, stacked) + penalties * (scales - 1), errors.sum(axis=0) + bias
        ]
        return (penalties @ (scales - 1) ** 2 + bias @ bias) / 2 - (logs * truth).sum(), gradient

    bounds = [(0, None)] * len(parts) + [(None, None)] * len(LABELS)
    best = minimize(loss, np.r_[np.ones(len(parts)), 0, 0, 0], jac=True, bounds=bounds)
    return Scales(best.x[: len(parts)], best.fun)
