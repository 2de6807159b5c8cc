"""The texts that a program hands over: a list, an array, or a pandas or Polars column."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import SkipstreamError


def as_list(texts: Iterable[Any]) -> list[Any]:
    """A table of one column is that column. To iterate over it would give the column's name."""
    if isinstance(texts, list):
        return texts
    if isinstance(texts, str | bytes):
        raise TypeError("expected a list of texts, not one text")
    shape = getattr(texts, "shape", ())
    if isinstance(texts, Mapping) or shape[1:] not in ((), (1,)):
        raise SkipstreamError('expected one column of texts, such as df["text"], and not a whole table')
    if len(shape) == 2:
        import numpy as np

        return np.asarray(texts, object)[:, 0].tolist()
    for name in ("to_list", "tolist", "to_pylist"):
        if hasattr(texts, name):
            return getattr(texts, name)()
    return list(texts)


def is_missing(value: object) -> bool:
    """None, NaN, pandas' NA, or a blank."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and value != value)


def require_texts(texts: list[Any]) -> None:
    """Name the first row, from 0, that is not a text."""
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            found = "missing" if is_missing(text) else f"of type {type(text).__name__}"
            raise SkipstreamError(f"row {row} is not a text: it is {found}") from None
