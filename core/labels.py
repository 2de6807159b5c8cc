"""The three labels, in the order of every model's `classes_` and probability columns."""

from collections.abc import Iterable

from ..lexicons.errors import SkipstreamError

LABELS = ("negative", "neutral", "positive")
NEGATIVE, NEUTRAL, POSITIVE = range(3)


def label_indices(labels: Iterable[str]) -> list[int]:
    index = {label: place for place, label in enumerate(LABELS)}
    try:
        return [index[label] for label in labels]
    except KeyError as error:
        raise SkipstreamError(f"the label {error} is not one of {', '.join(LABELS)}") from error
