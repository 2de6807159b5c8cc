"""Splits CSV and TSV. pyarrow takes the blocks that are well formed, and `csv` the rest, row by row."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..batch import from_strings, take
from ..payloads import MAX_PAYLOAD_BYTES
from .source import decode_lines, with_newlines

Record = tuple[int, list[str] | str]  # its first line, and its cells or else why it cannot be split

_QUOTE, _NEWLINE, _RETURN = b'"\n\r'
_WORTH_ARROW = 1 << 14  # bytes. A line from a pipe is split sooner than pyarrow is set up.
csv.field_size_limit(MAX_PAYLOAD_BYTES)


class Dialect(NamedTuple):
    delimiter: str
    is_spaced: bool = False  # a space follows each delimiter


class Grid(NamedTuple):
    """Rows of one width."""

    lines: Sequence[int]  # on which each starts
    columns: list[pa.StringArray]

    @classmethod
    def of(cls, lines: Sequence[int], rows: list[list[str]], width: int) -> "Grid":
        return cls(lines, [from_strings([row[at] for row in rows]) for at in range(width)])

    def take(self, rows: Sequence[int]) -> "Grid":
        if not rows:
            return Grid([], [column[:0] for column in self.columns])
        return Grid([self.lines[row] for row in rows], [take(column, rows) for column in self.columns])

    def records(self) -> list[tuple[int, list[str]]]:
        rows = zip(*(column.to_pylist() for column in self.columns), strict=True)
        return list(zip(self.lines, map(list, rows), strict=True))


def is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip()


def split_table(blocks: Iterable[bytes], dialect: Dialect, width: int) -> Iterator[Grid | list[Record]]:
    """The rows that each block of whole lines completes."""
    unfinished, line = b"", 1
    for block in chain(blocks, [b""]):
        is_last = not block or len(unfinished) > MAX_PAYLOAD_BYTES
        block = unfinished + block
        if len(block) >= _WORTH_ARROW and (found := _leading_grid(block, line, dialect, width)):
            grid, block, line = found
            yield grid
        lines = decode_lines(block, line)
        records, used = split_records(lines, line, dialect, width, is_last)
        unfinished, line = "\n".join([*lines[used:], ""]).encode(), line + used
        if records:
            yield records


def split_records(
    lines: list[str], first_line: int, dialect: Dialect, width: int, is_last: bool
) -> tuple[list[Record], int]:
    """The records, and how many lines they take up. Unless `is_last`, an open quote is left for later.

    Spreadsheets quote the cells of a TSV, and scripts write tweets into one raw, stray quotes and all. So
    there, a line is taken raw if it is badly quoted, or if its quote runs on into what is a row of its own.
    """
    is_tabbed, ended = dialect.delimiter == "\t", [line + "\n" for line in lines]
    records: list[Record] = []
    used = 0

    def takes_in_a_row(end: int) -> bool:
        are_rows = (line.count("\t") >= width - 1 for line in lines[used + 1 : end])
        return is_tabbed and lines[used].count("\t") >= width - 1 and any(are_rows)

    while (start := used) < len(lines):
        rest = map(ended.__getitem__, range(start, len(lines)))
        reader = csv.reader(
            rest, delimiter=dialect.delimiter, skipinitialspace=dialect.is_spaced, strict=True
        )
        try:
            for cells in reader:
                if (end := start + reader.line_num) > used + 1 and takes_in_a_row(end):
                    raise csv.Error("a stray quote")
                records.append((first_line + used, cells))
                used = end
        except csv.Error as error:
            end = start + reader.line_num
            if "end of data" in str(error) and not (is_last or takes_in_a_row(end)):
                break
            reach = f", which runs to line {first_line + end - 1}" if end > used + 1 else ""
            fault = f"a quote is unclosed or out of place in this row{reach}"
            records.append((first_line + used, lines[used].split("\t") if is_tabbed else fault))
            used = used + 1 if is_tabbed else end
    return records, used


def _leading_grid(block: bytes, line: int, dialect: Dialect, width: int) -> tuple[Grid, bytes, int] | None:
    """The whole rows of a block, then what is left and its line. None unless all are regular.

    pyarrow forgives a stray quote, and would join rows or drop characters without a word. So it is given only
    blocks in which every quote opens or closes a cell, or is doubled.
    """
    data = np.frombuffer(block, np.uint8)
    marks = np.flatnonzero((data <= _RETURN) | (data == _QUOTE))
    is_quote, is_break, is_return = (data[marks] == mark for mark in (_QUOTE, _NEWLINE, _RETURN))
    is_open = np.logical_xor.accumulate(is_quote)
    neighbours = data[marks[is_quote] + np.where(is_open[is_quote], -1, 1)].tobytes()
    if dialect.is_spaced or neighbours.translate(None, b'"\r\n' + dialect.delimiter.encode()):
        return None
    if is_open[is_return].any() or (data.take(marks[is_return] + 1, mode="clip") != _NEWLINE).any():
        return _leading_grid(with_newlines(block), line, dialect, width)
    last_lines = np.flatnonzero(~is_open[is_break])  # of each row. What follows goes on in the next block.
    if not len(last_lines):
        return None
    count, end = int(last_lines[-1]) + 1, marks[is_break][last_lines[-1]] + 1
    if dialect.delimiter == "\t" and count > len(last_lines):  # perhaps a stray quote
        return None
    table = _read_csv(pa.py_buffer(block)[:end], dialect, width)
    if table is None or len(table) != len(last_lines):  # it has a blank line
        return None
    lines = (
        range(line, line + count) if count == len(table) else [line, *(line + 1 + last_lines[:-1]).tolist()]
    )
    return Grid(lines, table.columns), block[end:], line + count


def _read_csv(rows: pa.Buffer, dialect: Dialect, width: int) -> pa.RecordBatch | None:
    """None if there is no row, or one of another width, or bytes that are not UTF-8."""
    from pyarrow import csv as arrow_csv  # which a small file does without

    names = list(map(str, range(width)))
    try:
        # In one block, line breaks in cells are read rightly without the cost of `newlines_in_values`.
        table = arrow_csv.read_csv(
            rows,
            arrow_csv.ReadOptions(use_threads=False, block_size=len(rows) + 1, column_names=names),
            arrow_csv.ParseOptions(delimiter=dialect.delimiter),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return next(iter(table.combine_chunks().to_batches()), None)
