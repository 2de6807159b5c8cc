"""What recipe `default` learns about each skipgram."""

import warnings

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from ...lexicons.polarity import POLARITIES, Corpus
from .fitting import balance, for_each_label
from .options import TrainOptions

_COST = 0.5
_PASSES, _FEWEST_PASSES = 300, 15
_MANY_TEXTS = 30_000


class SkipgramFeatures:
    """Six numbers a skipgram: the paper's three polarity scores, and its weights in a sparse linear SVM.

    A polarity score judges a skipgram alone. The SVM judges it beside the others, which matters most
    where the window lexicon helps least, in another domain or language.
    """

    WIDTH = 2 * POLARITIES

    def __init__(
        self,
        corpus: Corpus,
        scale: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        options: TrainOptions,
    ) -> None:
        self._corpus, self._labels, self._weights, self._options = corpus, labels, weights, options
        self.matrix = corpus.matrix.copy()
        self.matrix.sum_duplicates()
        self.matrix = self.matrix.multiply(scale).tocsr()

    def learn(self, texts: np.ndarray) -> np.ndarray:
        """A row for each skipgram, from these texts alone."""
        tally = self._corpus.tally(texts, self._labels, self._weights)
        # As in NBSVM (Wang and Manning, 2012), a skipgram that favours one label may take a larger weight.
        rates = (tally.counts + 1) / (tally.counts + 1).sum(axis=0)
        rates = rates[:, np.unique(self._labels)]
        log_ratio = np.log(rates.max(axis=1) / rates.min(axis=1))
        labels = self._labels[texts]
        matrix = self.matrix[texts].multiply(log_ratio).tocsr()
        svm = _fit_svm(matrix, labels, balance(labels, self._weights[texts]), self._options.seed)
        margins = for_each_label(svm.coef_.T) * log_ratio[:, None]
        # Naive Bayes takes no negative features, and lifting all three alike changes no comparison.
        if self._options.classifier == "mnb":
            margins -= margins.min(axis=1, keepdims=True)
        return np.hstack((tally.scores(self._corpus.min_count), margins))


def _fit_svm(matrix: csr_matrix, labels: np.ndarray, weights: np.ndarray, seed: int) -> LinearSVC:
    """Left alone, the solver takes more passes the more texts it has, and time grows with their square."""
    share = min(1, _MANY_TEXTS / len(labels))
    passes = max(_FEWEST_PASSES, int(_PASSES * share**2))
    svm = LinearSVC(C=_COST * share, dual=True, tol=0.05, max_iter=passes, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return svm.fit(matrix, labels, weights)
