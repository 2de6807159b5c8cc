"""Tells a file's format from its start and its name, and hands it to that format's reader."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from .json_rows import read_json
from .json_values import values_by_brackets, values_by_line
from .options import FileOptions
from .rows import FileFault, Rows
from .source import decode_lines, read_chunks
from .table_layout import find_layout
from .table_rows import read_table, read_text

_SUFFIXES = {
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
}
_ARRAY_OR_INDENTED = re.compile(rb'\s*(\[\s*(\{|\]|"(?:[^"\\]|\\.)*+"\s*(,|\]\s*\Z)|\Z)|\{[ \t]*[\r\n])')
# The second line counts too, for a capture can start in the middle of a message.
_JSON_LINES = re.compile(rb'\s*+(.*\}\s*\n)?\{\s*("[^"]*"\s*:|\})')
_ENOUGH_TO_TELL = 1 << 16


def read_rows(path: Path, options: FileOptions, numbers: Iterator[int], labelled: bool) -> Iterator[Rows]:
    """`numbers` gives ids to tweets that have none."""
    chunks = read_chunks(path, options.encoding)
    head = b""
    for chunk in chunks:
        head = head[-_ENOUGH_TO_TELL:] + chunk if head.isspace() else head + chunk
        if head.strip() and (b"\n" in head.lstrip() or len(head) > _ENOUGH_TO_TELL):
            break
    if not head.strip():
        return
    chunks = chain([head], chunks)
    kind = options.format or _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    may_be_json = options.format in (None, "json")
    if may_be_json and _ARRAY_OR_INDENTED.match(head):
        yield from read_json(values_by_brackets(chunks), options, numbers, labelled)
    elif kind == "json" or (may_be_json and _JSON_LINES.match(head)):
        yield from read_json(values_by_line(chunks), options, numbers, labelled)
    elif kind == "text":
        if labelled:
            raise FileFault("plain text has no labels")
        yield from read_text(decode_lines(chunks), numbers)
    else:
        blocks = decode_lines(chunks)
        first = next(blocks)
        layout = find_layout(first, kind, options, labelled)
        blocks = chain([first], blocks)
        yield from read_table(blocks, layout, numbers, labelled) if layout else read_text(blocks, numbers)
