"""Mastodon's statuses, and the ActivityPub of its archives. Both give the text as HTML."""

from typing import ClassVar, Literal

import msgspec

from .base import ABSENT, Author, Content, Format, Id, Part, Time, checked_tweet, name_of, page
from .markup import text_of_html
from .paths import is_object
from .times import iso_time

PRIVATE = "private"  # the notice that stands for a direct or followers-only post
PRIVATE_VISIBILITIES = ("direct", "private", "limited")
_EVERYONE = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}
_Audience = list[str] | str | None


class Status(Format):
    notices: ClassVar = (PRIVATE,)
    marks: ClassVar = frozenset({"spoiler_text", "reblog", "reblogs_count"})
    may_be_thinned: ClassVar = True

    content: str
    id: Id = None
    language: str | None = None
    created_at: Time = None
    account: Author = None
    visibility: str | None = None
    reblog: "Status | msgspec.UnsetType | None" = msgspec.UNSET
    spoiler_text: msgspec.Raw = ABSENT
    reblogs_count: msgspec.Raw = ABSENT

    def read(self) -> Content | None:
        if self.reblog is msgspec.UNSET and not (self.spoiler_text or self.reblogs_count):
            return None
        if self.visibility in PRIVATE_VISIBILITIES:
            return PRIVATE
        post = self.reblog or self  # a boost has no text or language of its own
        time = iso_time(self.created_at)
        tweet = checked_tweet(self.id, text_of_html(post.content), post.language, time, False, self.account)
        if post is not self:
            tweet.retweet, tweet.retweet_of = True, name_of(post.id)
        return tweet


class Note(Format, rename="camel"):
    id: str
    type: Literal["Note", "Question", "Article", "Page"]
    published: str
    content: str | None = None
    content_map: dict[str, str] | None = None
    attributed_to: Author = None
    to: _Audience = None
    cc: _Audience = None

    def read(self) -> Content | None:
        """A post that lists its readers is public only if everyone is among them."""
        lists = [[each] if isinstance(each, str) else each for each in (self.to, self.cc) if each is not None]
        if lists and all(map(_EVERYONE.isdisjoint, lists)):
            return PRIVATE
        languages = self.content_map or {}
        content = self.content or next(iter(languages.values()), self.content)
        lang = next((tag for tag, its in languages.items() if its == content or len(languages) == 1), None)
        return checked_tweet(
            self.id, content and text_of_html(content), lang, self.published, author=self.attributed_to
        )


class Activity(Format):
    notices: ClassVar = ("repost", "like", "other")

    type: Literal["Create", "Announce", "Like", "Update", "Delete", "Undo", "Follow"]
    object: msgspec.Raw

    def read(self) -> Content | None:
        """A boost gives only the address of its post."""
        if self.type in ("Create", "Announce") and is_object(self.object):
            return iter([Part("object", self.object)])
        return {"Announce": "repost", "Like": "like"}.get(self.type, "other")


class Outbox(Format, rename="camel"):
    ordered_items: list[msgspec.Raw]

    def read(self) -> Content | None:
        return page("orderedItems", self.ordered_items)
