"""Named arrays from a file, checked before compiled code touches them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

from .errors import LexiconError


def checked(
    arrays: Mapping[str, np.ndarray],
    name: str,
    dtype: DTypeLike,
    *shape: int | None,
    below: int | None = None,
) -> np.ndarray:
    """The array `name`, if it has this type and shape (None is any length) and is finite.

    An array of indices gives `below`, and each must lie in `range(below)`.
    """
    if name not in arrays:
        raise LexiconError(f"the model has no array {name}")
    array = arrays[name]
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if array.dtype != dtype or not fits:
        raise LexiconError(
            f"the model's array {name} has the wrong type or shape: {array.dtype} {array.shape}"
        )
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise LexiconError(f"the model's array {name} holds a value that is not a number")
    if below is not None and array.size and not 0 <= array.min() <= array.max() < below:
        raise LexiconError(f"the model's array {name} holds an index that is out of range")
    return array
