"""Whether a new model may replace the active one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from ..labels import LABELS, label_indices
from .evaluation import Scores, f1_by_label, measure
from .examples import MIN_TWEETS, Example

_LUCK = 0.001  # how often a model that only guesses may pass for one that has learned
_DOUBT = 0.05  # how often the true gain may lie under the bound that is put on it
_HARMLESS, _TRADE = 0.003, 0.01  # the loss that the bound may allow, and that one measure may show
_RESAMPLES = 4000


class Comparison(NamedTuple):
    """Scores on the same tweets, None where there is no active model or too few; and why not to publish."""

    active: Scores | None
    new: Scores | None
    objection: str | None = None


def compare(
    examples: list[Example], before: Sequence[str] | None, after: Sequence[str], balanced: bool = False
) -> Comparison:
    """Judge two models' labels for examples that neither was trained on."""
    if len(examples) < MIN_TWEETS:
        return too_few(len(examples))
    true = [example.label for example in examples]
    active, new = None if before is None else measure(true, before), measure(true, after)
    random = np.array([example.random for example in examples])
    answers = np.array(
        [label_indices(labels) for labels in (true, after if before is None else before, after)]
    )
    # With shuffled labels the held-out ones are shuffled too, and then neither model is the worse.
    if not any(_beats_chance(_counts(part).sum(axis=1)) for part in (answers, answers[:, random])):
        cause = f"on {new.tweets:,} unseen tweets the new model is no better than guessing"
        advice = "" if random.sum() >= MIN_TWEETS else ". If they were picked as hard, label random ones too"
        return Comparison(active, new, cause + advice)
    return Comparison(active, new, None if before is None else _objection(answers, random, balanced))


def too_few(count: int) -> Comparison:
    return Comparison(
        None,
        None,
        f"a comparison needs {MIN_TWEETS} labelled tweets that neither model was trained on, and there are "
        f"{count}: label more, or give --test FILE",
    )


def _objection(answers: np.ndarray, random: np.ndarray, balanced: bool) -> str | None:
    """`answers` has three rows: the true labels, the active model's and the new one's."""
    names = ["macro-F1"] if balanced else ["macro-F1", "accuracy"]  # balance gives up accuracy on purpose

    def gains(counts: np.ndarray) -> np.ndarray:
        return (_measures(counts.sum(axis=-2)) - _measures(counts.sum(axis=-1)))[..., : len(names)]

    def changes(gain: np.ndarray) -> str:
        return ", ".join(f"{name} {value:+.3f}" for name, value in zip(names, gain, strict=True))

    counts, tweets = _counts(answers), len(random)
    gain = gains(counts)
    if gain.mean() < 0 or gain.min() < -_TRADE:
        return f"the new model is worse: {changes(gain)}"
    # Picked tweets are where the active model is weakest, so almost any change gains on them.
    if random.sum() >= MIN_TWEETS and (fair := gains(_counts(answers[:, random]))).mean() < -_TRADE:
        return f"the new model is worse on the {random.sum():,} random tweets: {changes(fair)}"
    # A Bayesian bootstrap, with one loss more than was seen, since two lucky tweets prove nothing.
    spoilt = np.eye(len(LABELS))[:, :, None] * (1 - np.eye(len(LABELS)))[:, None]
    doubted = counts + spoilt * counts.sum(axis=(1, 2), keepdims=True) / (2 * tweets)
    draws = np.random.default_rng(0).gamma(doubted, size=(_RESAMPLES, *counts.shape))
    least = np.quantile(gains(draws).mean(axis=-1), _DOUBT)
    if gain.mean() == 0 or least < -_HARMLESS:
        return f"the gain could be chance: {changes(gain)} on {tweets:,} tweets. Label more"
    return None


def _counts(answers: np.ndarray) -> np.ndarray:
    """How many tweets have each true label, label from the active model, and label from the new one."""
    counts = np.zeros((len(LABELS),) * 3)
    np.add.at(counts, tuple(answers), 1)
    return counts


def _measures(confusion: np.ndarray) -> np.ndarray:
    accuracy = confusion.trace(axis1=-2, axis2=-1) / confusion.sum(axis=(-2, -1))
    return np.stack((np.nanmean(f1_by_label(confusion), axis=-1), accuracy), axis=-1)


def _beats_chance(confusion: np.ndarray) -> bool:
    """A one-sided binomial test against the accuracy of the same predictions in random order."""
    tweets = confusion.sum()
    chance = confusion.sum(axis=0) @ confusion.sum(axis=1) / max(tweets, 1) ** 2
    return bool(bdtrc(confusion.trace() - 1, int(tweets), chance) < _LUCK)
