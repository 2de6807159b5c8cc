"""Finds a table's header among its first rows, and a text file's separator."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import dropwhile
from typing import NamedTuple

from ..payloads.fields import rank
from . import columns
from .columns import SAMPLE_ROWS, Choice, is_data, is_sentence, mostly, named_roles
from .csv_records import Dialect, is_blank, split_records
from .label_names import FIVE_POINTS, OFF_TOPIC, is_label
from .options import FileOptions
from .rows import FileFault

Row = tuple[int, list[str]]  # the line on which it starts, and its cells
_HEADER_WITHIN = 20
_MAX_COLUMNS = 5_000
_PROSE = re.compile(r" |\d{3}[ .!?]")  # people put a space after a comma, unless it is inside a number


class Layout(NamedTuple):
    names: list[str]  # all are empty if there is no header
    choice: Choice
    first_line: int = 1  # below the header, and any title
    is_tabbed: bool = False
    is_semeval: bool = False


PLAIN_TEXT = Layout([""], Choice({"text": columns.Column(0, "", "", [])}, {}))


class Sample:
    """A table's first rows, without the blank ones."""

    def __init__(self, rows: list[Row], width: int | None = None) -> None:
        self.rows = [row for row in rows if len(row[1]) <= _MAX_COLUMNS and not is_blank(row[1])]
        self.width = width or _commonest(Counter(len(cells) for _, cells in self.rows))
        self.full_rows = [(line, cells) for line, cells in self.rows if len(cells) == self.width]
        self.agreement = len(self.full_rows) / len(self.rows) if self.width > 1 and self.rows else 0

    def columns_of(self, test: Callable[[str], bool], below: int = 0) -> list[int]:
        """The columns in which most cells below a line pass a test. The top row is left out if it can be."""
        rows = [cells for line, cells in self.full_rows if line > below][:30]
        found = enumerate(zip(*(rows if below else rows[1:] or rows), strict=True))
        return [at for at, cells in found if self.width > 1 and mostly(test, cells)]


def text_layout(
    lines: list[str], kind: str | None, options: FileOptions, labelled: bool
) -> tuple[Layout, Dialect] | None:
    """`kind` is csv or tsv; or txt or None for a file that may also be plain text, which has no layout."""
    lines = lines[: 5 * SAMPLE_ROWS]
    is_table = kind in ("csv", "tsv") or labelled or bool(options.paths)
    delimiters = ",;|\t" if kind == "csv" else "\t,;|"
    samples = {delimiter: _split(lines, Dialect(delimiter)) for delimiter in delimiters}

    def evidence(delimiter: str) -> tuple[bool, bool, float]:
        sample = samples[delimiter]
        header = _header_by_name(sample, options)
        has_data = sample.agreement > 0.5 and bool(sample.columns_of(is_data))
        return bool(header and len(header[1]) > 1), has_data, sample.agreement

    delimiter = max(delimiters, key=evidence)
    is_named, has_data, agreement = evidence(delimiter)
    if not (is_table or _is_table(samples[delimiter], lines, delimiter, kind, options)):
        return None
    if not (is_named or has_data or (agreement > 0.9 and not _is_named_column(samples[delimiter], options))):
        if labelled:
            raise FileFault("it has one column, and so no labels: each row needs a text and a label")
        delimiter = delimiters[0]
        samples[delimiter] = Sample(samples[delimiter].rows, width=1)
    tails = [cells[-1] for _, cells in samples[delimiter].rows if len(cells) > 1]
    dialect = Dialect(delimiter, delimiter != "\t" and mostly(lambda cell: cell.startswith(" "), tails))
    sample = _split(lines, dialect) if dialect.is_spaced and (is_named or has_data) else samples[delimiter]
    if has_topics := delimiter == "\t" and not is_named and not options.columns and _has_topics(sample):
        options = replace(options, id_column="1", label_column="3" if labelled else None, text_column="4")
    layout = find_layout(sample, options, labelled)
    positions = {role: column.position for role, column in layout.choice.columns.items()}
    is_semeval = not any(layout.names) and (positions.get("id"), positions["text"]) == (0, 2)
    is_semeval = is_semeval and delimiter == "\t" and (labelled or 1 in sample.columns_of(is_label))
    if has_topics and labelled:
        layout.choice.columns["topic"] = columns.Column(1, "", "", [])
    return layout._replace(is_tabbed=delimiter == "\t", is_semeval=is_semeval or has_topics), dialect


