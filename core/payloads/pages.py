"""The lists in which APIs return posts of the other formats."""

from itertools import chain
from typing import ClassVar

import msgspec

from .base import Content, Format, Never, page

_Items = list[msgspec.Raw] | None


class Page(Format):
    marks: ClassVar = frozenset(
        {"statuses", "tweets", "posts", "feed", "records", "ancestors", "descendants"}
    )

    statuses: _Items = None  # Twitter's and Mastodon's searches
    tweets: _Items = None
    posts: _Items = None  # Bluesky
    feed: _Items = None
    records: _Items = None
    ancestors: _Items = None  # a Mastodon thread
    descendants: _Items = None
    id: Never = 0
    text: Never = 0

    def read(self) -> Content | None:
        lists = ((name, getattr(self, name)) for name in self.__struct_fields__ if name in self.marks)
        pages = [page(name, items) for name, items in lists if items is not None]
        return chain(*pages) if pages else None
