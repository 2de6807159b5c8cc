"""The three labels, in the order of every model's `classes_` and probability columns."""

from collections.abc import Iterable
from typing import Literal

from .errors import SkipstreamError

Label = Literal["negative", "neutral", "positive"]
LABELS = ("negative", "neutral", "positive")
NEGATIVE, NEUTRAL, POSITIVE = range(3)


def label_indices(labels: Iterable[str]) -> list[int]:
    index = {label: place for place, label in enumerate(LABELS)}
    try:
        return [index[label] for label in labels]
    except KeyError as error:
        raise SkipstreamError(
            f"the label {str(error.args[0])[:40]!r} is not a sentiment: use {', '.join(LABELS)}"
        ) from error
