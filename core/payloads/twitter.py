"""Twitter v1.1, X v2 and twarc2. They share most of their fields, so one shape reads them all."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any, ClassVar

import msgspec

from ..tweet import MAX_TEXT_LENGTH, Tweet
from .base import (
    ABSENT,
    Account,
    Author,
    Content,
    Format,
    Id,
    NotATweet,
    Part,
    Time,
    checked_tweet,
    id_of,
    name_of,
    page,
)
from .markup import unescape
from .times import iso_time


class LongText(msgspec.Struct, gc=False):
    text: str | None = None
    full_text: str | None = None


class Post(Format):
    id: Id = None
    text: str | None = None
    lang: str | None = None
    created_at: Time = None
    # v1.1
    id_str: str | None = None
    full_text: str | None = None
    extended_tweet: LongText | None = None
    retweeted_status: "Post | None" = None
    user: Author = None
    # v2, in its old and new spellings. twarc2's flat form fills each reference with the post it refers to.
    note_tweet: LongText | None = None
    note_post: LongText | None = None
    referenced_tweets: "list[Post] | None" = None
    referenced_posts: "list[Post] | None" = None
    type: str | None = None
    author: Author = None
    author_id: Author = None
    edit_history_tweet_ids: list[Id] | None = None
    edit_history_post_ids: list[Id] | None = None

    def whole_text(self) -> str | None:
        long = self.extended_tweet or self.note_tweet or self.note_post
        return (long and (long.full_text or long.text)) or self.full_text or self.text

    def original(self) -> "Post | None":
        """The post that this one retweets."""
        for reference in self.referenced_tweets or self.referenced_posts or ():
            if reference.type in ("retweeted", "reposted"):
                return reference
        return self.retweeted_status

    def to_tweet(self, included: "dict[Id, Post]", users: dict[Any, Account]) -> Tweet:
        """A retweet keeps its own id and time, and takes the original's text, since its own is cut."""
        original = self.original()
        text = (original and included.get(original.id, original).whole_text()) or self.whole_text()
        # An archive, which alone spells both ids as strings, marks a retweet only in its text.
        is_retweet = original is not None or (self.id == self.id_str and (text or "").startswith("RT @"))
        author = self.user or self.author
        author_id = name_of(id_of(author) or self.author_id)
        return checked_tweet(
            self.id_str or self.id,
            text and unescape(text),
            self.lang,
            iso_time(self.created_at),
            is_retweet,
            author or users.get(author_id, author_id),
            author_id,
            original and (original.id_str or original.id),
        )


class Includes(msgspec.Struct, gc=False):
    tweets: list[Post] = []
    posts: list[Post] = []
    users: list[Account] = []


# Fields that only Twitter's APIs write. They show that a text is HTML-escaped, and may be cut.
_TWITTER_ONLY = [
    *(name for name in Post.__struct_fields__ if name not in (*Tweet.__struct_fields__, "type", "user")),
    "public_metrics",
    "truncated",
]
_twitter_fields = attrgetter(*_TWITTER_ONLY, "twarc")
_decode_post = msgspec.json.Decoder(Post).decode


class Message(Post):
    """A post, or v2's envelope of one or of a page."""

    marks: ClassVar = frozenset({*_TWITTER_ONLY, "__twarc", "data"})
    may_be_thinned: ClassVar = True

    data: Post | list[msgspec.Raw] | None = None
    includes: Includes | None = None
    public_metrics: msgspec.Raw = ABSENT
    truncated: msgspec.Raw = ABSENT
    twarc: msgspec.Raw = msgspec.field(default=ABSENT, name="__twarc")

    def read(self) -> Content | None:
        if self.text is not None or self.full_text is not None:
            return self.to_tweet({}, {}) if self.id_str or any(_twitter_fields(self)) else None
        if self.id is not None:
            return None
        posts = self.includes.tweets + self.includes.posts if self.includes else []
        included = {post.id: post for post in posts}
        users = {name_of(user.id): user for user in self.includes.users} if self.includes else {}
        if isinstance(post := self.data, list):
            return _read_page(page("data", post), included, users)
        if post is None or post.whole_text() is None:
            return None
        # A stream sends every version of an edited post. Under the first one's id, they share a key.
        post.id = (post.edit_history_tweet_ids or post.edit_history_post_ids or [post.id])[0]
        return post.to_tweet(included, users)


def _read_page(parts: Iterator[Part], included: dict[Id, Post], users: dict[Any, Account]) -> Iterator[Part]:
    for post in included.values():  # a text that is too long is refused before each retweet can copy it
        if len(text := post.whole_text() or "") > 5 * MAX_TEXT_LENGTH:
            checked_tweet(post.id, text, None, None)
    for part in parts:
        content: Content | None
        try:
            post = _decode_post(part.raw)
            content = (
                None if post.whole_text() is None and not post.original() else post.to_tweet(included, users)
            )
        except msgspec.ValidationError:
            content = None
        except NotATweet as fault:
            content = NotATweet(*fault.args)
        yield part._replace(content=content)
