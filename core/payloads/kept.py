"""The fields that `--keep` and `--keep-all` carry through, byte for byte."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import starmap
from operator import attrgetter
from typing import Any

import msgspec

from .base import Never, NotATweet
from .fields import Fields
from .paths import Node

_NULL = msgspec.Raw(b"null")


def kept_from_post(post: Node, fields: Fields) -> msgspec.Raw:
    if fields.keep_all:
        return msgspec.Raw(post.raw)
    found = {name: msgspec.Raw(post.find(name, exactly=True) or _NULL) for name in fields.keep}
    return msgspec.Raw(msgspec.json.encode(found))


def kept_from_messages(messages: Sequence[Any], fields: Fields) -> list[Any]:
    """`kept_from_post` for messages of one tweet each, with no Python code for most of them."""
    if fields.keep_all:
        return list(map(msgspec.Raw, messages))
    kept: list[Any] = []
    pick, remaining = _picker(fields.keep), iter(messages)
    while len(kept) < len(messages):
        with suppress(msgspec.ValidationError):
            kept.extend(pick(remaining) if pick else ())
        if len(kept) < len(messages):  # such as one with null where the path goes on
            kept.append(_kept_or_null(messages[len(kept)], fields))
    return kept


def _kept_or_null(message: bytes, fields: Fields) -> Any:
    try:
        return kept_from_post(Node(message), fields)
    except (msgspec.DecodeError, ValueError, RecursionError, NotATweet):  # such as a key that is not UTF-8
        return dict.fromkeys(fields.keep)


@lru_cache(maxsize=16)
def _picker(names: tuple[str, ...]) -> Callable[[Any], Any] | None:
    """Maps messages to structs of the named values. None for paths that a struct cannot follow."""
    names = tuple(dict.fromkeys(names))
    if any("[]" in name or any(other.startswith(name + ".") for other in names) for name in names):
        return None
    attributes: dict[str, str] = {}
    try:
        decode = msgspec.json.Decoder(_tree({name: name for name in names}, "", attributes)).decode
        if not any("." in name for name in names):
            return lambda messages: map(decode, messages)
        flat = _struct(dict.fromkeys(names, (msgspec.Raw, _NULL)))
    except ValueError:  # a name that needs an escape in JSON
        return None
    values = attrgetter(*(attributes[name] for name in names))
    build: Any = starmap if len(names) > 1 else map
    return lambda messages: build(flat, map(values, map(decode, messages)))


def _tree(paths: dict[str, str], above: str, attributes: dict[str, str]) -> Any:
    """Nested structs for what is left of each name's path. Notes the attribute at which each name ends."""
    fields: dict[str, tuple[Any, Any]] = {}
    for n, key in enumerate(dict.fromkeys(path.partition(".")[0] for path in paths.values())):
        below = {name: path[len(key) + 1 :] for name, path in paths.items() if path.partition(".")[0] == key}
        if all(below.values()):
            branch = _tree(below, f"{above}_{n}.", attributes)
            fields[key] = branch, branch()
        else:
            attributes |= dict.fromkeys(below, f"{above}_{n}")
            fields[key] = msgspec.Raw, _NULL
    dotted = dict.fromkeys((path for path in paths.values() if "." in path), (Never, 0))  # as one key
    return _struct(fields | dotted)


def _struct(fields: dict[str, tuple[Any, Any]]) -> Any:
    named = [
        (f"_{n}", kind, msgspec.field(name=key, default=default))
        for n, (key, (kind, default)) in enumerate(fields.items())
    ]
    return msgspec.defstruct("Kept", named, frozen=True, gc=False)
