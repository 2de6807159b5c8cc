"""Parquet files and spreadsheets, turned into the JSON and CSV that the other readers take."""

import csv
import io
from collections.abc import Iterator
from datetime import date, time
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from ..errors import import_extra
from ..payloads.fields import plain_name, usual_names
from .json_values import Values
from .options import FileOptions
from .rows import FileFault

_BATCH_ROWS = 2048
_TITLE_ROWS = 20
_encode = msgspec.json.Encoder(enc_hook=str).encode


def parquet_values(path: Path) -> Iterator[Values]:
    arrow, parquet = import_extra("pyarrow", "tables"), import_extra("pyarrow.parquet", "tables")
    count = 0
    try:
        for batch in parquet.ParquetFile(path).iter_batches(_BATCH_ROWS):
            # Python's times end at microseconds.
            schema = arrow.schema(field.with_type(_readable(field.type, arrow)) for field in batch.schema)
            records = batch.cast(schema, safe=False).to_pylist()
            yield range(count + 1, count + len(records) + 1), list(map(_encode, records))
            count += len(records)
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise FileFault(f"it cannot be read as Parquet: {str(error)[:200]}") from None


def _readable(kind: Any, arrow: Any) -> Any:
    return arrow.timestamp("us", kind.tz) if arrow.types.is_timestamp(kind) else kind


def sheet_as_csv(path: Path, options: FileOptions) -> Iterator[bytes]:
    calamine = import_extra("python_calamine", "tables")
    try:
        with path.open("rb") as file:
            workbook = calamine.CalamineWorkbook.from_filelike(file)
        rows = _choose_sheet(workbook, options).iter_rows()
        while batch := list(islice(rows, _BATCH_ROWS)):
            table = io.StringIO()
            csv.writer(table, quoting=csv.QUOTE_ALL).writerows(map(_spell, row) for row in batch)
            yield table.getvalue().encode()
    except calamine.CalamineError as error:
        raise FileFault(f"it cannot be read as an Excel workbook: {str(error)[:200]}") from None


def _choose_sheet(workbook: Any, options: FileOptions) -> Any:
    """The one that was named, or the only one with cells, or the only one with a column of texts."""
    names = workbook.sheet_names
    if options.sheet in names:
        return workbook.get_sheet_by_name(options.sheet)
    listed = ", ".join(map(repr, names[:12]))
    if options.sheet:
        raise FileFault(f"--sheet {options.sheet} is not among its sheets: {listed}")
    sheets = [sheet for sheet in map(workbook.get_sheet_by_name, names) if sheet.height]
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
