"""Reads JSON values through the decoder that the worker uses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import msgspec

from ..batch import batch_of, from_strings
from ..payloads import Decoded, decode_batch
from ..payloads.base import NotATweet
from ..payloads.paths import Node
from . import cells
from .columns import SAMPLE_ROWS
from .json_paths import Paths, choose_paths
from .json_values import Values
from .options import FileOptions
from .rows import FileFault, RowCounter, Rows


def read_json(
    stretches: Iterable[Values], options: FileOptions, counter: RowCounter, labelled: bool
) -> Iterator[Rows]:
    paths, has_posts = Paths(options, {}, {}), False
    for stretch in stretches:
        messages, numbers = stretch.messages, counter.take(len(stretch.messages))
        decoded = _decode(messages, numbers, earlier := paths.fields)
        is_guess_wrong = not decoded.tweets and earlier.text_column != options.text_column
        # A long page would be read again in full for a sample, so its dated posts are taken as they are.
        is_dated_page = len(decoded.tweets) > SAMPLE_ROWS + len(messages) and decoded.tweets[0].created_at
        if is_guess_wrong or not (has_posts or (is_dated_page and not labelled)):
            paths = choose_paths(messages, options, labelled)
            decoded = decoded if paths.fields == earlier else _decode(messages, numbers, paths.fields)
        rows = Rows(batch_of(decoded.tweets), decoded.kept, decoded.deletions, notices=decoded.notices)
        rows.zone = paths.zone
        lines = stretch.find_lines() if decoded.rejected or labelled else ()
        for index, reason, detail in decoded.rejected:
            advice = ": name the file's encoding with --encoding" if reason == "invalid_utf8" else ""
            rows.rejected.append((lines[index], detail + advice))
        if decoded.tweets:
            rows.remarks = paths.remarks | ({} if has_posts else _paths_not_found(messages, options, paths))
            has_posts, found = True, _other_cells(messages, paths)
            if labelled:
                sources = range(len(messages)) if decoded.sources is None else decoded.sources
                rows.lines = list(map(lines.__getitem__, sources))
                rows.labelling = {"label": [""] * rows.size}
                rows.labelling |= {role: found.pop(role) for role in ("label", "topic") if role in found}
            if found:
                parts = {role: from_strings([*each]) for role, each in found.items()}
                rows.replace("created_at", cells.times(parts, options.date_order).to_pylist())
        yield rows


def _decode(messages: Sequence[bytes], numbers: range, fields: FileOptions) -> Decoded:
    return decode_batch(messages, lambda index: str(numbers[index]), fields)


def _other_cells(messages: Sequence[bytes], paths: Paths) -> dict[str, list[str]]:
    """Each post's values for the roles that the decoder does not know."""
    if not paths.others:
        return {}
    posts = list(map(Node, decode_batch(messages, str, replace(paths.fields, keep_all=True)).kept or ()))
    return {role: [_cell(post, path) for post in posts] for role, path in paths.others.items()}


def _cell(post: Node, path: str) -> str:
    """A list of one value is that value, as labelling tools write it."""
    try:
        value = msgspec.json.decode(post.find(path) or b"null")
    except (ValueError, RecursionError, NotATweet) as error:
        raise FileFault(f"{path} cannot be read: {error}") from None
    while isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    return "" if value is None else str(value)


def _paths_not_found(messages: Sequence[bytes], options: FileOptions, paths: Paths) -> dict[str, str]:
    """Remarks on what to keep, which may be rare. A misspelled id, time, language or author is refused."""
    remarks = {}
    named = [(f"--{role}-column", path) for role, path in options.columns.items() if role != "text"]
    for flag, path in [*named, *(("--keep", name) for name in options.keep)]:
        found = decode_batch(messages, str, replace(paths.fields, keep=(path,), keep_all=False)).kept or []
        if all(msgspec.json.encode(each).endswith(b'":null}') for each in found):
            letters = (re.escape(letter).encode() for letter in path.rpartition(".")[2] if letter.isalnum())
            is_near = any(map(re.compile(b'"%b"' % b"[ _-]?".join(letters), re.IGNORECASE).search, messages))
            if flag != "--keep" and not is_near:
                raise FileFault(f"{flag} {path} is not among its keys")
            if flag == "--keep" or "." in path:
                remarks[flag + path] = f"its first tweets have nothing at {flag} {path}"
    return remarks
