"""Tells a file's format from its start and its name, and hands it to that format's reader."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from ..payloads import MAX_PAYLOAD_BYTES
from .csv_records import Grid, split_table
from .json_rows import read_json
from .json_values import Document, values_by_line
from .layout import PLAIN_TEXT, text_layout
from .options import FileOptions
from .rows import FileFault, RowCounter, Rows
from .source import Source, decode_lines, line_array, read_chunks, whole_lines
from .tables import read_table, with_some_text
from .workbooks import read_workbook

_SUFFIXES = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson", ".js"], "json"),
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".txt": "txt",
}
_PARQUET, _WORKBOOKS = b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARRAY = re.compile(rb'\s*\[\s*(\{|\]|"(?:[^"\\]|\\.)*+"\s*(,|\]\s*\Z)|\Z)')
# An object that its first line leaves open.
_OPEN_OBJECT = re.compile(rb'\s*\{([ \t]*|\s*"[^"]*"\s*:[^\r\n]*+(?<=[{\[,]))[\r\n]')
# The second line counts too, for a capture can start in the middle of a message.
_JSON_LINES = re.compile(rb'\s*+(.*\}\s*\n)?\{\s*("[^"]*"\s*:|\})')
# A Twitter archive's files are scripts that assign an array.
_ASSIGNMENT = re.compile(rb"\s*(window\.YTD|Grailbird\.data)\.[\w.]+\s*=")


def read_rows(path: Source, options: FileOptions, counter: RowCounter, labelled: bool) -> Iterator[Rows]:
    if isinstance(path, Path) and str(path) != "-" and path.is_file():
        with path.open("rb") as file:
            magic = file.read(len(_PARQUET))
        if magic == _PARQUET or path.suffix.lower() == ".parquet":
            from .parquet import read_parquet  # slow to import, and most files are not Parquet

            return read_parquet(path, options, counter, labelled)
        if magic.startswith(_WORKBOOKS):
            return read_workbook(path, options, counter, labelled)
    chunks = read_chunks(path, options.encoding)
    head = _first_line(chunks)
    if not head.strip() and len(head) <= MAX_PAYLOAD_BYTES:
        return iter(())
    kind = options.format or _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    if options.format in (None, "json"):
        if script := _ASSIGNMENT.match(head):
            head = b"\n" * script[0].count(b"\n") + head[script.end() :]
        is_one_value = len(head) > MAX_PAYLOAD_BYTES and head.lstrip().startswith(b"{")
        if script or is_one_value or _ARRAY.match(head) or _OPEN_OBJECT.match(head):
            as_pages = any("[]" in path for path in (*options.paths, *options.keep))
            return read_json(Document(chain([head], chunks), as_pages), options, counter, labelled)
        if kind == "json" or _JSON_LINES.match(head):
            return read_json(values_by_line(chain([head], chunks)), options, counter, labelled)
    if kind == "text" and labelled:
        raise FileFault("plain text has no labels")
    blocks = whole_lines(chain([head], chunks))
    first = next(blocks)
    blocks = chain([first], blocks)
    if kind == "text" or not (found := text_layout(decode_lines(first, 1), kind, options, labelled)):
        return _read_text(blocks, options, counter)
    layout, dialect = found
    stretches = split_table(blocks, dialect, len(layout.names))
    return with_some_text(read_table(stretches, layout, options, counter), layout)


def _read_text(blocks: Iterable[bytes], options: FileOptions, counter: RowCounter) -> Iterator[Rows]:
    """A table of one column, with none of its own to keep."""
    if options.keep:
        raise FileFault(f"it is plain text, and has no column {options.keep[0]} to keep")
    line = 1
    for block in blocks:
        texts = line_array(block, line)
        (rows,) = read_table(
            [Grid(range(line, line + len(texts)), [texts])], PLAIN_TEXT, FileOptions(), counter
        )
        rows.kept, line = [{}] * rows.size if options.keep_all else None, line + len(texts)
        yield rows


def _first_line(chunks: Iterator[bytes]) -> bytes:
    """The chunks up to the end of the first line that is not blank, or up to the limit on a line."""
    head = bytearray()
    for chunk in chunks:
        has_begun = bool(head) and not head.isspace()
        head += chunk
        line = chunk if has_begun else chunk.lstrip()
        if b"\n" in line or b"\r" in line or len(head) > MAX_PAYLOAD_BYTES:
            break
    return bytes(head)
