"""SemEval's subtasks B to E, on sentiment toward a topic (Rosenthal, Farra and Nakov, 2017).

B and D have two labels and leave neutral tweets out. C and E have five points. B and C judge each tweet, and
D and E each topic's shares.
"""

from collections.abc import Iterator

import msgspec
import numpy as np

from ..errors import SkipstreamError
from ..files import Examples
from ..labels import LABELS, NEGATIVE, NEUTRAL, POSITIVE, label_indices
from ..model import Model
from .evaluation import Scores, measure

MEASURES = {"b": "avg_recall", "c": "macro_mae", "d": "kld", "e": "emd"}
_POINTS = np.arange(-2, 3)
# These were chosen on SemEval's training topics, out of fold.
_MILD, _STRONG = 0.2, 0.68  # the scores from which a tweet gets one point, and two
_STRONG_SHARE = 0.08  # of the tweets that are not neutral
_SHRINKAGE = 0.05  # toward even shares


class SubtaskScore(msgspec.Struct, frozen=True):
    subtask: str
    measure: str
    value: float


def check_examples(subtask: str, examples: Examples) -> None:
    if not (examples.topics and all(examples.topics)):
        raise SkipstreamError(
            f"subtask {subtask} needs a topic for each tweet: in a column called topic, or in rows of id, "
            "topic, label and text"
        )
    if subtask in "ce" and examples.points is None:
        raise SkipstreamError(f"subtask {subtask} needs labels on five points, from -2 to 2")


def toward_probabilities(model: Model, texts: list[str], topics: list[str]) -> np.ndarray:
    """A column for each of the three labels, even if the model has two."""
    probabilities = np.zeros((len(texts), len(LABELS)))
    probabilities[:, label_indices(model.classes_)] = model.toward_proba(texts, topics)
    return probabilities


def score_model(model: Model, examples: Examples, subtask: str | None = None) -> Scores | SubtaskScore:
    """Toward the examples' topics, if they have any."""
    texts, topics = examples.texts, examples.topics
    if not subtask:
        return measure(examples.labels, model.toward(texts, topics) if topics else model.predict(texts))
    check_examples(subtask, examples)
    return score_subtask(subtask, examples, toward_probabilities(model, texts, topics or []))


def score_subtask(subtask: str, examples: Examples, probabilities: np.ndarray) -> SubtaskScore:
    """`probabilities` are toward each example's topic, and NaN for one that is not to be scored."""
    true = np.array(examples.points if subtask in "ce" else label_indices(examples.labels))
    rows = np.flatnonzero(np.isfinite(probabilities[:, 0]) & ((true != NEUTRAL) | (subtask in "ce")))
    if not len(rows):
        raise SkipstreamError(f"there are no tweets to score for subtask {subtask}")
    true, topics, probabilities = true[rows], np.array(examples.topics)[rows], probabilities[rows]
    scores = probabilities[:, POSITIVE] - probabilities[:, NEGATIVE]
    if subtask == "b":
        values = _mean_by_class(true, (scores > 0) == (true == POSITIVE))
    elif subtask == "c":
        points = np.digitize(scores, [-_STRONG, -_MILD, _MILD, _STRONG]) - 2
        values = _mean_by_class(true, np.abs(points - true))
    else:
        error = _two_label_error if subtask == "d" else _five_point_error
        values = [error(true[own], probabilities[own]) for own in _groups(topics)]
    return SubtaskScore(subtask, MEASURES[subtask], float(np.mean(values)))


def polar_shares(probabilities: np.ndarray, shrinkage: float = _SHRINKAGE) -> np.ndarray:
    """A topic's shares of negative and positive, by expectation maximisation (Saerens and others, 2002).

    To count labels would overstate the rarer side, since most mistakes come from the commoner one.
    """
    found, likelihoods = np.full(2, 0.5), probabilities[:, [NEGATIVE, POSITIVE]] + 1e-9
    for _ in range(100):
        posteriors = likelihoods * ((1 - shrinkage) * found + shrinkage / 2)
        found = (posteriors / posteriors.sum(axis=1, keepdims=True)).mean(axis=0)
    return found


def smoothed_divergence(true: np.ndarray, estimated: np.ndarray, tweets: int) -> float:
    """Kullback and Leibler's, once half a tweet is added to each share."""
    true, estimated = ((own + 0.5 / tweets) / (1 + len(own) * 0.5 / tweets) for own in (true, estimated))
    return float(true @ np.log(true / estimated))


def earth_movers_distance(true: np.ndarray, estimated: np.ndarray) -> float:
    """Between shares of ordered classes.

    >>> earth_movers_distance(np.array([1, 0, 0]), np.array([0, 0.5, 0.5]))
    1.5
    """
    return float(np.abs(np.cumsum(true - estimated)).sum())


def _two_label_error(true: np.ndarray, probabilities: np.ndarray) -> float:
    shares = (true[:, None] == [NEGATIVE, POSITIVE]).mean(axis=0)
    return smoothed_divergence(shares, polar_shares(probabilities), len(true))


def _five_point_error(true: np.ndarray, probabilities: np.ndarray) -> float:
    neutral, parts = probabilities[:, NEUTRAL].mean(), np.array([_STRONG_SHARE, 1 - _STRONG_SHARE])
    negative, positive = (1 - neutral) * polar_shares(probabilities)
    estimated = np.r_[negative * parts, neutral, positive * parts[::-1]]
    return earth_movers_distance((true[:, None] == _POINTS).mean(axis=0), estimated)


def _groups(keys: np.ndarray) -> Iterator[np.ndarray]:
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return iter(np.split(places.argsort(kind="stable"), counts.cumsum()[:-1]))


def _mean_by_class(true: np.ndarray, values: np.ndarray) -> list[float]:
    return [values[own].mean() for own in _groups(true)]
