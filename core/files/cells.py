"""Questions about a table's cells. Of a column in a buffer, only the cells in doubt are decoded."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from ..batch import from_texts
from ..text.batch import TextBatch, pack, padded

_POINT, _SPACE, _DELETE = b". \x7f"
_MAY_START_SPACE = np.isin(np.arange(256), [*range(_SPACE + 1), 0xC2, 0xE1, 0xE2, 0xE3])


Texts = TextBatch | list[str]


def as_array(cells: Texts) -> pa.StringArray:
    return from_texts(pack(cells) if isinstance(cells, list) else cells)


def unpacked(cells: Texts) -> list[str]:
    return cells if isinstance(cells, list) else from_texts(cells).to_pylist()


def is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip()


def first_cells(cells: Texts, count: int) -> list[str]:
    return cells[:count] if isinstance(cells, list) else _decoded(cells, slice(count))


def longest(cells: Texts) -> int:
    """At least the length of the longest."""
    if isinstance(cells, list):
        return max(map(len, cells), default=0)
    return int((cells.ends - cells.starts).max(initial=0))


def has_blank_or(cells: Texts, others: list[str]) -> bool:
    """Whether any is blank, or is one of `others`."""
    if not isinstance(cells, list):
        data, starts, ends = padded(cells)
        in_doubt = _MAY_START_SPACE[data[starts]]
        for other in ("", *others):
            in_doubt |= ends - starts == len(other.encode())
        cells = _decoded(cells, in_doubt)
    return not all(map(str.strip, cells)) or any(other in cells for other in others)


def are_clean_ids(cells: Texts) -> bool:
    """True only if none is empty, has space around it, or is written like 120.0 or 1.2E+2."""
    if isinstance(cells, list):
        return False
    data, starts, ends = padded(cells)
    edges = np.concatenate((data[starts], data[ends - 1]))
    is_float = (data[starts + 1] == _POINT) | (data[ends - 2] == _POINT)
    return bool(((edges > _SPACE) & (edges < _DELETE)).all() and ((ends > starts) & ~is_float).all())


def _decoded(cells: TextBatch, chosen: np.ndarray | slice) -> list[str]:
    return unpacked(TextBatch(cells.data, cells.starts[chosen], cells.ends[chosen]))