def find_layout(sample: Sample, options: FileOptions, labelled: bool) -> Layout:
    remarks = {}
    if header := _header_by_name(sample, options) or _header_by_contrast(sample, options):
        line, names = header[0], [cell.strip() for cell in header[1]]
        if any(number < line and _is_filled(cells, len(names)) for number, cells in sample.rows):
            remarks["header"] = f"line {line} is taken as its header, and what is above it is left out"
        body = [row for row in sample.rows if row[0] > line and len(row[1]) >= len(names)]
        while len(body) > 1 and _is_subheading(body[0], sample):
            line, _ = body.pop(0)
            remarks["subheading"] = f"its header is taken to run to line {line}"
    else:
        body = list(dropwhile(lambda row: sample.width > 2 and _is_title(row[1]), sample.full_rows))
        body, names = body or sample.full_rows, [""] * sample.width
        titles = (number for number, cells in sample.rows if len(cells) > 2 and _is_title(cells))
        line = max((number for number in titles if body and number < body[0][0]), default=0)
    cells = ([cells[at] for _, cells in body[:SAMPLE_ROWS]] for at in range(len(names)))
    choice = columns.choose_columns(columns.sample_columns(names, cells), options, labelled)
    return Layout(names, Choice(choice.columns, remarks | choice.remarks), line + 1)


def _has_topics(sample: Sample) -> bool:
    """Whether its rows are SemEval's id, topic, label and text, with no header."""
    if sample.width < 4:
        return False
    ids, topics, labels, texts, *rest = zip(*(cells for _, cells in sample.full_rows), strict=True)
    are_labels = [is_label(cell) or cell in (*FIVE_POINTS, *OFF_TOPIC) for cell in labels]
    is_labelled = are_labels[0] and mostly(is_data, ids) and sum(are_labels) > 0.7 * len(labels)
    are_words = not mostly(is_data, topics) and sum(map(len, texts)) > sum(map(len, topics))
    return is_labelled and are_words and not mostly(columns.is_wordless, texts) and not any(map(any, rest))


def _split(lines: list[str], dialect: Dialect) -> Sample:
    delimiter = dialect.delimiter
    width = _commonest(Counter(line.count(delimiter) + 1 for line in lines if delimiter in line))
    records, _ = split_records(lines, 1, dialect, width, is_last=True)
    return Sample([(line, cells) for line, cells in records[:SAMPLE_ROWS] if isinstance(cells, list)])


def _is_table(
    sample: Sample, lines: list[str], delimiter: str, kind: str | None, options: FileOptions
) -> bool:
    """A line or two of plain text can have commas in the right places, or be a usual name, by chance."""
    tails = [line.partition(delimiter)[2] for line in lines if delimiter in line]
    is_prose = delimiter != "\t" and mostly(_PROSE.match, tails)
    is_regular = sample.agreement > 0.5 and (
        delimiter == "\t" or (len(sample.full_rows) > 2 and not is_prose)
    )
    if (header := _header_by_name(sample, options)) and len(header[1]) > 1:
        if len(named_roles(header[1], options)) > 1:
            return not is_prose or header == sample.rows[0]
        return sample.agreement > 0.9 and (is_regular or (len(sample.rows) > 1 and " " not in lines[0]))
    # In a file that calls itself text, numbers before commas are not enough.
    return is_regular and bool(
        sample.columns_of(is_label if kind == "txt" and delimiter != "\t" else is_data)
    )


