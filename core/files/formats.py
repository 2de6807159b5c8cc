"""Tells a file's format from its start and its name, and hands it to that format's reader."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from .json_rows import read_json
from .json_values import values_by_brackets, values_by_line
from .options import FileOptions
from .parquet_values import parquet_values
from .rows import FileFault, RowCounter, Rows
from .source import Source, decode_lines, read_chunks, whole_lines
from .table_layout import find_layout
from .table_rows import read_table, read_text
from .workbooks import sheet_as_csv

_SUFFIXES = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson", ".js"], "json"),
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".txt": "txt",
}
_PARQUET, _WORKBOOKS = b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARRAY_OR_INDENTED = re.compile(rb'\s*(\[\s*(\{|\]|"(?:[^"\\]|\\.)*+"\s*(,|\]\s*\Z)|\Z)|\{[ \t]*[\r\n])')
# The second line counts too, for a capture can start in the middle of a message.
_JSON_LINES = re.compile(rb'\s*+(.*\}\s*\n)?\{\s*("[^"]*"\s*:|\})')
# A Twitter archive's files are scripts that assign an array.
_ASSIGNMENT = re.compile(rb"\s*(window\.YTD|Grailbird\.data)\.[\w.]+\s*=")
# An outbox is one value, often far larger than a message may be, so its items are read one at a time.
_OUTBOX = re.compile(rb'\s*\{\s*"@context".{0,8000}?"orderedItems"\s*:(?=\s*\[)', re.DOTALL)
_ENOUGH_TO_TELL = 1 << 16


def read_rows(path: Source, options: FileOptions, counter: RowCounter, labelled: bool) -> Iterator[Rows]:
    if isinstance(path, Path) and str(path) != "-" and path.is_file():
        with path.open("rb") as file:
            magic = file.read(len(_PARQUET))
        if magic == _PARQUET or path.suffix.lower() == ".parquet":
            yield from read_json(parquet_values(path), options, counter, labelled)
            return
        if magic.startswith(_WORKBOOKS):
            yield from _read_lines(sheet_as_csv(path, options), "csv", options, counter, labelled)
            return
    chunks = read_chunks(path, options.encoding)
    head = b""
    for chunk in chunks:
        head = head[-_ENOUGH_TO_TELL:] + chunk if head.isspace() else head + chunk
        if head.strip() and (b"\n" in head.lstrip() or len(head) > _ENOUGH_TO_TELL):
            break
    if not head.strip():
        return
    kind = options.format or _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    may_be_json = options.format in (None, "json")
    if may_be_json and (opening := _opening(head, options)):
        head = b"\n" * opening[0].count(b"\n") + head[opening.end() :]
        values = values_by_brackets(chain([head], chunks), in_object=opening.re is _OUTBOX)
        yield from read_json(values, options, counter, labelled)
    elif may_be_json and _ARRAY_OR_INDENTED.match(head):
        yield from read_json(values_by_brackets(chain([head], chunks)), options, counter, labelled)
    elif kind == "json" or (may_be_json and _JSON_LINES.match(head)):
        as_tweets = not (options.paths or options.keeps or options.date_order or labelled)
        yield from read_json(values_by_line(chain([head], chunks), as_tweets), options, counter, labelled)
    else:
        yield from _read_lines(chain([head], chunks), kind, options, counter, labelled)


def _opening(head: bytes, options: FileOptions) -> re.Match[bytes] | None:
    """What an archive puts before its array of posts."""
    needs_whole = any(path.startswith("orderedItems") for path in (*options.paths, *options.keep))
    return _ASSIGNMENT.match(head) or (None if needs_whole else _OUTBOX.match(head))


def _read_lines(
    chunks: Iterator[bytes],
    kind: str | None,
    options: FileOptions,
    counter: RowCounter,
    labelled: bool,
) -> Iterator[Rows]:
    if kind == "text" and labelled:
        raise FileFault("plain text has no labels")
    blocks = whole_lines(chunks)
    first = next(blocks, b"\n")
    layout = None if kind == "text" else find_layout(decode_lines(first, 1), kind, options, labelled)
    blocks = chain([first], blocks)
    if layout:
        yield from read_table(blocks, layout, options, counter, labelled)
    else:
        yield from read_text(blocks, options, counter)
