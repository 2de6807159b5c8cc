"""The SemEval measures, the labels' shares, and calibration."""

from collections.abc import Iterable
from math import sqrt

import msgspec
import numpy as np

from ..errors import SkipstreamError
from ..labels import LABELS, NEGATIVE, POSITIVE, label_indices

_Z = 1.959964  # standard deviations that hold 95%


class Share(msgspec.Struct, frozen=True):
    """A label's part of the tweets, from 0 to 1. The intervals are Wilson's, at 95%."""

    true: float
    predicted: float
    true_interval: tuple[float, float]
    predicted_interval: tuple[float, float]


class Scores(msgspec.Struct, frozen=True):
    tweets: int
    accuracy: float
    macro_f1: float
    f1_pn: float  # the mean F1 of positive and negative: SemEval's measure up to 2016
    avg_recall: float  # SemEval's measure in 2017
    confusion: list[list[int]]  # a row per true label, a column per predicted label
    share_error: float  # the widest gap between a label's true and predicted shares
    shares: dict[str, Share]

    def for_card(self) -> dict[str, float]:
        return {"accuracy": self.accuracy, "macro_f1": self.macro_f1, "avg_recall": self.avg_recall}


def measure(true: Iterable[str], predicted: Iterable[str]) -> Scores:
    """Averages are over the labels that some tweet truly has. To predict another is still a mistake."""
    confusion = np.zeros((len(LABELS), len(LABELS)), np.int64)
    np.add.at(confusion, (label_indices(true), label_indices(predicted)), 1)
    if not (tweets := int(confusion.sum())):
        raise SkipstreamError("there are no labelled tweets to score")
    truths, guesses, f1 = confusion.sum(axis=1), confusion.sum(axis=0), f1_by_label(confusion)
    polar_f1 = f1[[NEGATIVE, POSITIVE]]
    return Scores(
        tweets=tweets,
        accuracy=float(confusion.trace() / tweets),
        macro_f1=float(np.nanmean(f1)),
        f1_pn=0.0 if np.isnan(polar_f1).all() else float(np.nanmean(polar_f1)),
        avg_recall=float(np.mean(confusion.diagonal()[truths > 0] / truths[truths > 0])),
        confusion=confusion.tolist(),
        share_error=float(np.abs(truths - guesses).max() / tweets),
        shares={
            label: Share(truth / tweets, guess / tweets, _interval(truth, tweets), _interval(guess, tweets))
            for label, truth, guess in zip(LABELS, truths.tolist(), guesses.tolist(), strict=True)
        },
    )


def f1_by_label(confusion: np.ndarray) -> np.ndarray:
    """Of a confusion matrix, or of a stack of them. NaN for a label that no tweet has."""
    truths, guesses = confusion.sum(axis=-1), confusion.sum(axis=-2)
    return 2 * confusion.diagonal(axis1=-2, axis2=-1) / np.where(truths, truths + guesses, np.nan)


def _interval(count: int, tweets: int) -> tuple[float, float]:
    """Wilson's. To import it from scipy.stats would take longer than to score most files."""
    centre, spread = count + _Z**2 / 2, _Z * sqrt(count * (tweets - count) / tweets + _Z**2 / 4)
    return max((centre - spread) / (tweets + _Z**2), 0.0), min((centre + spread) / (tweets + _Z**2), 1.0)


def calibration_error(true: Iterable[str], probabilities: np.ndarray, bins: int = 15) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in equal-width bins."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == label_indices(true))
    return float(
        np.abs(np.bincount(np.minimum(confidence * bins, bins - 1).astype(int), gaps)).sum() / len(gaps)
    )
