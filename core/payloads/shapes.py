"""Decoders for records of one tweet that have the same keys, and no known format.

The general route is shown one made-up record with those keys. Where it finds each field is then compiled into
a decoder that refuses any record with other keys, so both routes give the same tweet.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, starmap
from operator import attrgetter
from typing import Annotated, Any

import msgspec

from ..tweet import MAX_ID_LENGTH, MAX_TAG_LENGTH, Tweet
from .base import MISFIT, Account, Never, NotATweet, name_of
from .fields import Fields, plain_name
from .formats import Recogniser, candidates
from .paths import Json, decode_members, is_object
from .posts import FORMATTED_KEYS, posts_of
from .times import iso_time

Key = tuple[str, ...]  # from the top of a record
Shape = tuple[msgspec.json.Decoder, Callable[[Any], Iterator[Tweet]]]  # and what makes tweets of its records
_TYPES = {field.name: field.type for field in msgspec.structs.fields(Tweet)}
_TYPES["id"] |= Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] | None
_TYPES["created_at"] |= int | float
_ACCOUNT = Annotated[str, msgspec.Meta(max_length=MAX_ID_LENGTH)] | Account | int | None
_TYPES |= dict.fromkeys(("author", "author_id", "retweet_of"), _ACCOUNT)
_MISSING = dict.fromkeys(_TYPES) | {"retweet": False}
_Flat = msgspec.defstruct("Flat", Tweet.__struct_fields__, gc=False)
_SHAPES_A_BATCH = 8  # each takes as long to compile as a hundred messages take on the general route
_MAX_KEY_CHARACTERS = 4096


class Shapes:
    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._keys: frozenset[Key] = frozenset()
        self._tries_left = 0 if any("[]" in path for path in fields.paths) else _SHAPES_A_BATCH

    def widened(self, value: bytes | None) -> Shape | None:
        """A shape for this message's keys and those of the earlier ones, if it adds any and there is one."""
        if not self._tries_left:
            return None
        with suppress(*MISFIT):
            keys = self._keys.union(islice(_keys_of(value or b"", self._fields.paths), _MAX_KEY_CHARACTERS))
            if keys != self._keys and sum(len(key[-1]) + 1 for key in keys) < _MAX_KEY_CHARACTERS:
                self._tries_left -= 1
                if shape := _shape(keys, self._fields):
                    self._keys = keys
                    return shape
        return None


def _tweets(records: Iterable[Any], respells_time: bool, has_ids: bool) -> Iterator[Tweet]:
    """One that came with no id has an empty one. The decoder has checked the lengths of strings."""
    for record in records:
        id, time, author = record.id, record.created_at, record.author
        if time is not None and (respells_time or type(time) is not str):
            time = iso_time(time)
            time = time and time[:MAX_TAG_LENGTH]
        if author is not None and not (author and type(author) is str):
            author = name_of(author)
        tweet = Tweet("" if id is None else f"{id}", record.text, record.lang, time, record.retweet, author)
        if has_ids:
            tweet.author_id, tweet.retweet_of = name_of(record.author_id), name_of(record.retweet_of)
        yield tweet


def _keys_of(value: Json, paths: Sequence[str], above: Key = ()) -> Iterator[Key]:
    """A record's keys, and those of the objects that the paths go through."""
    for name, raw in decode_members(value).items():
        yield (key := (*above, name))
        if paths and is_object(raw) and any(_goes_through(path, key) for path in paths):
            yield from _keys_of(raw, paths, key)


@lru_cache(maxsize=128)
def _shape(keys: frozenset[Key], fields: Fields) -> Shape | None:
    if not fields.text_column and candidates(frozenset(key[0] for key in keys)):
        return None
    if not (found := _where_found(keys, fields)):
        return None
    *holder, text = found["text"]
    beside = frozenset(key[-1] for key in keys if list(key[:-1]) == holder)
    if text == "textDisplay" or (text in FORMATTED_KEYS and candidates(beside)):
        return None
    # Where another key would stand in for a missing one, a record without it is for the general route.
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
        # A missing field gets a key that no record has, for a slot is read sooner than a class attribute.
        missing = [role for role in _MISSING if role not in found and not above]
        members += [
            (role, Never, msgspec.field(name=f"\x7f{role}", default=_MISSING[role])) for role in missing
        ]
        return msgspec.defstruct("Record", members, kw_only=True, forbid_unknown_fields=True, gc=False)

    decoder, gather = msgspec.json.Decoder(struct((), "")), attrgetter(*attributes.values())
    respells_time = bool(fields.time_column) or found.get("created_at", ("",))[-1] != "created_at"
    has_ids = "author_id" in found or "retweet_of" in found
    if all(len(key) == 1 for key in found.values()):
        return decoder, lambda records: _tweets(records, respells_time, has_ids)
    return decoder, lambda records: _tweets(starmap(_Flat, map(gather, records)), respells_time, has_ids)


def _goes_through(path: str, key: Key) -> bool:
    steps = list(map(plain_name, path.split(".")))
    return len(steps) > len(key) and steps[: len(key)] == list(map(plain_name, key))


def _where_found(keys: frozenset[Key], fields: Fields) -> dict[str, Key]:
    """The key of each of a tweet's fields, in a record whose every value names its own key."""
    leaves = {f"leaf{n}": key for n, key in enumerate(keys)}

    def made_up(above: Key) -> dict[str, Any]:
        return {key[-1]: made_up(key) or leaf for leaf, key in leaves.items() if key[:-1] == above}

    with suppress(NotATweet):
        posts = posts_of(msgspec.json.encode(made_up(())), Recogniser(fields), fields)
        if isinstance(tweet := posts[0].content, Tweet):
            values = msgspec.structs.asdict(tweet).items()
            return {role: leaves[value] for role, value in values if value in leaves}
    return {}
