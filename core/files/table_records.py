"""Splits the lines of a table into records: a line number and its cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ..payloads import MAX_PAYLOAD_BYTES
from ..tweet import MAX_TEXT_LENGTH
from .source import decode_block, decode_lines
from .table_grid import Grid, leading_grid

Record = tuple[int, list[str] | str]  # a string says why the record cannot be split

_QUOTED = r'"([^"]*+(?:""[^"]*+)*+)'
_TAB_CELL = re.compile(rf'(?:{_QUOTED}"|([^\t]*))\t')
_ENDS_IN_OPEN_QUOTE = re.compile(rf'(?>{_QUOTED}"\t|[^\t]*+\t)*?{_QUOTED}')
_WORTH_COMPILING = 1 << 16  # bytes. A small file is read sooner than the short cut is loaded


def split_table(blocks: Iterable[bytes], delimiter: str, width: int) -> Iterator[Grid | list[Record]]:
    """The rows that each block of whole lines completes."""
    unfinished, line = b"", 1
    for block in chain(blocks, [b""]):
        is_last = not block or len(unfinished) > MAX_PAYLOAD_BYTES
        block = unfinished + block
        if len(block) >= _WORTH_COMPILING:
            decode_block(block, line)  # refuses what is not UTF-8
            grid, end, line = leading_grid(block, line, delimiter, width)
            block = block[end:]
            if grid.lines:
                yield grid
        lines = decode_lines(block, line)
        records, used = split_records(lines, line, delimiter, width, is_last)
        unfinished, line = "\n".join([*lines[used:], ""]).encode(), line + used
        if records:
            yield records


def split_records(
    lines: list[str], first_line: int, delimiter: str, width: int, is_last: bool
) -> tuple[list[Record], int]:
    """The records, and how many lines they take up. Unless `is_last`, an open quote is left for later."""
    if delimiter == "\t":
        return _split_tabs(lines, first_line, width, is_last)
    return _split_csv(lines, first_line, delimiter, is_last)


def _split_csv(lines: list[str], first_line: int, delimiter: str, is_last: bool) -> tuple[list[Record], int]:
    reader = csv.reader(
        [line + "\n" for line in lines], delimiter=delimiter, strict=True, skipinitialspace=True
    )
    records: list[Record] = []
    used = 0
    while used < len(lines):
        try:
            records.append((first_line + used, next(reader)))
        except csv.Error as error:
            if "end of data" in str(error) and not is_last:
                break
            last_line = first_line + reader.line_num - 1
            reach = f", which runs to line {last_line}" if last_line > first_line + used else ""
            fault = "a cell is too long" if "limit" in str(error) else "a quote is unclosed or out of place"
            records.append((first_line + used, f"{fault} in this row{reach}"))
        used = reader.line_num
    return records, used


def _split_tabs(lines: list[str], first_line: int, width: int, is_last: bool) -> tuple[list[Record], int]:
    """Spreadsheets quote the cells of a TSV, and scripts write tweets into one raw, stray quotes and all.

    So an open quote takes in the next line only where the two cannot both be rows of their own.
    """
    records: list[Record] = []
    held: list[str] = []
    held_tabs = held_size = 0
    for number, line in enumerate(lines, first_line):
        if held and (min(held_tabs, line.count("\t")) >= width - 1 or held_size > 2 * MAX_TEXT_LENGTH):
            records += enumerate(map(_tab_cells, held), number - len(held))
            held, held_tabs, held_size = [], 0, 0
        if not held and '"' not in line:
            records.append((number, line.split("\t")))
        elif _ENDS_IN_OPEN_QUOTE.fullmatch('"' + line if held else line):
            held.append(line)
            held_tabs, held_size = held_tabs + line.count("\t"), held_size + len(line) + 1
        else:
            records.append((number - len(held), _tab_cells("\n".join([*held, line]))))
            held, held_tabs, held_size = [], 0, 0
    if not is_last:
        return records, len(lines) - len(held)
    records += enumerate(map(_tab_cells, held), first_line + len(lines) - len(held))
    return records, len(lines)


def _tab_cells(line: str) -> list[str]:
    return [bare or quoted.replace('""', '"') for quoted, bare in _TAB_CELL.findall(line + "\t")]
