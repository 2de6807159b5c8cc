"""The payload formats, and which of them reads a message."""

from contextlib import suppress
from functools import lru_cache

import msgspec

from ..tweet import Deletion, Tweet
from . import bluesky, jetstream, mastodon, pages, snscrape, twitter, twitter_archive, twitter_notices
from .base import NO_TEXT, Content, Format, NotATweet, page
from .fields import Fields
from .paths import Json, Members, decode_members, elements, is_array
from .records import read_record

FORMATS: tuple[type[Format], ...] = (
    *(twitter.Status, twitter.Message),
    *(jetstream.Event, jetstream.Frame),
    *(bluesky.Post, bluesky.Placed, bluesky.Withheld, bluesky.Thread),
    *(mastodon.Status, mastodon.Note, mastodon.Activity, mastodon.Outbox),
    snscrape.Scraped,
    twitter_archive.Item,
    pages.Page,
    twitter_notices.Notice,
)
NOTICES = tuple(sorted({kind for format in FORMATS for kind in format.notices}))
DECODERS = {format: msgspec.json.Decoder(format) for format in FORMATS}
_REQUIRED = {
    format: {field.encode_name for field in msgspec.structs.fields(format) if field.required}
    for format in FORMATS
}
_WHOLE = (Tweet, str, Deletion)
_TELLING_KEYS = frozenset().union(*_REQUIRED.values(), *(format.marks for format in FORMATS))


class Recogniser:
    """Tells a message's format, and reads it. `format` is that of the last tweet or notice, if it had one."""

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self.format: type[Format] | None = None

    def read(self, value: Json) -> Content:
        if self.format:  # a page's posts are alike, and so each is parsed only once
            with suppress(ValueError):
                if isinstance(content := DECODERS[self.format].decode(value).read(), _WHOLE):
                    return content
        if is_array(value):
            return page("", elements(value))
        try:
            members = decode_members(value)
        except (UnicodeDecodeError, msgspec.DecodeError):  # perhaps only in a key that its format skips
            if content := self.read_known(value, decode_members(bytes(value).decode(errors="replace"))):
                return content
            raise
        content = self.read_known(value, members)
        if isinstance(content, _WHOLE):
            return content
        # A page's keys are common words, so a record with a text and an id of its own is no page.
        record = read_record(members, self._fields)
        if record and (record.id or not content):
            self.format = None
            return record
        return content or NotATweet(*NO_TEXT)

    def read_known(self, value: Json, members: Members) -> Content | None:
        """None if the message has none of the formats."""
        for format in candidates(frozenset(members)):
            try:
                content = DECODERS[format].decode(value).read()
            except msgspec.ValidationError:
                continue
            if isinstance(content, _WHOLE):
                self.format = format
            if content:
                return content
        return None


def candidates(keys: frozenset[str]) -> list[type[Format]]:
    """The formats that a message with these keys may have."""
    return _candidates(keys & _TELLING_KEYS)


@lru_cache(maxsize=256)
def _candidates(keys: frozenset[str]) -> list[type[Format]]:
    return [f for f in FORMATS if _REQUIRED[f] <= keys and (not f.marks or f.marks & keys)]
