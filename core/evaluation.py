"""The SemEval measures, and calibration."""

from collections.abc import Iterable

import msgspec
import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from .errors import SkipstreamError
from .labels import LABELS, NEGATIVE, POSITIVE, label_indices


class Scores(msgspec.Struct, frozen=True):
    tweets: int
    accuracy: float
    macro_f1: float
    f1_pn: float  # the mean F1 of positive and negative: SemEval's measure up to 2016
    avg_recall: float  # SemEval's measure in 2017
    confusion: list[list[int]]  # a row per true label, a column per predicted label

    def for_card(self) -> dict[str, float]:
        return {"macro_f1": self.macro_f1, "avg_recall": self.avg_recall}


def measure(true: Iterable[str], predicted: Iterable[str]) -> Scores:
    """Averages leave out a label for which the measure is undefined, such as recall with no true tweet."""
    truth, guesses, labels = label_indices(true), label_indices(predicted), range(len(LABELS))
    if not truth:
        raise SkipstreamError("there are no labelled tweets to score")
    confusion = confusion_matrix(truth, guesses, labels=labels)
    _, recall, f1, _ = precision_recall_fscore_support(truth, guesses, labels=labels, zero_division=np.nan)
    polar_f1 = f1[[NEGATIVE, POSITIVE]]
    return Scores(
        tweets=len(truth),
        accuracy=float(confusion.trace() / len(truth)),
        macro_f1=float(np.nanmean(f1)),
        f1_pn=0.0 if np.isnan(polar_f1).all() else float(np.nanmean(polar_f1)),
        avg_recall=float(np.nanmean(recall)),
        confusion=confusion.tolist(),
    )


def calibration_error(true: Iterable[str], probabilities: np.ndarray, bins: int = 15) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in equal-width bins."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == label_indices(true))
    return float(
        np.abs(np.bincount(np.minimum(confidence * bins, bins - 1).astype(int), gaps)).sum() / len(gaps)
    )
