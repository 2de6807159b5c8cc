"""Labelled tweets as CSV that a spreadsheet opens safely. Compiled code writes it from the columns."""

import re
from codecs import BOM_UTF8
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from ...lexicons.native.compiled import compiled, kernel
from ..batch import nulls_in, to_numpy, to_texts
from ..escaping import FORMULA_STARTS, cell
from ..text.batch import STRIDE, TextBatch, copy_bytes, pack, padded
from .json_lines import FRACTION_BYTES, unsafe_at, write_fraction
from .table import OWN, Kinds, Table, as_strings, own_names

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_FORMULA_BYTES = np.isin(np.arange(256), [ord(start) for start in FORMULA_STARTS if start.isascii()])
_QUOTE, _COMMA, _APOSTROPHE, _RETURN, _NEWLINE, _SPACE, _AT = b"\",'\r\n @"


class CsvFile:
    def __init__(self, out: BinaryIO, kept: Kinds, is_watched: bool) -> None:
        self._out, self._kept, self._own = out, kept, own_names(kept, is_watched)
        # Without a byte-order mark, Excel reads UTF-8 as the local code page.
        self._header = BOM_UTF8 + _lines([_cells(pack([name])) for name in (*kept, *self._own.values())])

    def render(self, table: Table) -> memoryview:
        kept = [
            _cells(to_texts(as_strings(table.kept_column(name))), numbers_pass=True) for name in self._kept
        ]
        own = [_own_cells(field, table.own[field]) for field in self._own if field in OWN.names]
        watched = table.topics.lines(len(table.own)).values() if table.topics else ()
        return _lines(kept + own + [_cells(pack(lines.decode().split("\n")[:-1])) for lines in watched])

    def write(self, rendered: memoryview) -> None:
        self._out.writelines((self._header, rendered))
        self._out.flush()
        self._header = b""

    def finish(self) -> None:
        self._out.write(self._header)


def _own_cells(field: str, column: pa.Array) -> TextBatch:
    if column.type == pa.float64():
        return TextBatch(*_fractions(np.frombuffer(column.buffers()[1]), nulls_in(column)))
    if column.type == pa.bool_():
        (data, starts, ends), choice = pack(["False", "True"]), to_numpy(column).view(np.uint8)
        return TextBatch(data, starts[choice], ends[choice])
    is_safe = field in ("label", "model", "skipped") or column.null_count == len(column)
    return to_texts(column) if is_safe else _cells(to_texts(column))


def _cells(texts: TextBatch, numbers_pass: bool = False) -> TextBatch:
    """Escaped and quoted. Only the few that need more than an apostrophe go through `cell`."""
    cells, odd = _quoted(*padded(texts), True, numbers_pass)
    if not len(odd):
        return TextBatch(*cells)
    originals = (texts.source(texts.starts[row], texts.ends[row]) for row in odd)
    escaped = pack([text if numbers_pass and _NUMBER.fullmatch(text) else cell(text) for text in originals])
    (more, more_starts, more_ends), _ = _quoted(*padded(escaped), False, False)
    data, starts, ends = cells
    starts[odd], ends[odd] = more_starts + len(data), more_ends + len(data)
    return TextBatch(np.concatenate((data, more)), starts, ends)


def _lines(columns: list[TextBatch]) -> memoryview:
    shifts = np.cumsum([0, *(len(column.data) for column in columns)])[:-1, None]
    data = np.concatenate([*(column.data for column in columns), np.zeros(STRIDE, np.uint8)])
    starts = np.stack([column.starts for column in columns]) + shifts
    ends = np.stack([column.ends for column in columns]) + shifts
    out = np.empty(int((ends - starts).sum()) + starts.size + starts.shape[1] + STRIDE, np.uint8)
    return out[: _join(data, starts, ends, out)].data


@compiled
def _quoted(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, is_raw: bool, leaves_signs: bool
) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
    """The cells; and, if they are raw, the rows of those that it cannot escape itself."""
    size = STRIDE
    for row in range(len(starts)):
        size += 2 * (ends[row] - starts[row]) + 3  # every byte a quote, and an apostrophe
    out = np.empty(size, np.uint8)
    new_starts, new_ends = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    odd = np.empty(len(starts), np.int64)
    at = count = 0
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        has_quote, has_separator, may_be_unsafe = _survey(data[start:end])
        first = data[start] if start < end else _APOSTROPHE
        is_formula = is_raw and _FORMULA_BYTES[first]
        is_odd = first <= _SPACE or first >= 0x80 or (is_formula and leaves_signs and first != _AT)
        if is_raw and (is_odd or (may_be_unsafe and _has_unsafe(data, start, end))):
            odd[count] = row
            count += 1
        new_starts[row] = at
        out[at] = _QUOTE
        at += has_quote | has_separator
        out[at] = _APOSTROPHE
        at += is_formula
        if has_quote:
            for read in range(start, end):
                out[at], out[at + 1] = data[read], _QUOTE
                at += 1 + (data[read] == _QUOTE)
        else:
            at = copy_bytes(data, start, end, out, at)
        out[at] = _QUOTE
        new_ends[row] = at = at + (has_quote | has_separator)
    return (out[:at], new_starts, new_ends), odd[:count]


@kernel
def _survey(text: np.ndarray) -> tuple[bool, bool, bool]:
    """With no branch, so that it runs on vectors."""
    quote = separator = unsafe = np.uint8(0)
    for index in range(len(text)):
        byte = text[index]
        quote = np.uint8(quote | (byte == _QUOTE))
        separator = np.uint8(separator | (byte == _COMMA) | (byte == _NEWLINE))
        unsafe = np.uint8(unsafe | (byte < _SPACE) | (byte >= 0x7F))
    return quote != 0, separator != 0, unsafe != 0


@kernel
def _has_unsafe(data: np.ndarray, start: int, end: int) -> bool:
    found = False
    for read in range(start, end):
        byte = data[read]
        if (byte < _SPACE and byte != _NEWLINE) or byte == 0x7F or byte | 0x20 == 0xE2:
            found |= unsafe_at(data, read)[1] > 0
    return found


@compiled
def _fractions(values: np.ndarray, nulls: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    out = np.empty(FRACTION_BYTES * len(values), np.uint8)
    starts, ends = np.empty(len(values), np.int64), np.empty(len(values), np.int64)
    for row in range(len(values)):
        starts[row] = start = FRACTION_BYTES * row
        ends[row] = start if nulls[row] else write_fraction(values[row], out, start)
    return out, starts, ends


@kernel
def _join(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, out: np.ndarray) -> int:
    at = 0
    for row in range(starts.shape[1]):
        for column in range(len(starts)):
            at = copy_bytes(data, starts[column, row], ends[column, row], out, at)
            out[at] = _COMMA
            at += 1
        out[at - 1], out[at] = _RETURN, _NEWLINE
        at += 1
    return at
