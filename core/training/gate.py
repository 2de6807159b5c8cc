"""Whether a new model may replace the active one."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, chdtrc, ndtr, softmax

from ..labels import LABELS, label_indices
from ..recipes import shares
from ..recipes.linear import one_hot
from .evaluation import Scores, f1_by_label, measure
from .examples import MIN_TWEETS, Example

# The p-values of the tests: that the new model beats guessing, that its probabilities are the better, that
# the active model's shares are off, and that a measure has fallen.
_P_GUESSING, _P_PROBABILITIES, _P_SHARES, _P_FALLEN = 0.001, 0.005, 0.001, 0.1
_P_BOUND = 0.05  # how often the true gain may lie under its lower bound
_LEAST_BOUND, _LEAST_GAIN = -0.003, -0.01
_RESAMPLES = 4000
_INVERSE_TEMPERATURES = np.geomspace(0.25, 2, 13)


class Comparison(NamedTuple):
    """Scores on the same tweets, None where there is no active model or too few; and why not to publish."""

    active: Scores | None
    new: Scores | None
    objection: str | None = None


def compare(
    examples: list[Example], before: np.ndarray | None, after: np.ndarray, balanced: bool = False
) -> Comparison:
    """Judge two models by their probabilities for examples that neither was trained on."""
    if len(examples) < MIN_TWEETS:
        return too_few(len(examples))
    true = label_indices(example.label for example in examples)
    answers = np.array([true, (after if before is None else before).argmax(axis=1), after.argmax(axis=1)])
    names = np.take(LABELS, answers)
    # Review draws evenly over topics, so its labels toward them are no fair sample of the stream.
    random = np.array([each.random and not (each.is_feedback and each.topic) for each in examples])
    active, new = None if before is None else measure(names[0], names[1]), measure(names[0], names[2])
    # With shuffled labels the held-out ones are shuffled too, and then neither model is the worse.
    if not any(_beats_chance(_counts(part).sum(axis=1)) for part in (answers, answers[:, random])):
        cause = f"on {new.tweets:,} unseen tweets the new model is no better than guessing"
        advice = "" if random.sum() >= MIN_TWEETS else ". If they were picked as hard, label random ones too"
        return Comparison(active, new, cause + advice)
    # A balanced model's probabilities and shares are not meant to match those of the labels.
    if before is None or (not balanced and _fits_better(answers[:, random], before[random], after[random])):
        return Comparison(active, new)
    return Comparison(active, new, _objection(answers, random, balanced))


def too_few(count: int) -> Comparison:
    return Comparison(
        None,
        None,
        f"a comparison needs {MIN_TWEETS} labelled tweets that neither model was trained on, and there are "
        f"{count}: label more",
    )


def _fits_better(answers: np.ndarray, before: np.ndarray, after: np.ndarray) -> bool:
    """Whether random tweets prove better probabilities or mended shares, and show no loss in the labels.

    On a few hundred tweets, a real gain shows far more clearly in these than in a count of right labels.
    """
    if (tweets := len(before)) < MIN_TWEETS:
        return False
    counts, truth = _counts(answers), one_hot(answers[0])
    upper_bounds = np.quantile(_gains(_resampled(counts)), 1 - _P_FALLEN, axis=0)
    if _gains(counts).mean() < _LEAST_GAIN or upper_bounds.min() <= 0:
        return False
    # The active model gets its best temperature, since a change of confidence alone mends no label.
    tempered = softmax(_INVERSE_TEMPERATURES[:, None, None] * np.log(before + 1e-30), axis=-1)
    brier_gains = min(np.square(tempered - truth).sum(axis=-1), key=np.sum) - np.square(after - truth).sum(1)
    z = brier_gains.mean() * np.sqrt(tweets) / (brier_gains.std() + 1e-9)
    shares_are_off = chdtrc(2, shares.mismatch(answers[0], answers[1], np.ones(tweets))) < _P_SHARES
    return ndtr(-z) < _P_PROBABILITIES or (shares_are_off and z > 0)


def _objection(answers: np.ndarray, random: np.ndarray, balanced: bool) -> str | None:
    """`answers` has three rows: the true labels, the active model's and the new one's."""
    names = ["macro-F1"] if balanced else ["macro-F1", "accuracy"]  # balance gives up accuracy on purpose

    def gains(counts: np.ndarray) -> np.ndarray:
        return _gains(counts)[..., : len(names)]

    def changes(gain: np.ndarray) -> str:
        return ", ".join(f"{name} {value:+.3f}" for name, value in zip(names, gain, strict=True))

    counts, tweets = _counts(answers), len(random)
    gain = gains(counts)
    if gain.mean() < 0 or gain.min() < _LEAST_GAIN:
        return f"the new model is worse: {changes(gain)}"
    # Picked tweets are where the active model is weakest, so almost any change gains on them.
    if random.sum() >= MIN_TWEETS and (fair := gains(_counts(answers[:, random]))).mean() < _LEAST_GAIN:
        return f"the new model is worse on the {random.sum():,} random tweets: {changes(fair)}"
    # One more tweet is counted as lost than was seen, since two lucky tweets prove nothing.
    lost = np.eye(len(LABELS))[:, :, None] * (1 - np.eye(len(LABELS)))[:, None]
    doubted = counts + lost * counts.sum(axis=(1, 2), keepdims=True) / (2 * tweets)
    if gain.mean() == 0 or np.quantile(gains(_resampled(doubted)).mean(axis=-1), _P_BOUND) < _LEAST_BOUND:
        return f"the gain could be chance: {changes(gain)} on {tweets:,} tweets. Label more"
    return None


def _counts(answers: np.ndarray) -> np.ndarray:
    """How many tweets have each true label, label from the active model, and label from the new one."""
    counts = np.zeros((len(LABELS),) * 3)
    np.add.at(counts, tuple(answers), 1)
    return counts


def _resampled(counts: np.ndarray) -> np.ndarray:
    """A Bayesian bootstrap."""
    return np.random.default_rng(0).gamma(counts, size=(_RESAMPLES, *counts.shape))


def _gains(counts: np.ndarray) -> np.ndarray:
    """The new model's macro-F1 and accuracy, less the active one's."""
    return _measures(counts.sum(axis=-2)) - _measures(counts.sum(axis=-1))


def _measures(confusion: np.ndarray) -> np.ndarray:
    accuracy = confusion.trace(axis1=-2, axis2=-1) / confusion.sum(axis=(-2, -1))
    return np.stack((np.nanmean(f1_by_label(confusion), axis=-1), accuracy), axis=-1)


def _beats_chance(confusion: np.ndarray) -> bool:
    """A one-sided binomial test against the accuracy of the same predictions in random order."""
    tweets = confusion.sum()
    chance = confusion.sum(axis=0) @ confusion.sum(axis=1) / max(tweets, 1) ** 2
    return bool(bdtrc(confusion.trace() - 1, int(tweets), chance) < _P_GUESSING)
