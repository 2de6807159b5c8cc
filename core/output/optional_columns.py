"""The columns that only some users ask for, each as JSON with a value a line."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ...lexicons.native.compiled import compiled
from ..labels import LABELS
from ..text.batch import STRIDE, copy_bytes

_encode_lines = msgspec.json.Encoder().encode_lines
_LAYOUT = re.compile(rb"[\n\r\t][ \n\r\t]*")  # never inside a JSON string
_COMMA, _NEWLINE = b",\n"


class Matches(NamedTuple):
    """Tweet `rows[i]` is in the topic `names[numbers[i]]`, with `labels[i]` toward it. Rows are sorted."""

    names: Sequence[str]
    rows: np.ndarray
    numbers: np.ndarray
    labels: np.ndarray  # -1 for a skipped tweet

    def labelled(self) -> "Matches":
        kept = self.labels >= 0
        return Matches(self.names, self.rows[kept], self.numbers[kept], self.labels[kept])

    def lines(self, count: int) -> dict[str, bytes]:
        """The columns `topics` and `toward` of so many tweets."""
        names, entries = _spelled(tuple(self.names))
        _, rows, numbers, labels = self.labelled()
        return {
            "topics": _list_lines(*names, self.rows, self.numbers, count, *b"[]").tobytes(),
            "toward": _list_lines(*entries, rows, numbers * len(LABELS) + labels, count, *b"{}").tobytes(),
        }


Column = Sequence[Any] | None
_Spelled = tuple[np.ndarray, np.ndarray]  # bytes, and where each item starts in them


def column_lines(column: Sequence[Any], count: int) -> bytes:
    if len(column) != count:
        raise ValueError(f"a column has {len(column)} values for {count} tweets")
    # Raw JSON comes as its producer wrote it: perhaps indented, perhaps not UTF-8.
    lines = _encode_lines(column)
    if np.count_nonzero(np.frombuffer(lines, np.uint8) < 0x20) > count:
        lines = b"".join(_LAYOUT.sub(b"", msgspec.json.encode(value)) + b"\n" for value in column)
    return lines if lines.isascii() else lines.decode(errors="replace").encode()


@lru_cache(maxsize=4)
def _spelled(names: tuple[str, ...]) -> tuple[_Spelled, _Spelled]:
    """Each name as an item of a JSON array, and with each label as an entry of an object."""
    items = [msgspec.json.encode(name) + b"," for name in names]
    entries = [msgspec.json.encode({name: label})[1:-1] + b"," for name in names for label in LABELS]
    return _joined(items), _joined(entries)


def _joined(strings: list[bytes]) -> _Spelled:
    return np.frombuffer(b"".join(strings) + bytes(STRIDE), np.uint8), np.cumsum([0, *map(len, strings)])


@compiled
def _list_lines(
    names: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    numbers: np.ndarray,
    count: int,
    opening: int,
    closing: int,
) -> np.ndarray:
    size = 3 * count + STRIDE
    for number in numbers:
        size += offsets[number + 1] - offsets[number]
    out = np.empty(size, np.uint8)
    at = match = 0
    for row in range(count):
        out[at] = opening
        at += 1
        while match < len(rows) and rows[match] == row:
            at = copy_bytes(names, offsets[numbers[match]], offsets[numbers[match] + 1], out, at)
            match += 1
        at -= out[at - 1] == _COMMA
        out[at], out[at + 1] = closing, _NEWLINE
        at += 2
    return out[:at]
