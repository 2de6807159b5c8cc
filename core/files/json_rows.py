"""Reads JSON values through the decoder that the worker uses."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import msgspec

from ..payloads import decode_batch
from ..payloads.base import NotATweet
from ..payloads.paths import Node
from ..tweet import Tweet
from .columns import require_by_name
from .json_values import Values
from .options import FileOptions
from .rows import FileFault, RowCounter, Rows


def read_json(
    stretches: Iterable[Values | list[Tweet]], options: FileOptions, counter: RowCounter, labelled: bool
) -> Iterator[Rows]:
    is_checked = False
    for stretch in stretches:
        if isinstance(stretch, list):
            counter.take(len(stretch))
            yield Rows(stretch)
            continue
        lines, values = stretch
        numbers = counter.take(len(values))
        decoded = decode_batch(values, lambda index: str(numbers[index]), options)  # noqa: B023
        rows = Rows(decoded.tweets, decoded.kept, decoded.deletions, notices=decoded.notices)
        for index, reason, detail in decoded.rejected:
            advice = ": name the file's encoding with --encoding" if reason == "invalid_utf8" else ""
            rows.rejected.append((lines[index], detail + advice))
        if rows.tweets and not is_checked:
            rows.remarks, is_checked = _paths_not_found(values, options), True
        if labelled:
            posts = decode_batch(values, str, replace(options, keep_all=True))
            sources = range(len(values)) if posts.sources is None else posts.sources
            rows.labels = [
                (lines[index], _label(post, options))
                for index, post in zip(sources, posts.kept or (), strict=True)
            ]
        yield rows


def _paths_not_found(values: list[bytes], options: FileOptions) -> dict[str, str]:
    """Remarks on what to keep, which may be rare. A misspelled id, time or language is refused."""
    remarks = {}
    roles = {"id": options.id_column, "time": options.time_column, "lang": options.lang_column}
    named = [(f"--{role}-column", path) for role, path in roles.items() if path]
    for flag, path in [*named, *(("--keep", name) for name in options.keep)]:
        found = decode_batch(values, str, replace(options, keep=(path,), keep_all=False)).kept or []
        if all(msgspec.json.encode(each).endswith(b'":null}') for each in found):
            letters = (re.escape(letter).encode() for letter in path.rpartition(".")[2] if letter.isalnum())
            is_near = any(map(re.compile(b'"%b"' % b"[ _-]?".join(letters), re.IGNORECASE).search, values))
            if flag != "--keep" and not is_near:
                raise FileFault(f"{flag} {path} is not among its keys")
            if flag == "--keep" or "." in path:
                remarks[flag + path] = f"its first tweets have nothing at {flag} {path}"
    return remarks


def _label(raw: msgspec.Raw, options: FileOptions) -> str:
    try:
        post, chosen = Node(raw), options.label_column
        value = post.find(chosen) if chosen else None
        if value is None:
            value = post.members[_label_key(tuple(post.members), options)]
        label = msgspec.json.decode(value)
    except (msgspec.DecodeError, ValueError, RecursionError, NotATweet) as error:
        raise FileFault(f"a label cannot be read: {error}") from None
    return "" if label is None else str(label)


@lru_cache(maxsize=64)
def _label_key(names: tuple[str, ...], options: FileOptions) -> str:
    return names[require_by_name(names, "label", options)]
