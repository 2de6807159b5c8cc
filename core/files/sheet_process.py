"""A program that reads a workbook's cells as text, within a limit on its memory.

calamine holds whole sheets, with every empty cell and every copy of a shared text, and aborts if it cannot.
So it has a process of its own. This writes the first rows of each sheet, is told which to read, and writes
that sheet's rows in batches. Each answer is pickled, and a string is a fault.
"""

import pickle
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

_BATCH_BYTES = 1 << 20


def main(path: str, limit: str, sample_rows: str, *only: str) -> None:
    with suppress(ValueError):  # a lower limit is in force, or the system has none
        resource.setrlimit(resource.RLIMIT_DATA, (int(limit), int(limit)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        with Path(path).open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        names = [name for name in workbook.sheet_names if name in only] or workbook.sheet_names
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        _send(str(error))
        return
    _send({name: list(islice(_rows(sheet), int(sample_rows))) for name, sheet in sheets.items()})
    batch, size = [], 0
    for row in _rows(sheets[pickle.load(sys.stdin.buffer)]):
        batch.append(row)
        if (size := size + len(row[1]) + sum(map(len, row[1]))) >= _BATCH_BYTES:
            _send(batch)
            batch, size = [], 0
    _send(batch)
    _send(None)


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    for number, row in enumerate(sheet.iter_rows() if sheet.height else (), 1):
        yield number, [cell if type(cell) is str else _spell(cell) for cell in row]


def _spell(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"  # a spreadsheet keeps 15 digits
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _send(answer: object) -> None:
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
