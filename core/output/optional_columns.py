"""The columns that only some users ask for, each as JSON with a value a line."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ...lexicons.native.compiled import compiled
from ..text.batch import STRIDE, copy_bytes

_encode_lines = msgspec.json.Encoder().encode_lines
_LAYOUT = re.compile(rb"[\n\r\t][ \n\r\t]*")  # never inside a JSON string
_OPEN, _COMMA, _CLOSE, _NEWLINE = b"[,]\n"


class Matches(NamedTuple):
    """Tweet `rows[i]` has the name `names[numbers[i]]`. The rows are sorted."""

    names: Sequence[str]
    rows: np.ndarray
    numbers: np.ndarray


Column = Matches | Sequence[Any] | None


def column_lines(column: Matches | Sequence[Any], count: int) -> bytes:
    if isinstance(column, Matches):
        return _list_lines(*_spelled(tuple(column.names)), column.rows, column.numbers, count).tobytes()
    if len(column) != count:
        raise ValueError(f"a column has {len(column)} values for {count} tweets")
    # Raw JSON comes as its producer wrote it: perhaps indented, perhaps not UTF-8.
    lines = _encode_lines(column)
    if np.count_nonzero(np.frombuffer(lines, np.uint8) < 0x20) > count:
        lines = b"".join(_LAYOUT.sub(b"", msgspec.json.encode(value)) + b"\n" for value in column)
    return lines if lines.isascii() else lines.decode(errors="replace").encode()


@lru_cache(maxsize=4)
def _spelled(names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    strings = [msgspec.json.encode(name) + b"," for name in names]
    return np.frombuffer(b"".join(strings) + bytes(STRIDE), np.uint8), np.cumsum([0, *map(len, strings)])


@compiled
def _list_lines(
    names: np.ndarray, offsets: np.ndarray, rows: np.ndarray, numbers: np.ndarray, count: int
) -> np.ndarray:
    size = 3 * count + STRIDE
    for number in numbers:
        size += offsets[number + 1] - offsets[number]
    out = np.empty(size, np.uint8)
    at = match = 0
    for row in range(count):
        out[at] = _OPEN
        at += 1
        while match < len(rows) and rows[match] == row:
            at = copy_bytes(names, offsets[numbers[match]], offsets[numbers[match] + 1], out, at)
            match += 1
        at -= out[at - 1] == _COMMA
        out[at], out[at + 1] = _CLOSE, _NEWLINE
        at += 2
    return out[:at]
