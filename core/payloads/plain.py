"""A short cut for the commonest batch, in which every message is a flat record of one tweet."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any

import msgspec

from ..tweet import MAX_TAG_LENGTH, Tweet
from .formats import candidates
from .paths import decode_members
from .records import names_by_role
from .times import iso_time

_TYPES = {field.name: field.type for field in msgspec.structs.fields(Tweet)}
_TYPES["id"] |= Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] | None
_TYPES["time"] = _TYPES["created_at"] | int | float
_WIDENINGS = 8
_MAX_KEY_CHARACTERS = 2048
_NOT_PLAIN = (msgspec.DecodeError, ValueError, RecursionError, TypeError)
_decode_exact: Callable[[Any], Tweet] = msgspec.json.Decoder(Tweet).decode


def leading_plain_tweets(
    values: Sequence[bytes | None], missing_id: Callable[[int], str] | None
) -> list[Tweet]:
    """The tweets up to the first message of another kind."""
    tweets: list[Tweet] = []
    with suppress(*_NOT_PLAIN):
        tweets.extend(map(_decode_exact, values))  # runs no Python code, and keeps its tweets when it fails
    keys: frozenset[str] = frozenset()
    for _ in range(_WIDENINGS):
        known, shape = len(keys), None
        with suppress(*_NOT_PLAIN, IndexError):
            keys = keys.union(decode_members(values[len(tweets)] or b""))
            shape = len(keys) > known and sum(map(len, keys)) < _MAX_KEY_CHARACTERS and _shape(keys)
        if not shape:
            break
        with suppress(*_NOT_PLAIN):
            _add_records(tweets, values, missing_id, *shape)
    return tweets


def _add_records(
    tweets: list[Tweet],
    values: Sequence[bytes | None],
    missing_id: Callable[[int], str] | None,
    decode: Callable[[Any], Any],
    respells_time: bool,
) -> None:
    for record in map(decode, values[len(tweets) :]):
        if record.id is not None:
            id = str(record.id)
        elif missing_id:
            id = missing_id(len(tweets))
        else:
            break
        time = record.time
        if time is not None and (respells_time or type(time) is not str):
            time = iso_time(time)
            time = time and time[:MAX_TAG_LENGTH]
        tweets.append(Tweet(id, record.text, record.lang, time, record.retweet))


@lru_cache(maxsize=128)
def _shape(keys: frozenset[str]) -> tuple[Callable[[Any], Any], bool] | None:
    """A decoder for records with no other keys than these, which finds what `read_record` would."""
    names = names_by_role(tuple(keys))
    ranks = [place for place, _ in names["text"]]
    if candidates(keys) or not ranks or ranks[0] in ranks[1:]:
        return None
    fields: list[tuple[str, Any, Any]] = [("retweet", bool, False)]
    for role, found in names.items():
        name = found[0][1] if found else role
        is_required = role == "text" or len(found) > 1  # or else, without it, the next name would count
        default = msgspec.NODEFAULT if is_required else None
        fields.append((role, _TYPES[role], msgspec.field(name=name, default=default)))
    others = keys - {"retweet", *(found[0][1] for found in names.values() if found)}
    fields += [(f"_{n}", msgspec.Raw, msgspec.field(name=key, default=None)) for n, key in enumerate(others)]
    shape = msgspec.defstruct("Record", fields, kw_only=True, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(shape).decode, not names["time"] or names["time"][0][1] != "created_at"
