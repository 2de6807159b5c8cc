"""The net sentiment that people would give each topic's posts, with an interval that has the model's error.

Labels on random posts correct the model's figure by its mean error on them, as in prediction-powered
inference (Angelopoulos and others, 2023). A topic's error is one that all topics share plus one of its own.
Both have normal priors, so a topic with few labels borrows from the others, and with none at all the interval
is the priors'. A label's value is -1, 0 or 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

# Standard deviations, from SemEval's training topics: `python -m tests.benchmarks.estimates` prints them.
SHARED_ERROR, OWN_ERROR = 0.26, 0.20
POST_ERROR = 0.72  # of one post's label, about its topic's mean
DRIFT = 0.08  # of a topic's error, from one period to another
GLOSSED_ERROR = 0.13  # more, for posts that are read through glosses: the worst language's, on real tweets
_PRIOR_LABELS = 10  # the weight, in labels, of what is assumed about the spread and the slope of errors
_Z = 1.96
_MOST_ASKED = 10_000  # labels


class Checks(NamedTuple):
    """A row for each label that a person gave to a random post."""

    topics: np.ndarray  # the index of the topic
    predicted: np.ndarray
    given: np.ndarray
    are_inside: np.ndarray  # whether the post is one of those counted


class Posts(NamedTuple):
    """The labelled posts of a topic."""

    size: int
    net: float  # by the model
    unchecked: float = 0  # the share that is of a kind which no check has, such as a newer model's
    glossed: float = 0  # the share
    copies: float = 0  # the chance that two of them are retweets of one post, and so share their error


class Estimate(msgspec.Struct):
    net_sentiment: float
    low: float
    high: float
    labels: int  # on this topic
    halved_by: int | None  # so many more labels on this topic would halve the interval


def estimate(topics: Sequence[Posts], checks: Checks) -> list[Estimate]:
    """A 95% interval for each topic. Each must have a post.

    >>> estimate([Posts(2000, -0.2)], Checks(*np.zeros((4, 0), int)))
    [Estimate(net_sentiment=-0.2, low=-0.8131, high=0.4131, labels=0, halved_by=16)]
    """
    own, errors = checks.topics, checks.given - checks.predicted
    labels = np.bincount(own, minlength=len(topics))

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(own, values, len(topics)) / np.maximum(labels, 1)

    # Errors lean against the model's label, so allow for a sample that has more than its share of one label.
    tilts, deviations = checks.predicted - mean(checks.predicted)[own], errors - mean(errors)[own]
    slope = tilts @ deviations / (tilts @ tilts + _PRIOR_LABELS)
    offsets = mean(errors) - slope * (mean(checks.predicted) - [posts.net for posts in topics])
    squares, freedom = mean((deviations - slope * tilts) ** 2) * labels, np.maximum(labels - 1, 0)
    pooled = (squares.sum() + _PRIOR_LABELS * POST_ERROR**2) / (freedom.sum() + _PRIOR_LABELS)
    noises = (squares + _PRIOR_LABELS * pooled) / (freedom + _PRIOR_LABELS)

    # What the other topics' labels say of the shared error is each topic's prior.
    weights = labels / (labels * OWN_ERROR**2 + noises)
    shared = 1 / (SHARED_ERROR**-2 + weights.sum() - weights)
    priors = shared * (weights @ offsets - weights * offsets)
    inside = np.bincount(own, checks.are_inside, len(topics))
    found = zip(topics, labels, inside, offsets, noises, priors, shared + OWN_ERROR**2, strict=True)
    return [_Evidence(*each).estimate() for each in found]


class _Evidence(NamedTuple):
    """On one topic's mean error. `noise` and `prior_variance` are variances."""

    posts: Posts
    labels: int
    inside: float  # labels
    offset: float
    noise: float
    prior: float
    prior_variance: float

    def estimate(self) -> Estimate:
        more = np.arange(min(max(self.posts.size - int(self.inside), 0), _MOST_ASKED) + 1)
        errors, variances = self._after(more)
        net = float(np.clip(self.posts.net + errors[0], -1, 1))
        width = _Z * float(variances[0]) ** 0.5
        enough = more[4 * variances < variances[0]]
        ends = round(net, 4), round(max(net - width, -1), 4), round(min(net + width, 1), 4)
        return Estimate(*ends, int(self.labels), int(enough[0]) if len(enough) else None)

    def _after(self, more: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean error over the posts, and its variance, with each number of further labels among them."""
        posts, labels, inside = self.posts, self.labels + more, self.inside + more
        glossed = (posts.glossed * GLOSSED_ERROR) ** 2
        elsewhere = (self.labels - self.inside) / np.maximum(labels, 1)
        measured = labels / (self.noise + labels * (elsewhere * DRIFT) ** 2)
        prior_precision = 1 / (self.prior_variance + glossed)
        variance = 1 / (measured + prior_precision)
        error = variance * (measured * self.offset + prior_precision * self.prior)
        # Where a post has been labelled, nothing is left to estimate.
        known = np.minimum(inside / posts.size, 1)
        diluted = np.where(more, self.labels / np.maximum(labels, 1), 1)  # further labels are of every kind
        unchecked = np.minimum(posts.unchecked * diluted, 1 - known)
        checked = 1 - known - unchecked
        blind = SHARED_ERROR**2 + OWN_ERROR**2 + glossed
        chance = (1 - known) * self.noise * (1 / posts.size + posts.copies * diluted)
        # What the labels leave open is common to both kinds of post, so it does not average out.
        spread = checked * (checked + 2 * unchecked) * variance + unchecked**2 * blind + chance
        return known * self.offset + checked * error, spread
