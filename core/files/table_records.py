"""Splits the lines of a table into records: a line number and its cells."""

import csv
import re
from collections.abc import Iterable, Iterator

from ..tweet import MAX_TEXT_LENGTH

Record = tuple[int, list[str] | str]  # a string says why the record cannot be split

_QUOTED = r'"([^"]*+(?:""[^"]*+)*+)'
_TAB_CELL = re.compile(rf'(?:{_QUOTED}"|([^\t]*))\t')
_ENDS_IN_OPEN_QUOTE = re.compile(rf'(?>{_QUOTED}"\t|[^\t]*+\t)*?{_QUOTED}')


def split_records(blocks: Iterable[list[str]], delimiter: str, width: int) -> Iterator[list[Record]]:
    return _split_tabs(blocks, width) if delimiter == "\t" else _split_csv(blocks, delimiter)


def _split_csv(blocks: Iterable[list[str]], delimiter: str) -> Iterator[list[Record]]:
    supplied = 0

    def lines() -> Iterator[str]:
        nonlocal supplied
        for block in blocks:
            supplied += len(block)
            yield from [line + "\n" for line in block]

    reader = csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=True)
    records: list[Record] = []
    done = flush_at = 0
    while True:
        try:
            for cells in reader:
                records.append((done + 1, cells))
                flush_at, done = flush_at or supplied, reader.line_num
                if done >= flush_at:  # before the reader waits for more input
                    yield records
                    records, flush_at = [], 0
            break
        except csv.Error as error:
            reach = f", which runs to line {reader.line_num}" if reader.line_num > done + 1 else ""
            fault = "a cell is too long" if "limit" in str(error) else "a quote is unclosed or out of place"
            yield [*records, (done + 1, f"{fault} in this row{reach}")]
            records, flush_at, done = [], 0, reader.line_num
    yield records


def _split_tabs(blocks: Iterable[list[str]], width: int) -> Iterator[list[Record]]:
    """Spreadsheets quote the cells of a TSV, and scripts write tweets into one raw, stray quotes and all.

    So an open quote takes in the next line only where the two cannot both be rows of their own.
    """
    held: list[str] = []
    number = held_tabs = held_size = 0
    for block in blocks:
        records: list[Record] = []
        for line in block:
            number += 1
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
        yield records
    yield list(enumerate(map(_tab_cells, held), number + 1 - len(held)))


def _tab_cells(line: str) -> list[str]:
    return [bare or quoted.replace('""', '"') for quoted, bare in _TAB_CELL.findall(line + "\t")]
