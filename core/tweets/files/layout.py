"""Works out from a file's first lines whether it is a table, and how that is laid out."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

from .columns import Columns, columns_by_content, columns_by_name, is_id, named_roles
from .label_names import is_label
from .options import FileOptions
from .records import split_records
from .rows import FileFault

_DELIMITERS = "\t,;|"
_SAMPLE_LINES = 200
_HEADER_WITHIN = 20


class Layout(NamedTuple):
    delimiter: str
    width: int
    columns: Columns
    header: list[str] | None = None
    header_line: int = 0

    @property
    def is_semeval(self) -> bool:
        return self.header is None and self.columns[:3] == (2, 1, 0)


class _Sample(NamedTuple):
    delimiter: str
    rows: list[tuple[int, list[str]]]
    width: int  # of most rows
    agreement: float  # the share of rows that have it


def find_layout(lines: list[str], kind: str | None, options: FileOptions, labelled: bool) -> Layout | None:
    """`kind` is csv, tsv, or None for a file that may also be plain text, which has no layout."""
    delimiters = ",;|\t" if kind == "csv" else _DELIMITERS
    samples = [_sample(lines[:_SAMPLE_LINES], delimiter) for delimiter in delimiters]
    is_table = bool(kind or labelled or options.text_column)
    headers = [(found, sample) for sample in samples if (found := _find_header(sample, options, is_table))]
    if headers:
        (_, line, names), sample = max(headers, key=lambda header: (header[0][0], len(header[0][2])))
        return Layout(sample.delimiter, len(names), columns_by_name(names, options, labelled), names, line)
    sample = max(
        samples, key=lambda sample: (_has_marked_column(sample), (sample.width > 1) * sample.agreement)
    )
    if sample.width == 1 or not (_has_marked_column(sample) or (is_table and sample.agreement > 0.9)):
        if not is_table:
            return None
        sample = samples[0]._replace(width=1)
    rows = [cells for _, cells in sample.rows if len(cells) == sample.width] or [[""] * sample.width]
    for column in zip(*rows, strict=True):
        marks = [is_id(cell) or is_label(cell) for cell in column]
        if len(marks) > 1 and all(marks[1:]) and column[0].strip() and not marks[0] and sample.width > 1:
            line = next(line for line, cells in sample.rows if cells is rows[0])
            return Layout(
                sample.delimiter, sample.width, columns_by_name(rows[0], options, labelled), rows[0], line
            )
    if labelled and sample.width == 1:
        raise FileFault("it has one column, and so no labels: each row needs a text and a label")
    return Layout(sample.delimiter, sample.width, columns_by_content(rows, options, labelled))


def _sample(lines: list[str], delimiter: str) -> _Sample:
    width = max(
        Counter(line.count(delimiter) + 1 for line in lines if delimiter in line).most_common(1), default=(1,)
    )[0]
    records = chain.from_iterable(split_records([lines], delimiter, width))
    rows = [(line, cells) for line, cells in records if isinstance(cells, list) and "".join(cells).strip()]
    widths = Counter(len(cells) for _, cells in rows)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    return _Sample(delimiter, rows, width, widths[width] / max(len(rows), 1))


def _find_header(sample: _Sample, options: FileOptions, is_table: bool) -> tuple[int, int, list[str]] | None:
    """The first row that names the most roles: how many, its line and its cells. Above it is a title."""
    best = None
    for position, (line, cells) in enumerate(sample.rows[:_HEADER_WITHIN]):
        if any(map(is_label, cells)) and (best or len(cells) == sample.width):
            break
        roles = named_roles(cells, options)
        fits = len(cells) >= sample.width and (is_table or (len(cells) > 1 and sample.agreement > 0.9))
        # One usual name is weak evidence, for a tweet can be that one word.
        on_top = all(len(above) < len(cells) for _, above in sample.rows[:position])
        alone = position == 0 and len(cells) == 1 and is_table and "text" in roles
        is_header = len(roles) > 1 or alone or (roles and fits and on_top and not any(map(is_id, cells)))
        if is_header and (best is None or len(roles) > best[0]):
            best = (len(roles), line, [cell.strip() for cell in cells])
    return best


def _has_marked_column(sample: _Sample) -> bool:
    """Whether a column holds ids or labels, as no line of plain text would by chance."""
    rows = [cells for _, cells in sample.rows if len(cells) == sample.width]
    if sample.width == 1 or sample.agreement < 0.6:
        return False
    body = rows[1:] or rows
    sure = sample.delimiter == "\t" or len(rows) > 2
    return any(
        sum(map(is_label, column)) > 0.8 * len(body) or (sure and all(map(is_id, column)))
        for column in zip(*body, strict=True)
    )
