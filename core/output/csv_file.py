"""Labelled tweets as CSV that a spreadsheet opens safely. Compiled code writes it from the columns."""

import re
from codecs import BOM_UTF8
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from ...lexicons.native.compiled import compiled, kernel
from ...lexicons.native.intrinsics import load, lowest_bit, store
from ..batch import nulls_in, to_numpy, to_texts
from ..escaping import cell
from ..text.batch import STRIDE, TextBatch, pack, padded
from .json_lines import FRACTION_BYTES, LANES, doubtful_bytes, unsafe_at, write_fraction

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_QUOTE, _COMMA, _APOSTROPHE, _RETURN, _NEWLINE, _AT = b"\",'\r\n@"
# The first bytes of what may be a formula, or space before one. A handle is so common that `_join` guards it.
_ODD_STARTS = np.isin(np.arange(256), [*range(0x21), *b"=+-\xc2\xe1\xe2\xe3\xef"])


class CsvFile:
    def __init__(self, out: BinaryIO) -> None:
        self._out, self._has_header = out, False

    def render(self, table: pa.RecordBatch, kept_count: int) -> tuple[list[str], memoryview]:
        columns = [_cells(column, is_kept=at < kept_count) for at, column in enumerate(table.columns)]
        return table.schema.names, _lines(columns)

    def write(self, rendered: tuple[list[str], memoryview]) -> None:
        names, lines = rendered
        if not self._has_header:  # without a byte-order mark, Excel reads UTF-8 as the local code page
            self._out.write(BOM_UTF8 + _lines([pack([cell(name)]) for name in names]))
            self._has_header = True
        self._out.write(lines)
        self._out.flush()

    def finish(self) -> None:
        pass


def _cells(column: pa.Array, is_kept: bool) -> TextBatch:
    """Only the few texts that may need it go through `cell`. The user's own numbers pass as they are."""
    if column.type == pa.float64():
        return TextBatch(*_fractions(np.frombuffer(column.buffers()[1] or b""), nulls_in(column)))
    if column.type == pa.bool_():
        (data, starts, ends), choice = pack(["False", "True"]), to_numpy(column).view(np.uint8)
        return TextBatch(data, starts[choice], ends[choice])
    if column.null_count == len(column):
        return TextBatch(np.empty(0, np.uint8), *np.zeros((2, len(column)), np.int64))
    data, starts, ends = texts = padded(to_texts(column))
    if not len(odd := np.flatnonzero(_are_odd(*texts))):
        return texts
    originals = (texts.source(starts[row], ends[row]) for row in odd)
    more = pack([text if is_kept and _NUMBER.fullmatch(text) else cell(text) for text in originals])
    starts, ends = starts.copy(), ends.copy()
    starts[odd], ends[odd] = more.starts + len(data), more.ends + len(data)
    return TextBatch(np.concatenate((data, more.data)), starts, ends)


def _lines(columns: list[TextBatch]) -> memoryview:
    shifts = np.cumsum([0, *(len(column.data) for column in columns)])
    data = np.concatenate([*(column.data for column in columns), np.zeros(STRIDE, np.uint8)])
    starts, ends = (np.stack([column[bound] for column in columns]) for bound in (1, 2))
    # At worst every byte is a quote, and each cell has an apostrophe, quotes and a line's ending.
    out = np.empty(2 * int(ends.sum() - starts.sum()) + 5 * starts.size + STRIDE, np.uint8)
    return out[: _join(data, shifts, starts, ends, out)].data


@compiled
def _are_odd(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    odd = np.zeros(len(starts), np.bool_)
    for row in range(len(starts)):
        read = starts[row]
        odd[row] = read < ends[row] and _ODD_STARTS[data[read]]
        while read < ends[row]:
            plain = lowest_bit(doubtful_bytes(data, read))
            read += plain
            if read < ends[row] and plain < LANES:
                odd[row] |= data[read] != _NEWLINE and unsafe_at(data, read)[1] > 0
                read += 1
    return odd


@compiled
def _fractions(values: np.ndarray, nulls: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    out = np.empty(FRACTION_BYTES * len(nulls), np.uint8)
    starts, ends = np.empty(len(nulls), np.int64), np.empty(len(nulls), np.int64)
    for row in range(len(nulls)):
        starts[row] = start = FRACTION_BYTES * row
        ends[row] = start if nulls[row] else write_fraction(values[row], out, start)
    return out, starts, ends


@kernel
def _join(data: np.ndarray, shifts: np.ndarray, starts: np.ndarray, ends: np.ndarray, out: np.ndarray) -> int:
    at = 0
    for row in range(starts.shape[1]):
        for column in range(len(starts)):
            shift = shifts[column]
            at = _write_cell(data, shift + starts[column, row], shift + ends[column, row], out, at)
            out[at] = _COMMA
            at += 1
        out[at - 1], out[at] = _RETURN, _NEWLINE
        at += 1
    return at


@kernel
def _write_cell(data: np.ndarray, read: int, end: int, out: np.ndarray, at: int) -> int:
    is_quoted = False
    for base in range(read, end, LANES):
        block = load(data, base, LANES)
        store(out, at + base - read, block)
        special = lowest_bit((block == _QUOTE) | (block == _COMMA) | (block == _NEWLINE))
        is_quoted |= special < min(end - base, LANES)
    is_handle = (read < end) & (data[read] == _AT)
    if not (is_quoted or is_handle):
        return at + end - read
    out[at], out[at + is_quoted] = _QUOTE, _APOSTROPHE
    at += is_quoted + is_handle
    while read < end:
        block = load(data, read, LANES)
        store(out, at, block)
        size = min(lowest_bit(block == _QUOTE) + 1, LANES, end - read)
        out[at + size] = _QUOTE
        read, at = read + size, at + size + (data[read + size - 1] == _QUOTE)
    out[at] = _QUOTE
    return at + is_quoted
