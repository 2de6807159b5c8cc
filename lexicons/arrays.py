"""Named arrays from a file, checked before compiled code touches them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

from .errors import LexiconError

_BYTES_PER_READ = 24  # with fewer reads of a table, most of it is not needed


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


def warm(reads: int, *tables: np.ndarray) -> None:
    """Before many random reads, draw tables into the cache in order, which is many times as quick.

    They are really read: the processor drops most of a long run of prefetches.
    """
    for table in tables:
        if table.nbytes < _BYTES_PER_READ * reads:
            table.view(np.uint8).max(initial=0)
