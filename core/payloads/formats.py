"""The payload formats, and which of them reads a message."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from ..tweet import Deletion, Tweet
from . import bluesky, jetstream, mastodon, pages, snscrape, twitter, twitter_archive, twitter_notices
from .fields import Fields
from .found import NO_TEXT, Format, Found, NotATweet, page
from .messages import Messages
from .paths import Json, Members, decode_members, elements, is_array
from .records import read_record
from .thinning import thinned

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
_WHOLE = (Tweet, str, Deletion)
_TELLING_KEYS = frozenset().union(*_REQUIRED.values(), *(format.marks for format in FORMATS))


class Reader:
    """Reads a run of messages. Most are like the one before, and so are parsed only once."""

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._likely: msgspec.json.Decoder | None = _DECODERS[FORMATS[0]]
        self._thinned: dict[type[Format], list[bytes]] = {}

    def read(self, value: Json) -> Found:
        if self._likely:
            try:
                if isinstance(found := self._likely.decode(value).read(), _WHOLE):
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
        found = self.read_known(value, members)
        if isinstance(found, _WHOLE):
            return found
        # A page's keys are common words, so a record with a text and an id of its own is no page.
        record = read_record(members, self._fields)
        if record and (record.id or not found):
            self._likely = None
            return record
        return found or NotATweet(*NO_TEXT)

    def read_alike(
        self,
        values: Sequence[Any],
        start: int,
        tweets: list[Tweet],
        sources: list[int],
        notices: Counter[str],
    ) -> int:
        """Add the messages from `start` on, while each is a tweet or a notice in the likely format.

        Returns the index of the first that is not, which is for `read`.
        """
        index = start
        if self._likely:
            decode, values = self._likely.decode, self._least_of(values, self._likely.type)
            with suppress(ValueError, TypeError, RecursionError, NotATweet):
                for index in range(start, len(values)):
                    found = decode(values[index]).read()
                    if type(found) is Tweet and found.id:
                        tweets.append(found)
                        sources.append(index)
                    elif type(found) is str:
                        notices[found] += 1
                    else:
                        return index
                return len(values)
        return index

    def _least_of(self, values: Sequence[Any], format: Any) -> Sequence[Any]:
        """A message is read again for the fields that are kept, so then all of it must be checked now."""
        if not isinstance(values, Messages) or not format.may_be_thinned or self._fields.keeps:
            return values
        if format not in self._thinned:
            self._thinned[format] = thinned(values, format)
        return self._thinned[format]

    def read_known(self, value: Json, members: Members) -> Found | None:
        """None if the message has none of the formats."""
        for format in candidates(frozenset(members)):
            try:
                found = _DECODERS[format].decode(value).read()
            except msgspec.ValidationError:
                continue
            if isinstance(found, Tweet):
                self._likely = _DECODERS[format]
            if found:
                return found
        return None


def candidates(keys: frozenset[str]) -> list[type[Format]]:
    """The formats that a message with these keys may have."""
    return _candidates(keys & _TELLING_KEYS)


@lru_cache(maxsize=256)
def _candidates(keys: frozenset[str]) -> list[type[Format]]:
    return [f for f in FORMATS if _REQUIRED[f] <= keys and (not f.marks or f.marks & keys)]
