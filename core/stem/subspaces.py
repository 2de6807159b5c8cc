"""Section 5, learning a model: a Multinomial Naive Bayes classifier for each of three subspaces."""

from typing import NamedTuple

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ..labels import LABELS, NEUTRAL
from ..recipes.linear import Linear, neutral_between, one_hot
from .table3 import DEFAULT, EMOTICONS, HASHTAG, NAMES, SUBSPACES, TABLE_3

# Naive Bayes reads counts. A polarity type is not one, so it gets a column for each type.
# The whole tweet's type is entered three times, or the many word counts would drown it.
_TYPES = {"al_t_type": 3, "al_e_type": 1}
# The feature behind each column.
COLUMNS = np.array([at for at, name in enumerate(NAMES) for _ in range(len(LABELS) if name in _TYPES else 1)])
_TYPE_COLUMNS = np.flatnonzero([NAMES[feature] in _TYPES for feature in COLUMNS])
_TYPE_VALUES = np.tile(np.arange(len(LABELS)), len(_TYPES))
_TYPE_COUNTS = np.repeat(list(_TYPES.values()), len(LABELS))
_POLARITY_COLUMN = COLUMNS.tolist().index(NAMES.index("al_t_pol"))
_OWNERS = np.array([TABLE_3[feature].subspace for feature in COLUMNS])
_IN_SUBSPACE = np.array([np.isin(_OWNERS, (DEFAULT, subspace)) for subspace in range(len(SUBSPACES))])


class Instances(NamedTuple):
    """Tweets as the classifiers see them."""

    counts: np.ndarray  # a row of COLUMNS per tweet
    routes: np.ndarray  # the subspace that labels each tweet

    @classmethod
    def of(cls, features: np.ndarray) -> "Instances":
        """A tweet with both an emoticon and a hashtag is routed by the emoticon, which is more reliable."""
        counts = structured_to_unstructured(features).take(COLUMNS, axis=1)
        counts[:, _TYPE_COLUMNS] = (counts[:, _TYPE_COLUMNS] == _TYPE_VALUES) * _TYPE_COUNTS
        counts[:, _POLARITY_COLUMN] = (counts[:, _POLARITY_COLUMN] + 1) / 2  # the one signed feature
        has_emoticon = features["pos_emo"] + features["neg_emo"] > 0
        return cls(counts, np.where(has_emoticon, EMOTICONS, np.where(features["has_ht"], HASHTAG, DEFAULT)))

    def take(self, tweets: np.ndarray) -> "Instances":
        return Instances(self.counts[tweets], self.routes[tweets])


class SubspaceRows(NamedTuple):
    tweets: Instances
    labels: np.ndarray
    weights: np.ndarray

    def take(self, tweets: np.ndarray) -> "SubspaceRows":
        return SubspaceRows(self.tweets.take(tweets), self.labels[tweets], self.weights[tweets])


class Classifiers(NamedTuple):
    weights: np.ndarray  # (subspaces, columns, labels); zero for a column that is left out
    bias: np.ndarray  # (subspaces, labels)

    def logits(self, tweets: Instances) -> np.ndarray:
        logits = np.empty((len(tweets.routes), len(LABELS)), np.float32)
        for subspace in range(len(SUBSPACES)):
            routed = np.flatnonzero(tweets.routes == subspace)
            logits[routed] = Linear(self.weights[subspace], self.bias[subspace]).logits(tweets.counts[routed])
        return logits


def fit_classifiers(training: SubspaceRows, subset: np.ndarray) -> Classifiers:
    """Naive Bayes with add-one smoothing, on the features in `subset`. All three learn from every tweet.

    This is scikit-learn's MultinomialNB in closed form, as the searches fit it thousands of times.
    """
    membership = one_hot(training.labels) * training.weights[:, None]
    totals = training.tweets.counts.T @ membership + 1
    used = (_IN_SUBSPACE & subset[COLUMNS])[:, :, None]
    weights = used * np.log(totals / np.maximum((used * totals).sum(axis=1, keepdims=True), 1))
    shares = membership.sum(axis=0) / membership.sum()
    if shares[NEUTRAL]:
        prior = np.log(shares)
    else:
        weights, prior = neutral_between(weights), neutral_between(np.log(shares[shares > 0]))
    return Classifiers(weights.astype(np.float32), np.tile(prior, (len(SUBSPACES), 1)).astype(np.float32))
