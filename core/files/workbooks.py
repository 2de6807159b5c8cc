"""A spreadsheet's sheet of tweets, as CSV."""

import csv
import io
from collections.abc import Iterator
from datetime import date, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import import_extra
from ..payloads.fields import plain_name, usual_names
from .options import FileOptions
from .rows import FileFault

_BATCH_ROWS = 2048
_TITLE_ROWS = 20


def sheet_as_csv(path: Path, options: FileOptions) -> Iterator[bytes]:
    calamine = import_extra("python_calamine", "excel")
    try:
        with path.open("rb") as file:
            workbook = calamine.CalamineWorkbook.from_filelike(file)
        sheet = _choose_sheet(workbook, options)
        rows = sheet.iter_rows() if sheet.height else iter(())
        while batch := list(islice(rows, _BATCH_ROWS)):
            table = io.StringIO()
            csv.writer(table, quoting=csv.QUOTE_ALL).writerows(map(_spell, row) for row in batch)
            yield table.getvalue().encode()
    except calamine.CalamineError as error:
        raise FileFault(f"it cannot be read as an Excel workbook: {str(error)[:200]}") from None


def _choose_sheet(workbook: Any, options: FileOptions) -> Any:
    """The one that was named, or the only one with cells, or the only one with a column of texts."""
    names, get_sheet = workbook.sheet_names, partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if options.sheet in names:
        return get_sheet(options.sheet)
    listed = ", ".join(map(repr, names[:12]))
    if options.sheet:
        raise FileFault(f"--sheet {options.sheet} is not among its sheets: {listed}")
    sheets = [sheet for sheet in map(get_sheet, names) if sheet.height]
    if not sheets:
        raise FileFault("it is empty")
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if _has_texts(sheet, options)]
        if len(sheets) != 1:
            raise FileFault(f"it has several sheets ({listed}): choose with --sheet")
    return sheets[0]


def _has_texts(sheet: Any, options: FileOptions) -> bool:
    """A summary may say "Tweets" beside a number, but a header holds only names."""
    headers = (
        row for row in sheet.to_python(nrows=_TITLE_ROWS) if all(isinstance(cell, str) for cell in row)
    )
    cells = [cell for row in headers for cell in row]
    if options.text_column:
        return plain_name(options.text_column) in map(plain_name, cells)
    return bool(usual_names(cells, "text"))


def _spell(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"  # a spreadsheet keeps 15 digits
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)
