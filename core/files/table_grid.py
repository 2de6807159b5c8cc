"""A short cut for the commonest stretch of a table, in which every row is well quoted and of one width.

One compiled pass copies the cells into a MessagePack array, the quickest way from a buffer to strings.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import msgspec
import numpy as np

from ...lexicons.native.compiled import at, compiled, kernel

_QUOTE, _SPACE, _TAB, _RETURN, _NEWLINE = b'" \t\r\n'
_ARRAY, _ARRAY_HEADER_BYTES = b"\xdd", 5
_STRING, _STRING_HEADER_BYTES, _LONGEST_STRING = 0xDA, 3, 0xFFFF
_IRREGULAR = -1


class Grid(NamedTuple):
    """Rows of one width."""

    lines: list[int]  # on which each starts
    cells: list[str]  # row after row
    width: int

    @classmethod
    def of(cls, rows: list[tuple[int, list[str]]], width: int) -> Self:
        return cls([line for line, _ in rows], [cell for _, cells in rows for cell in cells], width)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        starts = range(0, len(self.cells), self.width)
        return zip(self.lines, (self.cells[start : start + self.width] for start in starts), strict=True)

    def column(self, index: int) -> list[str]:
        return self.cells[index :: self.width]


def leading_grid(block: bytes, line: int, delimiter: str, width: int) -> tuple[Grid, int, int]:
    """The regular rows with which a block of whole lines starts; then the offset and line of what is left.

    >>> leading_grid(b'1,"a, b"\\n2,c\\n3\\n', 1, ",", 2)
    (Grid(lines=[1, 2], cells=['1', 'a, b', '2', 'c'], width=2), 13, 3)
    """
    packed, lines, end = _pack_rows(np.frombuffer(block, np.uint8), line, ord(delimiter), width)
    *starts, next_line = lines.tolist()
    packed.data[:_ARRAY_HEADER_BYTES] = _ARRAY + (len(starts) * width).to_bytes(4)
    try:
        return Grid(starts, msgspec.msgpack.decode(packed.data), width), end, next_line
    except (UnicodeDecodeError, msgspec.DecodeError):  # it is not UTF-8, as the full reader will say
        return Grid([], [], width), 0, line


@compiled
def _pack_rows(data: np.ndarray, line: int, delimiter: int, width: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The array but for its header; the line of each row and of what follows them; and where they end."""
    out = np.empty(_ARRAY_HEADER_BYTES + _STRING_HEADER_BYTES * (len(data) + 1), np.uint8)
    lines = np.empty(len(data) // max(width, 2) + 1, np.int64)
    count, read, written = 0, 0, _ARRAY_HEADER_BYTES
    lines[0] = line
    while read < len(data):
        row_end, packed_end, breaks = _pack_row(data, read, delimiter, width, out, written)
        if row_end == _IRREGULAR:
            break
        lines[count + 1] = lines[count] + breaks
        count, read, written = count + 1, row_end, packed_end
    return out[:written], lines[: count + 1], read


@kernel
def _pack_row(
    data: np.ndarray, read: int, delimiter: int, width: int, out: np.ndarray, written: int
) -> tuple[int, int, int]:
    """Where the row ends in `data` and in `out`, and its line breaks."""
    if _ends_line(data[read]):
        return _IRREGULAR, 0, 0
    breaks = 1
    for cells_left in range(width - 1, -1, -1):
        while data[read] == _SPACE and delimiter != _TAB:
            read += 1
        start = written + _STRING_HEADER_BYTES
        if data[read] == _QUOTE:
            read, end, inner_breaks = _copy_quoted(data, read + 1, delimiter, out, start)
            breaks += inner_breaks
        else:
            read, end = _copy_bare(data, read, delimiter, out, start)
        if read == _IRREGULAR or end - start > _LONGEST_STRING:
            return _IRREGULAR, 0, 0
        if data[read] != delimiter if cells_left else not _ends_line(data[read]):
            return _IRREGULAR, 0, 0
        out[written], out[written + 1], out[written + 2] = _STRING, (end - start) >> 8, (end - start) & 0xFF
        read, written = _past(data, read), end
    return read, written, breaks


@kernel
def _copy_bare(data: np.ndarray, read: int, delimiter: int, out: np.ndarray, written: int) -> tuple[int, int]:
    while data[at(read)] != delimiter and not _ends_line(data[at(read)]):
        out[at(written)] = data[at(read)]
        read, written = read + 1, written + 1
    return read, written


@kernel
def _copy_quoted(
    data: np.ndarray, read: int, delimiter: int, out: np.ndarray, written: int
) -> tuple[int, int, int]:
    breaks = 0
    while read < len(data):
        byte = data[at(read)]
        if byte == _QUOTE:
            read += 1
            if data[read] != _QUOTE:
                return read, written, breaks
        elif byte <= _RETURN:
            if delimiter == _TAB:  # its quote may be a stray one
                break
            if _ends_line(byte):
                byte, read, breaks = _NEWLINE, _past(data, read) - 1, breaks + 1
        out[at(written)] = byte
        read, written = read + 1, written + 1
    return _IRREGULAR, written, breaks


@kernel
def _ends_line(byte: int) -> bool:
    return byte <= _RETURN and byte in (_NEWLINE, _RETURN)  # the first test alone settles most bytes


@kernel
def _past(data: np.ndarray, read: int) -> int:
    """What follows a delimiter or a line's ending."""
    return read + 1 + (data[read] == _RETURN and read + 1 < len(data) and data[read + 1] == _NEWLINE)
