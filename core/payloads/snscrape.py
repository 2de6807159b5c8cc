"""Tweets as snscrape and twscrape write them. The text was `content`, and became `rawContent`."""

from typing import ClassVar

import msgspec

from .base import ABSENT, Author, Content, Format, Id, Time, checked_tweet, id_of
from .markup import unescape
from .times import iso_time


class Scraped(Format, rename="camel"):
    marks: ClassVar = frozenset({"rawContent", "renderedContent", "tcooutlinks", "retweetedTweet", "_type"})
    may_be_thinned: ClassVar = True

    id: Id = None
    date: Time = None
    lang: str | None = None
    content: str | None = None
    raw_content: str | None = None
    retweeted_tweet: "Scraped | None" = None
    user: Author = None
    username: Author = None  # before there was a `user`
    rendered_content: msgspec.Raw = ABSENT
    tcooutlinks: msgspec.Raw = ABSENT
    kind: str = msgspec.field(default="", name="_type")

    def own_text(self) -> str | None:
        return self.content if self.raw_content is None else self.raw_content

    def read(self) -> Content | None:
        original, own = self.retweeted_tweet, self.own_text()
        is_marked = self.raw_content or self.rendered_content or self.tcooutlinks or original
        if own is None or not (is_marked or self.kind.endswith("twitter.Tweet")):
            return None
        text = (original and original.own_text()) or own
        about = self.user or self.username, id_of(self.user), original and original.id
        return checked_tweet(self.id, unescape(text), self.lang, iso_time(self.date), bool(original), *about)
