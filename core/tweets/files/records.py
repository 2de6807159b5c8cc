"""Splits the lines of a table into records: a line number and its cells."""

import csv
import re
from collections.abc import Iterable, Iterator

from ..tweet import MAX_TEXT_LENGTH

Record = tuple[int, list[str] | str]  # a string says why the record cannot be split

_TAB_CELL = re.compile(r'(?:"((?:[^"]|"")*+)"|([^\t]*))\t')
_OPEN_QUOTE = re.compile(r'(?:^|\t)"(?:[^"]|"")*+\Z')


def split_records(blocks: Iterable[list[str]], delimiter: str, width: int = 0) -> Iterator[list[Record]]:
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
            records.append((done + 1, f"a quote is unclosed or out of place in this row{reach} ({error})"))
            done = reader.line_num
    yield records


def _split_tabs(blocks: Iterable[list[str]], width: int) -> Iterator[list[Record]]:
    """Spreadsheets quote the cells of a TSV, and scripts write tweets into one raw, stray quotes and all.

    So an open quote takes in the next line only where that cannot be a row of its own.
    """
    number, held = 0, ""
    start = 0
    for block in blocks:
        records: list[Record] = []
        for line in block:
            number += 1
            if held:
                both_whole = min(held.count("\t"), line.count("\t")) >= width - 1
                if both_whole or len(held) > 2 * MAX_TEXT_LENGTH:
                    records += _raw_lines(start, held)
                else:
                    line = f"{held}\n{line}"
                    if _OPEN_QUOTE.search(line):
                        held = line
                    else:
                        records.append((start, _tab_cells(line)))
                        held = ""
                    continue
                held = ""
            if '"' not in line:
                records.append((number, line.split("\t")))
            elif _OPEN_QUOTE.search(line):
                start, held = number, line
            else:
                records.append((number, _tab_cells(line)))
        yield records
    if held:
        yield _raw_lines(start, held)


def _raw_lines(start: int, held: str) -> list[Record]:
    return [(number, _tab_cells(line)) for number, line in enumerate(held.split("\n"), start)]


def _tab_cells(line: str) -> list[str]:
    return [bare or quoted.replace('""', '"') for quoted, bare in _TAB_CELL.findall(line + "\t")]