def _header_by_name(sample: Sample, options: FileOptions) -> Row | None:
    """The first row that names a text column. A title may do so too, and so may a cell among the data."""
    is_below_a_row = False
    for line, cells in sample.rows[:_HEADER_WITHIN]:
        roles = named_roles(cells, options)
        if "text" in roles and not any(map(is_label, cells)) and not _names_a_kind(cells, sample):
            if len(roles) > 1 and not (is_below_a_row and any(is_sentence(c) or is_data(c) for c in cells)):
                return line, cells
            is_wide = len(cells) >= sample.width and not _is_title(cells)
            if is_wide and not is_below_a_row and not any(map(is_data, cells[:2])):
                return line, cells
        is_below_a_row |= _is_filled(cells, sample.width)
    return sample.rows[0] if _is_named_column(sample, options) else None


def _names_a_kind(cells: list[str], sample: Sample) -> bool:
    """Beside a sentence, a word such as "tweet" is a value if it comes again in its column."""
    names = [(at, cell) for at, cell in enumerate(cells) if rank(cell, "text") is not None]
    others = [row for _, row in sample.rows if len(row) == len(cells) and row != cells]
    return any(map(is_sentence, cells)) and any(row[at] == name for at, name in names for row in others)


def _is_named_column(sample: Sample, options: FileOptions) -> bool:
    """Whether the top row only names the text, and is no title over a wider table."""
    is_named = bool(sample.rows) and "text" in named_roles(sample.rows[0][1][:1], options)
    return is_named and is_blank(sample.rows[0][1][1:]) and not sample.columns_of(is_data)


def _header_by_contrast(sample: Sample, options: FileOptions) -> Row | None:
    """The first full row, if it has words above columns of numbers, times or labels, or names a column."""
    most = max((_count_filled(cells) for _, cells in sample.full_rows), default=0)
    for line, cells in sample.full_rows:
        is_caption = cells[0].endswith(":") and _count_filled(cells) == 2 and not any(map(is_sentence, cells))
        if (_is_filled(cells, most) and not is_caption) or (line, cells) == sample.full_rows[-1]:
            headings = [cells[at] for at in sample.columns_of(is_data, line) if cells[at].strip()]
            if 2 * sum(map(is_data, headings)) < len(headings):
                return line, cells
            is_named = len(cells) > 1 and named_roles(cells, options) and not any(map(is_sentence, cells))
            has_data = any(is_label(cell) or cell[:1].isdecimal() for cell in cells)  # Q1 is no id
            return (line, cells) if is_named and not has_data else None
    return None


def _is_subheading(row: Row, sample: Sample) -> bool:
    """Survey tools put questions, codes or kinds of response in more rows below the header."""
    line, cells = row
    below = next((number for number, others in sample.rows if number > line and any(map(is_data, others))), 0)
    data = sample.columns_of(is_data, below - 1) if below and len(cells) == sample.width else []
    if len(data) < 2 or any(is_data(cells[at]) for at in data):
        return False
    # A post may lack its numbers and times, but it has no words in their place.
    others = [cell for at, cell in enumerate(cells) if at not in data]
    has_words = all(len(cells[at].strip()) > len("n/a") for at in data)
    return has_words or is_blank(others) or any(cell.endswith("Response") for cell in cells)


def _is_title(cells: list[str]) -> bool:
    """A spreadsheet pads a title to the table's width."""
    return len(cells) > 1 and not is_data(cells[0]) and is_blank(cells[1:])


def _is_filled(cells: list[str], width: int) -> bool:
    return _count_filled(cells) > max(width // 2, 2) or _count_filled(cells) == width


def _count_filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _commonest(widths: Counter[int]) -> int:
    return max(widths, key=lambda width: (widths[width], width), default=1)
