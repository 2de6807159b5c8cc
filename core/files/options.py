"""What a user can say about a file, where its content leaves a doubt."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from ..payloads.fields import Fields


@dataclass(frozen=True)
class FileOptions(Fields):
    format: str | None = None  # json, csv, tsv or text
    encoding: str | None = None
    sheet: str | None = None  # of a workbook
    label_column: str | None = None
    labels: str | None = None  # as in "0=negative,2=neutral,4=positive,9=skip"
    strict: bool = False  # stop at a row that is no tweet, instead of reporting it
    needs_time: bool = False  # refuse times that cannot be read, as if their column had been named
    report: Callable[[str], object] = logging.getLogger("skipstream").warning
