"""Records of no known format, whose fields are found by their usual names."""

from collections import deque
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec

from ..tweet import Tweet
from .base import Author, NotATweet, checked_tweet
from .fields import Fields, rank, usual_names
from .paths import MAX_NAMED_KEYS, Json, Members, Node, elements, is_array, is_scalar, is_string
from .times import iso_time

Names = dict[str, list[tuple[int, str]]]
decode_text = msgspec.json.Decoder(str | None).decode
decode_scalar = msgspec.json.Decoder(str | int | float | bool | None).decode
decode_author = msgspec.json.Decoder(Author).decode
_CACHED_CHARACTERS = 4096
_SEARCHED_VALUES, _SEARCHED_ITEMS, _SEARCHED_DEPTH = 2000, 4, 24


def read_record(members: Members, fields: Fields) -> Tweet | None:
    """None if no key is named like a text."""
    names = names_by_role(tuple(members))
    texts = [(place, name) for place, name in names["text"] if name == "text" or is_scalar(members[name])]
    if not texts:
        return None
    (place, name), *others = texts
    if rivals := [other for its, other in others if its == place and is_string(members[other])]:
        if is_string(members[name]):
            detail = f"its keys {name!r} and {rivals[0]!r} could each be the text: choose with --text-column"
            raise NotATweet("no_text", detail)
        name = rivals[0]
    try:
        text = decode_text(members[name])
    except msgspec.ValidationError:
        raise NotATweet("wrong_type", f"its text, {name!r}, is not a string") from None
    return with_usual_fields(text, [members], fields)


def with_usual_fields(text: str | None, records: list[Members], fields: Fields) -> Tweet:
    """A tweet whose fields, unless the user named them, come from the first of the records to have them."""
    found: dict[str, Any] = {}
    roles = [role for role in ("id", "lang", "time") if not getattr(fields, f"{role}_column")]
    for members in reversed(records):
        names = names_by_role(tuple(members))
        for role in roles:
            if name := next((name for _, name in names[role] if is_scalar(members[name])), None):
                found[role] = as_field(role, decode_scalar(members[name]), name)
        if names["author"] and not fields.author_column:
            found["author"] = _author_or_none(members[names["author"][0][1]])
    own = records[0] if records else {}
    is_retweet = bytes(own.get("retweet", b"")) == b"true"
    ids = (_author_or_none(own[key]) if key in own else None for key in ("author_id", "retweet_of"))
    return checked_tweet(
        found.get("id"), text, found.get("lang"), found.get("time"), is_retweet, found.get("author"), *ids
    )


def _author_or_none(raw: Json) -> Author:
    try:
        return decode_author(raw)
    except (ValueError, RecursionError):  # such as a name that is not UTF-8, which need not cost the post
        return None


def as_field(role: str, value: Any, name: str = "", date_order: str | None = None) -> Any:
    if isinstance(value, bool) or (role == "lang" and not isinstance(value, str)):
        return None
    # A plain tweet is decoded with no Python code at all, so its `created_at` passes as it is.
    is_plain = name == "created_at" and isinstance(value, str)
    return iso_time(value, date_order) if role == "time" and not is_plain else value


def names_by_role(keys: tuple[str, ...]) -> Names:
    find = _names_by_role if sum(map(len, keys)) < _CACHED_CHARACTERS else _names_by_role.__wrapped__
    return find(keys[:MAX_NAMED_KEYS])


@lru_cache(maxsize=256)
def _names_by_role(keys: tuple[str, ...]) -> Names:
    return {role: usual_names(keys, role) for role in ("text", "id", "lang", "time", "author")}


def likely_text_path(value: Json) -> str | None:
    """A path to suggest: the shallowest string with the most usual name, or else the wordiest."""
    best: tuple[float, str] | None = None
    queue = deque([(Node(value), "", 0)])
    for _ in range(_SEARCHED_VALUES):
        if not queue:
            break
        node, key, depth = queue.popleft()
        if is_string(node.raw):
            place = rank(key, "text")
            cost = 100 + 1 / (1 + bytes(node.raw).count(b" ")) if place is None else place
            if node.path and cost < 101 and (best is None or cost < best[0]):
                best = cost, node.path
        elif depth < _SEARCHED_DEPTH and is_array(node.raw):
            queue += [(Node(raw, "[]", node), key, depth + 1) for raw in elements(node.raw)[:_SEARCHED_ITEMS]]
        elif depth < _SEARCHED_DEPTH:
            members = islice(node.members.items(), _SEARCHED_VALUES // 10)
            queue += [(Node(raw, name[:100], node), name, depth + 1) for name, raw in members]
    return best and best[1]
