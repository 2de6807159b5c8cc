"""What a user can say about a file, where its content leaves a doubt."""

import logging
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class FileOptions:
    format: str | None = None  # json, csv, tsv or text
    encoding: str | None = None
    # A column is a name, in any letter case, or a position from 1.
    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    labels: str | None = None  # as in "0=negative,2=neutral,4=positive"
    strict: bool = False  # stop at a row that is no tweet, instead of reporting it
    report: Callable[[str], object] = logging.getLogger("skipstream").warning
