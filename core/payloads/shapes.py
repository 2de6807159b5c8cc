"""A short cut for the commonest batch, in which the messages are records of one tweet with the same keys.

The slow reader is shown one made-up record with those keys. Where it finds each field is then compiled into
a decoder that refuses any record with other keys, so both ways give the same tweet.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice, starmap
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

import msgspec

from ..tweet import MAX_TAG_LENGTH, Tweet
from .fields import Fields, plain_name
from .formats import Reader, candidates
from .found import NotATweet
from .paths import Json, decode_members, is_object
from .posts import FORMATTED_KEYS, posts_of
from .times import iso_time

Key = tuple[str, ...]  # from the top of a record
_TYPES = {field.name: field.type for field in msgspec.structs.fields(Tweet)}
_TYPES["id"] |= Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] | None
_TYPES["created_at"] |= int | float
_MISSING = {"id": None, "lang": None, "created_at": None, "retweet": False}
_TRIES = 8  # misses in a row, after which the rest of a batch is read slowly
_MAX_KEY_CHARACTERS = 4096
_MISFIT = (msgspec.DecodeError, ValueError, RecursionError, TypeError)
_decode_plain: Callable[[Any], Tweet] = msgspec.json.Decoder(Tweet).decode
_Flat = msgspec.defstruct("Flat", Tweet.__struct_fields__, gc=False)


class _Shape(NamedTuple):
    records: Callable[[Iterator[Any]], Iterator[Any]]  # from messages, each with the attributes of a tweet
    respells_time: bool


class Runs:
    """Reads as many of a batch's messages as it can, from wherever it is asked to."""

    def __init__(
        self, values: Sequence[bytes | None], missing_id: Callable[[int], str] | None, fields: Fields
    ) -> None:
        self._values, self._missing_id, self._fields = values, missing_id, fields
        self._keys: frozenset[Key] = frozenset()
        self._shape: _Shape | None = None
        self._shapes_left = _TRIES
        self.tries_left = 0 if any("[]" in path for path in fields.paths) else _TRIES

    def read(self, start: int) -> list[Tweet]:
        tweets: list[Tweet] = []
        if start == 0 and not self._fields.paths:
            with suppress(*_MISFIT):  # runs no Python code, and keeps its tweets when it fails
                tweets.extend(map(_decode_plain, self._values))
        while self.tries_left and start + len(tweets) < len(self._values):
            if self._shape:
                with suppress(*_MISFIT):
                    self._add_records(tweets, start, self._shape)
            if (at := start + len(tweets)) == len(self._values) or not self._widen(self._values[at]):
                break
        self.tries_left = _TRIES if tweets and self._shape else self.tries_left - 1 if self._shape else 0
        return tweets

    def _add_records(self, tweets: list[Tweet], start: int, shape: _Shape) -> None:
        values = map(self._values.__getitem__, range(start + len(tweets), len(self._values)))
        respells_time = shape.respells_time
        for record in shape.records(values):
            id, time = record.id, record.created_at
            if id is None:
                if not self._missing_id:
                    return
                id = self._missing_id(start + len(tweets))
            if time is not None and (respells_time or type(time) is not str):
                time = iso_time(time)
                time = time and time[:MAX_TAG_LENGTH]
            tweets.append(Tweet(str(id), record.text, record.lang, time, record.retweet))

    def _widen(self, value: bytes | None) -> bool:
        """Take in a message's keys too, if a shape can hold them all."""
        with suppress(*_MISFIT):
            keys = self._keys.union(islice(_keys_of(value or b"", self._fields.paths), _MAX_KEY_CHARACTERS))
            is_small = sum(len(key[-1]) + 1 for key in keys) < _MAX_KEY_CHARACTERS
            if keys != self._keys and is_small and self._shapes_left:
                self._shapes_left -= 1
                if shape := _shape(keys, self._fields):
                    self._keys, self._shape = keys, shape
                    return True
        return False


def _keys_of(value: Json, paths: Sequence[str], above: Key = ()) -> Iterator[Key]:
    """A record's keys, and those of the objects that the paths go through."""
    for name, raw in decode_members(value).items():
        yield (key := (*above, name))
        if paths and is_object(raw) and any(_goes_through(path, key) for path in paths):
            yield from _keys_of(raw, paths, key)


@lru_cache(maxsize=128)
def _shape(keys: frozenset[Key], fields: Fields) -> _Shape | None:
    if not fields.text_column and candidates(frozenset(key[0] for key in keys)):
        return None
    if not (found := _where_found(keys, fields)):
        return None
    *holder, text = found["text"]
    beside = frozenset(key[-1] for key in keys if list(key[:-1]) == holder)
    if text == "textDisplay" or (text in FORMATTED_KEYS and candidates(beside)):
        return None
    # Where another key would stand in for a missing one, a record without it is for the slow reader.
    required = {
        role for role, key in found.items() if role == "text" or role in _where_found(keys - {key}, fields)
    }
    if "retweet" in beside:
        found["retweet"] = (*holder, "retweet")
    if len(set(found.values())) < len(found):
        return None
    attributes = {role: role for role in Tweet.__struct_fields__}

    def struct(above: Key, reached_by: str) -> Any:
        members: list[tuple[str, Any, Any]] = []
        for n, key in enumerate(key for key in keys if key[:-1] == above):
            name = f"_{n}"
            kind: Any = msgspec.Raw
            default: Any = None
            if role := next((role for role in found if found[role] == key), None):
                name, kind, attributes[role] = role, _TYPES[role], reached_by + role
                default = msgspec.NODEFAULT if role in required else _MISSING[role]
            elif any(other[:-1] == key for other in keys):
                kind, default = struct(key, f"{reached_by}{name}."), msgspec.NODEFAULT
            elif any(_goes_through(path, key) for path in fields.paths):
                kind = None  # it has been null so far
            members.append((name, kind, msgspec.field(name=key[-1], default=default)))
        missing = {role: value for role, value in _MISSING.items() if role not in found}
        return msgspec.defstruct(
            "Record", members, namespace=missing, kw_only=True, forbid_unknown_fields=True, gc=False
        )

    decode, gather = msgspec.json.Decoder(struct((), "")).decode, attrgetter(*attributes.values())
    respells_time = bool(fields.time_column) or found.get("created_at", ("",))[-1] != "created_at"
    if all(len(key) == 1 for key in found.values()):
        return _Shape(lambda values: map(decode, values), respells_time)
    return _Shape(lambda values: starmap(_Flat, map(gather, map(decode, values))), respells_time)


def _goes_through(path: str, key: Key) -> bool:
    steps = path.split(".")
    return len(steps) > len(key) and all(
        plain_name(a) == plain_name(b) for a, b in zip(steps, key, strict=False)
    )


def _where_found(keys: frozenset[Key], fields: Fields) -> dict[str, Key]:
    """The key of each of a tweet's fields, in a record whose every value names its own key."""
    leaves = {f"leaf{n}": key for n, key in enumerate(keys)}

    def made_up(above: Key) -> dict[str, Any]:
        return {key[-1]: made_up(key) or leaf for leaf, key in leaves.items() if key[:-1] == above}

    with suppress(NotATweet):
        posts = posts_of(
            msgspec.json.encode(made_up(())), None, Reader(fields), replace(fields, keep=(), keep_all=False)
        )
        if isinstance(tweet := posts[0].found, Tweet):
            values = msgspec.structs.asdict(tweet).items()
            return {role: leaves[value] for role, value in values if value in leaves}
    return {}
