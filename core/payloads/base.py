"""What a payload format is, and what it can find in a message."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec

from ..tweet import MAX_ID_LENGTH, MAX_TAG_LENGTH, MAX_TEXT_LENGTH, Deletion, Tweet
from .times import from_epoch

Id = str | int | float | None
Time = str | int | float | None
Never = Annotated[int, msgspec.Meta(gt=0, lt=0)]  # no value fits, so a message that has the key is refused
ABSENT = msgspec.Raw()

MAX_POSTS = 100_000  # in one message
REASONS = (
    "empty",
    "too_large",
    "invalid_utf8",
    "invalid_json",
    "avro_or_protobuf",
    "too_deep",
    "wrong_type",
    "no_text",
    "bad_id",
)
NO_TEXT = ("no_text", "its text is missing")


class NotATweet(Exception):
    """Its arguments are one of `REASONS`, and a detail."""


MISFIT = (ValueError, TypeError, RecursionError, NotATweet)  # raised at a message of another kind


class Account(msgspec.Struct, gc=False):
    """An author, under the keys that the services use. Other values there are no reason to lose a post."""

    screen_name: Any = None
    username: Any = None
    handle: Any = None
    acct: Any = None
    name: Any = None
    id_str: Any = None
    id: Any = None


Author = Account | str | int | float | bool | list | None


class Part(NamedTuple):
    """A value inside a message, such as one post of a page."""

    path: str  # from the value that holds it
    raw: msgspec.Raw
    content: "Content | None" = None  # None: it is to be read as a message of its own


Content = Tweet | Deletion | str | NotATweet | Iterator[Part]  # a string is the kind of a notice


class Format(msgspec.Struct, gc=False):
    """The top-level fields of one kind of message. It is tried on those that have all its required fields."""

    marks: ClassVar[frozenset[str]] = frozenset()  # if it has any, a message must also have one of these keys
    notices: ClassVar[tuple[str, ...]] = ()
    may_be_thinned: ClassVar[bool] = False  # only if a tweet is read from nothing but its structs' own fields

    def read(self) -> Content | None:
        """None, or a ValidationError, if the message is of some other format after all."""
        raise NotImplementedError


def page(path: str, items: Sequence[msgspec.Raw]) -> Iterator[Part]:
    """The items of the array at `path`."""
    if len(items) > MAX_POSTS:
        raise NotATweet("too_large", f"it has {len(items):,} posts; the limit is {MAX_POSTS:,}")
    return (Part(f"{path}[]", item) for item in items)


def checked_tweet(
    id: Id,
    text: str | None,
    lang: str | None,
    created_at: Time,
    retweet: bool = False,
    author: Author = None,
    author_id: object = None,
    retweet_of: object = None,
) -> Tweet:
    """A tweet within the stated limits. Its id is empty if it came with none."""
    if text is None:
        raise NotATweet("no_text", "its text is missing or null")
    if len(text) > MAX_TEXT_LENGTH:
        raise NotATweet(
            "too_large", f"its text has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}"
        )
    if type(id) is not str:
        id = _spell_id(id)
    if len(id) > MAX_ID_LENGTH:
        raise NotATweet("bad_id", f"its id is longer than {MAX_ID_LENGTH:,} characters")
    if lang and len(lang) > MAX_TAG_LENGTH:
        lang = lang[:MAX_TAG_LENGTH]
    if isinstance(created_at, str):
        time: str | None = created_at[:MAX_TAG_LENGTH]
    else:
        time = None if created_at is None else from_epoch(created_at)
    if author is author_id is retweet_of is None:
        return Tweet(id, text, lang, time, retweet)
    return Tweet(id, text, lang, time, retweet, name_of(author), name_of(author_id), name_of(retweet_of))


def name_of(value: object) -> str | None:
    """An account's handle, or an id, as a string. None for a value that could be neither."""
    if type(value) is Account:
        value = value.screen_name or value.username or value.handle or value.acct or value.name or value.id
    if type(value) is str:
        return value if 0 < len(value) <= MAX_ID_LENGTH else None
    return str(value) if type(value) is int and 0 <= value < 2**64 else None


def id_of(author: Author) -> object:
    return author.id_str or author.id if type(author) is Account else None


def checked_deletion(id: Id, kind: str, time: Time) -> Deletion:
    checked = checked_tweet(id, "", None, time)
    if not checked.id:
        raise NotATweet("bad_id", "it deletes something, but its id is missing")
    return Deletion(checked.id, "post" if kind == "post" else "account", checked.created_at)


def _spell_id(id: Id) -> str:
    if isinstance(id, float):
        if not id.is_integer() or abs(id) >= 2**53:
            raise NotATweet("bad_id", f"its id was written as a float, {id}, and has lost digits")
        id = int(id)
    return "" if id is None else str(id)
