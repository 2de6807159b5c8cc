"""The columns that only some users ask for, and their JSON."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from ...lexicons.native.compiled import compiled
from ..batch import from_choices, from_numpy
from ..labels import LABELS
from ..text.batch import STRIDE, TextBatch, copy_bytes, pack, padded

_encode_lines = msgspec.json.Encoder().encode_lines
_LAYOUT = re.compile(rb"[\n\r\t][ \n\r\t]*")  # never inside a JSON string
_COMMA = ord(",")
Column = Sequence[Any] | None


class Matches(NamedTuple):
    """Tweet `rows[i]` is in the topic `names[numbers[i]]`, with `labels[i]` toward it. Rows are sorted."""

    names: Sequence[str]
    rows: np.ndarray
    numbers: np.ndarray
    labels: np.ndarray  # -1 for a skipped tweet

    def labelled(self) -> "Matches":
        kept = self.labels >= 0
        return Matches(self.names, self.rows[kept], self.numbers[kept], self.labels[kept])

    def as_json(self, count: int) -> dict[str, TextBatch]:
        """The columns `topics` and `toward` of so many tweets."""
        names, entries = _spelled(tuple(self.names))
        _, rows, numbers, labels = self.labelled()
        return {
            "topics": TextBatch(*_lists(*names, self.rows, self.numbers, count, *b"[]")),
            "toward": TextBatch(*_lists(*entries, rows, numbers * len(LABELS) + labels, count, *b"{}")),
        }

    def as_arrow(self, count: int) -> dict[str, pa.Array]:
        def offsets_and_names(found: Matches) -> tuple[pa.Array, pa.Array]:
            offsets = found.rows.searchsorted(np.arange(count + 1)).astype(np.int32)
            return from_numpy(offsets), from_choices(found.names, found.numbers)

        labelled = self.labelled()
        return {
            "topics": pa.ListArray.from_arrays(*offsets_and_names(self)),
            "toward": pa.MapArray.from_arrays(
                *offsets_and_names(labelled), from_choices(LABELS, labelled.labels)
            ),
        }


def source_lines(source: Sequence[Any]) -> bytes:
    """A value a line. Raw JSON comes as its producer wrote it: perhaps indented, perhaps not UTF-8."""
    lines = _encode_lines(source)
    if np.count_nonzero(np.frombuffer(lines, np.uint8) < 0x20) > len(source):
        lines = b"".join(_LAYOUT.sub(b"", msgspec.json.encode(value)) + b"\n" for value in source)
    return lines if lines.isascii() else lines.decode(errors="replace").encode()


@lru_cache(maxsize=4)
def _spelled(names: tuple[str, ...]) -> tuple[TextBatch, TextBatch]:
    """Each name as an item of a JSON array, and with each label as an entry of an object."""
    items = [msgspec.json.encode(name).decode() + "," for name in names]
    entries = [f'{item[:-1]}:"{label}",' for item in items for label in LABELS]
    return padded(pack(items)), padded(pack(entries))


@compiled
def _lists(
    items: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    rows: np.ndarray,
    numbers: np.ndarray,
    count: int,
    opening: int,
    closing: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = 2 * count + STRIDE
    for number in numbers:
        size += ends[number] - starts[number]
    out, bounds = np.empty(size, np.uint8), np.zeros(count + 1, np.int64)
    at = match = 0
    for row in range(count):
        out[at] = opening
        at += 1
        while match < len(rows) and rows[match] == row:
            at = copy_bytes(items, starts[numbers[match]], ends[numbers[match]], out, at)
            match += 1
        at -= out[at - 1] == _COMMA
        out[at] = closing
        bounds[row + 1] = at = at + 1
    return out, bounds[:-1], bounds[1:]
