"""Applies the rule for columns to JSON records, by flattening a sample of them into a table of paths."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from itertools import accumulate, islice, takewhile
from typing import Any, NamedTuple

from ..payloads import decode_batch
from ..payloads.fields import ATTRIBUTES
from ..payloads.formats import candidates
from ..payloads.times import iso_time
from .columns import (
    SAMPLE_ROWS,
    Choice,
    Column,
    NoText,
    choose_others,
    choose_text,
    is_wordless,
    sample_columns,
)
from .options import FileOptions

_SAMPLE_BYTES = 1 << 18
_MAX_PATHS, _MAX_DEPTH = 2_000, 24


class Paths(NamedTuple):
    fields: FileOptions  # for the decoder
    others: dict[
        str, str
    ]  # within a post, by role: its label and topic, and the parts of a time that has several
    remarks: dict[str, str]
    zone: tzinfo | None = None


def choose_paths(messages: Sequence[bytes], options: FileOptions, labelled: bool) -> Paths:
    """Only what the decoder would not find by itself is added to the user's `options`."""
    sizes = takewhile(_SAMPLE_BYTES.__gt__, accumulate(map(len, islice(messages, SAMPLE_ROWS))))
    sample, remarks = list(islice(messages, len(list(sizes)) + 1)), dict[str, str]()
    decoded = decode_batch(sample, str, replace(options, keep_all=True))
    is_lost = not decoded.tweets and len(decoded.rejected) > decoded.notices.total()
    has_links_for_texts = len(decoded.tweets) > 1 and all(is_wordless(tweet.text) for tweet in decoded.tweets)
    if not options.text_column and (is_lost or has_links_for_texts):
        options = replace(options, text_column=_text_path(_parsed(sample), remarks))
        decoded = decode_batch(sample, str, replace(options, keep_all=True))
    if not decoded.tweets:  # or else they start further on
        decoded = decode_batch(messages, str, replace(options, keep_all=True))
    tweets, posts = decoded.tweets[:SAMPLE_ROWS], _parsed((decoded.kept or [])[:SAMPLE_ROWS])
    is_complete = posts and candidates(frozenset(posts[0])) and tweets[0].created_at  # by a known format
    if not posts or (is_complete and not labelled):
        return Paths(options, {}, remarks)

    array, _, text = (options.text_column or "text").rpartition("[].")
    flat = {path: cells for path, cells in _flattened(posts).items() if labelled or "[]" not in path}
    # A role that the user named is the decoder's to find, and needs no guess.
    given = {role: Column(-1, path, path, []) for role, path in options.columns.items()}
    given |= dict.fromkeys(ATTRIBUTES if is_complete else (), Column(-1, "", "", []))
    given["text"] = Column(-1, text, text, [tweet.text for tweet in tweets])
    chosen = choose_others(sample_columns(list(flat), flat.values()), given, options, labelled, remarks)
    for role, attribute in ATTRIBUTES.items():
        found = {getattr(tweet, attribute) for tweet in tweets} - {None}
        if role in chosen and chosen[role].cells and "[]" not in chosen[role].name:
            is_found = found & {*chosen[role].cells, *map(iso_time, chosen[role].cells * (role == "time"))}
            if not (is_found or (found and role == "author")):
                path = f"{array}[].{chosen[role].name}" if array else chosen[role].name
                options = replace(options, **{f"{role}_column": path})  # type: ignore[arg-type]
    roles = ["label", "topic"] if labelled else []
    if "clock" in chosen or "zone" in chosen:
        roles += ["time", "clock", "zone"]
    others = {role: chosen[role].name.removeprefix(f"{array}[].") for role in roles if role in chosen}
    return Paths(options, others, remarks, Choice(chosen, remarks).zone)


def _text_path(records: list[Any], remarks: dict[str, str]) -> str | None:
    """Each of several records is a post, if it can be. If not, the outermost array of texts has them."""
    tables: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for path, cells in _flattened(records).items():
        tables[path[: path.rfind("[]") + 2] if "[]" in path else ""][path] = cells

    def promise(array: str) -> tuple[bool, int, int]:
        spaces = sum(cell.count(" ") for cells in tables[array].values() for cell in cells)
        return (not array) == (len(records) > 1), -array.count("[]"), spaces

    for array in sorted(tables, key=promise, reverse=True):
        with suppress(NoText):
            columns = sample_columns(list(tables[array]), tables[array].values(), array + ".")
            text = choose_text(columns, remarks)
            return text.name if text.cells else None
    return None


def _parsed(messages: Iterable[Any]) -> list[Any]:
    records = []
    for message in messages:
        with suppress(ValueError, RecursionError):  # the decoder says what is wrong with it
            records.append(json.loads(bytes(message), parse_int=str, parse_float=str))
    return [record for record in records if isinstance(record, dict | list)]


def _flattened(records: list[Any]) -> dict[str, list[str]]:
    """A sample of the values at each path."""
    flat: dict[str, list[str]] = {}

    def add(value: Any, path: str, depth: int) -> None:
        if isinstance(value, dict | list) and depth < _MAX_DEPTH:
            steps = (
                value.items() if isinstance(value, dict) else ((None, each) for each in value[:SAMPLE_ROWS])
            )
            for key, member in steps:
                add(member, f"{path}[]" if key is None else f"{path}.{key[:200]}", depth + 1)
        elif path in flat or len(flat) < _MAX_PATHS:
            cells = flat.setdefault(path, [])
            if isinstance(value, str) and len(cells) < SAMPLE_ROWS:
                cells.append(value)

    add(records, "", 0)
    return {path.lstrip("[]").removeprefix("."): cells for path, cells in flat.items()}
