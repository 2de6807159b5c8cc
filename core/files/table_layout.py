"""Works out from a file's first lines whether it is a table, and how that is laid out."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import dropwhile
from typing import NamedTuple

from .cells import is_blank
from .columns import Positions, is_id, mostly, named_roles, positions_by_content, positions_by_name
from .label_names import is_label
from .options import FileOptions
from .rows import FileFault
from .table_records import split_records

_SAMPLE_LINES = 200
_HEADER_WITHIN = 20
_MAX_COLUMNS = 1_000
_PROSE = re.compile(r" |\d{3}[ .!?]")


class Layout(NamedTuple):
    delimiter: str
    width: int
    positions: Positions
    header: list[str] | None
    skipped_lines: int  # the header, and any title

    @property
    def is_semeval(self) -> bool:
        return self.delimiter == "\t" and self.header is None and self.positions[:3] == (2, 1, 0)


class _Header(NamedTuple):
    roles: int  # how many it names
    names: list[str]
    line: int
    delimiter: str


class _Sample(NamedTuple):
    """The first rows, as one delimiter splits them."""

    delimiter: str
    rows: list[tuple[int, list[str]]]
    width: int  # of most rows
    lines: list[str]

    @property
    def full_rows(self) -> list[tuple[int, list[str]]]:
        return [(line, cells) for line, cells in self.rows if len(cells) == self.width]

    @property
    def agreement(self) -> float:
        return len(self.full_rows) / len(self.rows) if self.width > 1 else 0

    @property
    def is_telling(self) -> bool:
        """A line or two of plain text can have commas in the right places by chance."""
        is_long_enough = len(self.full_rows) > 2 and not self.reads_as_prose
        return self.agreement > 0.5 and (self.delimiter == "\t" or is_long_enough)

    @property
    def reads_as_prose(self) -> bool:
        """People put a space after a comma, unless it is inside a number. Programs do not."""
        tails = [line.partition(self.delimiter)[2] for line in self.lines if self.delimiter in line]
        return self.delimiter != "\t" and mostly(lambda tail: bool(_PROSE.match(tail)), tails)

    @property
    def has_ids_or_labels(self) -> bool:
        return self.has_column(is_label) or self.has_column(is_id)

    def has_column(self, test: Callable[[str], bool]) -> bool:
        rows = [cells for _, cells in self.full_rows]
        return self.width > 1 and any(mostly(test, column) for column in zip(*rows[1:] or rows, strict=True))


def find_layout(lines: list[str], kind: str | None, options: FileOptions, labelled: bool) -> Layout | None:
    """`kind` is csv or tsv; or txt or None for a file that may also be plain text, which has no layout."""
    samples = [
        _sample(lines[:_SAMPLE_LINES], delimiter) for delimiter in (",;|\t" if kind == "csv" else "\t,;|")
    ]
    is_table = kind in ("csv", "tsv") or labelled or bool(options.paths)
    if headers := [header for sample in samples if (header := _find_header(sample, options, is_table))]:
        _, names, line, delimiter = max(headers, key=lambda header: (header.roles, len(header.names)))
        return Layout(delimiter, len(names), positions_by_name(names, options, labelled), names, line)
    marked = [sample for sample in samples if sample.has_ids_or_labels and sample.agreement > 0.5]
    # In a file that calls itself text, numbers before commas are not enough.
    is_telling = any(
        sample.is_telling and (kind != "txt" or sample.delimiter == "\t" or sample.has_column(is_label))
        for sample in marked
    )
    if not (is_table or is_telling):
        return None
    sample = max(marked or samples, key=lambda sample: sample.agreement)
    if marked or sample.agreement > 0.9:
        return _without_usual_header(sample, options, labelled)
    if labelled:
        raise FileFault("it has one column, and so no labels: each row needs a text and a label")
    return Layout(samples[0].delimiter, 1, positions_by_content([[""]], options, labelled), None, 0)


def _sample(lines: list[str], delimiter: str) -> _Sample:
    def commonest(widths: Counter[int]) -> int:
        return max(widths, key=lambda width: (widths[width], width), default=1)

    guess = commonest(Counter(line.count(delimiter) + 1 for line in lines if delimiter in line))
    records, _ = split_records(lines, 1, delimiter, guess, is_last=True)
    split = (
        (line, cells) for line, cells in records if isinstance(cells, list) and len(cells) <= _MAX_COLUMNS
    )
    rows = [(line, cells) for line, cells in split if not is_blank(cells)]
    return _Sample(delimiter, rows, commonest(Counter(len(cells) for _, cells in rows)), lines)


def _find_header(sample: _Sample, options: FileOptions, is_table: bool) -> _Header | None:
    """The first row that names the most roles. Above it is a title."""
    best: _Header | None = None
    for position, (line, cells) in enumerate(sample.rows[:_HEADER_WITHIN]):
        roles = named_roles(cells, options)
        if (
            len(roles) < 2
            and len(cells) == sample.width > 1
            and any(map(is_label, cells))
            and (best or position)
        ):
            break  # the data has begun
        # One usual name is weak evidence, for a tweet can be that one word.
        on_top = all(_is_title(above) or len(above) < len(cells) for _, above in sample.rows[:position])
        is_likely = sample.is_telling or (len(sample.rows) > 1 and " " not in sample.lines[0])
        fits = len(cells) >= sample.width and (is_table or (is_likely and sample.agreement > 0.9))
        alone = position == 0 and len(cells) == 1 and is_table and "text" in roles
        is_named = len(roles) > 1 and (
            is_table or not sample.reads_as_prose or (position == 0 and "text" in roles)
        )
        is_header = is_named or alone or (roles and on_top and fits and not any(map(_is_data, cells[:2])))
        if is_header and (best is None or len(roles) > best.roles):
            best = _Header(len(roles), [cell.strip() for cell in cells], line, sample.delimiter)
    return best


def _without_usual_header(sample: _Sample, options: FileOptions, labelled: bool) -> Layout:
    body = (
        list(dropwhile(lambda row: sample.width > 2 and _is_title(row[1]), sample.full_rows))
        or sample.full_rows
    )
    (line, first), rows = body[0], [cells for _, cells in body]
    if sample.has_ids_or_labels and not any(map(_is_data, first)):  # a header, with names of its own
        return Layout(
            sample.delimiter, sample.width, positions_by_name(first, options, labelled), first, line
        )
    titles = [
        number for number, cells in sample.rows if number < line and len(cells) > 2 and _is_title(cells)
    ]
    return Layout(
        sample.delimiter,
        sample.width,
        positions_by_content(rows, options, labelled),
        None,
        max(titles, default=0),
    )


def _is_data(cell: str) -> bool:
    return is_id(cell) or is_label(cell)


def _is_title(cells: list[str]) -> bool:
    """A spreadsheet pads a title to the table's width."""
    return len(cells) > 1 and not _is_data(cells[0]) and is_blank(cells[1:])
