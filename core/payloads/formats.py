"""The payload formats, and which of them reads a message."""

from functools import lru_cache

import msgspec

from . import bluesky, jetstream, mastodon, pages, snscrape, twitter, twitter_archive, twitter_notices
from .found import NO_TEXT, Format, Found, NotATweet, page
from .paths import Json, Members, decode_members, elements, is_array
from .records import read_record

FORMATS: tuple[type[Format], ...] = (
    twitter.Message,
    jetstream.Event,
    *(bluesky.Post, bluesky.Placed, bluesky.Withheld, bluesky.Thread),
    *(mastodon.Status, mastodon.Note, mastodon.Activity, mastodon.Outbox),
    snscrape.Scraped,
    twitter_archive.Item,
    pages.Page,
    twitter_notices.Notice,
)
NOTICES = tuple(sorted({kind for format in FORMATS for kind in format.notices}))
_DECODERS = {format: msgspec.json.Decoder(format) for format in FORMATS}
_REQUIRED = {
    format: {field.encode_name for field in msgspec.structs.fields(format) if field.required}
    for format in FORMATS
}


class Reader:
    """Reads a run of messages. Most are like the one before, and so are parsed only once."""

    def __init__(self) -> None:
        self._likely: msgspec.json.Decoder | None = _DECODERS[FORMATS[0]]

    def read(self, value: Json) -> Found:
        if self._likely:
            try:
                if found := self._likely.decode(value).read():
                    return found
            except msgspec.ValidationError:
                pass
        if is_array(value):
            return page("", elements(value))
        try:
            members = decode_members(value)
        except (UnicodeDecodeError, msgspec.DecodeError):  # perhaps only in a key that its format skips
            if found := self.read_known(value, decode_members(bytes(value).decode(errors="replace"))):
                return found
            raise
        return self.read_known(value, members) or self._read_other(members)

    def read_known(self, value: Json, members: Members) -> Found | None:
        """None if the message has none of the formats."""
        for format in candidates(frozenset(members)):
            try:
                found = _DECODERS[format].decode(value).read()
            except msgspec.ValidationError:
                continue
            if found:
                if format not in _ASIDES:
                    self._likely = _DECODERS[format]
                return found
        return None

    def _read_other(self, members: Members) -> Found:
        self._likely = None
        return read_record(members) or NotATweet(*NO_TEXT)


# These come among the posts of another format, or share its keys, so they are never tried first.
_ASIDES = (twitter_notices.Notice, pages.Page, twitter_archive.Item, bluesky.Withheld, bluesky.Thread)
_TELLING_KEYS = frozenset().union(*_REQUIRED.values(), *(format.marks for format in FORMATS))


def candidates(keys: frozenset[str]) -> list[type[Format]]:
    """The formats that a message with these keys may have."""
    return _candidates(keys & _TELLING_KEYS)


@lru_cache(maxsize=256)
def _candidates(keys: frozenset[str]) -> list[type[Format]]:
    return [f for f in FORMATS if _REQUIRED[f] <= keys and (not f.marks or f.marks & keys)]
