"""What new labels add to a model's log-odds: a logistic regression that starts from them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import log_softmax

from ..labels import LABELS
from .base import Lesson, Progress
from .learning import FOLDS
from .shares import one_hot

_MOST_STEPS = 100


class Change(NamedTuple):
    """To add to each skipgram's margins, and to the weight of each dense feature."""

    rows: np.ndarray
    dense: np.ndarray


class Residual(NamedTuple):
    """Every weight has a standard normal prior, so a feature's scale says how freely it may move."""

    start: np.ndarray  # a row of log-odds for each text
    matrix: csr_matrix  # texts by skipgrams
    basis: csr_matrix  # skipgrams by the weights that they share
    dense: np.ndarray  # texts by dense features

    def take(self, texts: np.ndarray) -> "Residual":
        return Residual(self.start[texts], self.matrix[texts], self.basis, self.dense[texts])

    def added(self, change: Change) -> np.ndarray:
        return self.matrix @ change.rows + self.dense @ change.dense

    def added_out_of_fold(self, lesson: Lesson, seed: int, progress: Progress) -> np.ndarray:
        """What is added to each randomly drawn text by a fit that lacks its fold."""
        labels, added = lesson.labels, np.zeros_like(self.start)
        order = np.random.default_rng(seed).permutation(np.flatnonzero(lesson.random))
        order = order[np.argsort(labels[order], kind="stable")]
        for fold in range(min(FOLDS, len(order))):
            progress(f"Learning, fold {fold + 1} of {FOLDS}", 0.1 + 0.75 * fold / FOLDS)
            held_out = order[fold::FOLDS]
            kept = np.setdiff1d(np.arange(len(labels)), held_out)
            added[held_out] = self.take(held_out).added(
                self.take(kept).fit(labels[kept], lesson.weights[kept])
            )
        return added[lesson.random]

    def fit(self, labels: np.ndarray, weights: np.ndarray) -> Change:
        # Only what these texts touch can move, and for a few hundred that is a small part.
        rows = np.unique(self.matrix.indices)
        matrix, basis = self.matrix[:, rows], self.basis[rows]
        shared = np.flatnonzero(basis.getnnz(axis=0))
        basis, truth = basis[:, shared], one_hot(labels) * weights[:, None]
        matrix_t, basis_t = matrix.T, basis.T

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            sparse, dense = np.split(flat.reshape(-1, len(LABELS)), [len(shared)])
            logs = log_softmax(self.start + matrix @ (basis @ sparse) + self.dense @ dense, axis=1)
            errors = np.exp(logs) * weights[:, None] - truth
            gradient = np.vstack((basis_t @ (matrix_t @ errors), self.dense.T @ errors))
            return flat @ flat / 2 - (logs * truth).sum(), gradient.ravel() + flat

        zero = np.zeros((len(shared) + self.dense.shape[1]) * len(LABELS))
        settings = {"maxiter": _MOST_STEPS, "ftol": 1e-4, "maxcor": 5}
        best = minimize(loss, zero, jac=True, method="L-BFGS-B", options=settings).x.reshape(-1, len(LABELS))
        every = np.zeros((self.basis.shape[1], len(LABELS)))
        every[shared] = best[: len(shared)]
        return Change(self.basis @ every, best[len(shared) :])


def fit_scales(
    parts: list[np.ndarray], fixed: np.ndarray, labels: np.ndarray, weights: np.ndarray, firmness: list[float]
) -> np.ndarray:
    """What to multiply each part of the log-odds by. Each is held near 1 as firmly as `firmness` says."""
    stacked, truth, held = np.stack(parts, axis=-1), one_hot(labels) * weights[:, None], np.array(firmness)

    def loss(guess: np.ndarray) -> tuple[float, np.ndarray]:
        scales, bias = np.split(guess, [len(parts)])
        logs = log_softmax(stacked @ scales + bias + fixed, axis=1)
        errors = np.exp(logs) * weights[:, None] - truth
        gradient = np.r_[
            np.einsum("tl,tlp->p", errors, stacked) + held * (scales - 1), errors.sum(axis=0) + bias
        ]
        return (held @ (scales - 1) ** 2 + bias @ bias) / 2 - (logs * truth).sum(), gradient

    bounds = [(0, None)] * len(parts) + [(None, None)] * len(LABELS)
    return minimize(loss, np.r_[np.ones(len(parts)), 0, 0, 0], jac=True, bounds=bounds).x[: len(parts)]
