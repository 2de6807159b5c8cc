"""A short cut for the commonest stretch of a table, in which every row is well quoted and of one width.

One compiled pass copies the cells into a buffer, and no Python object is made for them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from ...lexicons.native.compiled import at, compiled, kernel
from ..text.batch import STRIDE, TextBatch
from ..tweet import MAX_TEXT_LENGTH
from .cells import Texts, unpacked

_QUOTE, _SPACE, _TAB, _RETURN, _NEWLINE = b'" \t\r\n'
_IRREGULAR = -1


class Grid(NamedTuple):
    """Rows of one width."""

    lines: Sequence[int]  # on which each starts
    columns: Sequence[Texts]

    @classmethod
    def of(cls, rows: list[tuple[int, list[str]]], width: int) -> Self:
        return cls([line for line, _ in rows], [[cells[at] for _, cells in rows] for at in range(width)])

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        return zip(self.lines, map(list, zip(*map(unpacked, self.columns), strict=True)), strict=True)

    def strings(self, column: int) -> list[str]:
        return unpacked(self.columns[column])


def leading_grid(block: bytes, line: int, delimiter: str, width: int) -> tuple[Grid, int, int]:
    """The regular rows with which a block of whole lines starts; then the offset and line of what is left.

    >>> grid, offset, line = leading_grid(b'1,"a, b"\\n2,c\\n3\\n', 1, ",", 2)
    >>> list(grid.rows()), offset, line
    ([(1, ['1', 'a, b']), (2, ['2', 'c'])], 13, 3)
    """
    cells, bounds, lines, end = _split_rows(np.frombuffer(block, np.uint8), line, ord(delimiter), width)
    cells.flags.writeable = False
    columns = [
        TextBatch(cells, bounds[at:-1:width].copy(), bounds[at + 1 :: width].copy()) for at in range(width)
    ]
    next_line = int(lines[-1])
    is_a_line_each = next_line - line == len(lines) - 1
    return Grid(range(line, next_line) if is_a_line_each else lines[:-1].tolist(), columns), end, next_line


@compiled
def _split_rows(
    data: np.ndarray, line: int, delimiter: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The cells, their bounds, the line of each row and of what follows them, and where the rows end."""
    out, bounds = np.empty(len(data) + STRIDE, np.uint8), np.empty(len(data) + width + 1, np.int64)
    lines = np.empty(len(data) // max(width, 2) + 1, np.int64)
    count = read = bounds[0] = 0
    lines[0] = line
    while read < len(data):
        row_end, breaks = _split_row(
            data, read, delimiter, out, bounds[count * width : (count + 1) * width + 1]
        )
        if row_end == _IRREGULAR:
            break
        lines[count + 1] = lines[count] + breaks
        count, read = count + 1, row_end
    return out[: bounds[count * width] + STRIDE], bounds[: count * width + 1], lines[: count + 1], read


@kernel
def _split_row(
    data: np.ndarray, read: int, delimiter: int, out: np.ndarray, bounds: np.ndarray
) -> tuple[int, int]:
    """Fills in all the bounds but the first. Returns where the row ends, and its line breaks."""
    if _ends_line(data[read]):
        return _IRREGULAR, 0
    breaks = 1
    for cell in range(1, len(bounds)):
        while data[read] == _SPACE and delimiter != _TAB:
            read += 1
        if data[read] == _QUOTE:
            read, bounds[cell], inner_breaks = _copy_quoted(data, read + 1, delimiter, out, bounds[cell - 1])
            breaks += inner_breaks
        else:
            read, bounds[cell] = _copy_bare(data, read, delimiter, out, bounds[cell - 1])
        if read == _IRREGULAR or bounds[cell] - bounds[cell - 1] > MAX_TEXT_LENGTH:
            return _IRREGULAR, 0
        if not (_ends_line(data[read]) if cell == len(bounds) - 1 else data[read] == delimiter):
            return _IRREGULAR, 0
        read = _past(data, read)
    return read, breaks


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
