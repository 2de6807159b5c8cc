"""Twitter v1.1, X v2 and twarc2. They share most of their fields, so one shape reads them all."""

from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from typing import ClassVar

import msgspec

from ..tweet import MAX_TEXT_LENGTH, Name, Tag, Text, Tweet
from .base import ABSENT, Content, Format, Id, Never, NotATweet, Part, Time, checked_tweet, name_of, page
from .markup import unescape
from .times import iso_time

_NONE: dict = {}
_cached_time = lru_cache(maxsize=64)(iso_time)  # a stream has many posts in each second


class LongText(msgspec.Struct, gc=False):
    text: str | None = None
    full_text: str | None = None


class User(msgspec.Struct, gc=False):
    id: Id = None
    id_str: Id = None
    screen_name: str | None = None
    username: str | None = None  # v2


class Original(Format):
    """As much of a post as a retweet needs."""

    id: Id = None
    text: str | None = None
    # v1.1
    id_str: str | None = None
    full_text: str | None = None
    extended_tweet: LongText | None = None
    # v2, in its old and new spellings
    note_tweet: LongText | None = None
    note_post: LongText | None = None
    type: str | None = None

    def whole_text(self) -> str | None:
        long = self.extended_tweet or self.note_tweet or self.note_post
        return (long and (long.full_text or long.text)) or self.full_text or self.text


class Post(Original):
    lang: str | None = None
    created_at: Time = None
    # v1.1
    retweeted_status: Original | None = None
    user: User | Id | bool | list = None
    # v2. twarc2's flat form fills each reference with the post it refers to, and adds the author.
    referenced_tweets: list[Original] | None = None
    referenced_posts: list[Original] | None = None
    author: User | Id | bool | list = None
    author_id: Id = None
    edit_history_tweet_ids: list[Id] | None = None
    edit_history_post_ids: list[Id] | None = None

    def original(self) -> Original | None:
        """The post that this one retweets."""
        for reference in self.referenced_tweets or self.referenced_posts or ():
            if reference.type in ("retweeted", "reposted"):
                return reference
        return self.retweeted_status

    def to_tweet(self, included: dict[Id, Original], users: dict[Id, User]) -> Tweet:
        """A retweet keeps its own id and time, and takes the original's text, since its own is cut."""
        original = self.original()
        whole = included.get(original.id, original) if original and included else original
        text = (whole and whole.whole_text()) or self.whole_text()
        id, time = self.id_str or self.id, iso_time(self.created_at)
        tweet = checked_tweet(id, text and unescape(text), self.lang, time, original is not None)
        if type(user := self.user or self.author or users.get(self.author_id)) is User:
            tweet.author_id = name_of(user.id_str or user.id)
            tweet.author = name_of(user.screen_name or user.username) or tweet.author_id
        else:
            tweet.author, tweet.author_id = name_of(user or self.author_id), name_of(self.author_id)
        if original:
            tweet.retweet_of = name_of(original.id_str or original.id)
        return tweet


class Poster(msgspec.Struct, gc=False):
    id_str: Name
    screen_name: Name


class Retweeted(msgspec.Struct, gc=False):
    id_str: Name
    text: Text = ""
    full_text: Text = ""
    extended_tweet: "Extended | None" = None


class Extended(msgspec.Struct, gc=False):
    full_text: Text


class Status(Format):
    """The usual tweet of a v1.1 stream. `Message` reads it too, but takes twice as long."""

    may_be_thinned: ClassVar = True

    created_at: Tag
    id_str: Name
    user: Poster
    text: Text = ""
    full_text: Text = ""
    extended_tweet: Extended | None = None
    retweeted_status: Retweeted | None = None
    lang: Tag | None = None
    referenced_tweets: Never = 0

    def read(self) -> Tweet | None:
        original, user = self.retweeted_status, self.user
        post = original or self
        text = post.extended_tweet.full_text if post.extended_tweet else post.full_text or post.text
        if not text:
            return None
        text, time = unescape(text) if "&" in text else text, _cached_time(self.created_at)
        of = original.id_str if original else None
        return Tweet(self.id_str, text, self.lang, time, of is not None, user.screen_name, user.id_str, of)


class Includes(msgspec.Struct, gc=False):
    tweets: list[Original] = []
    posts: list[Original] = []
    users: list[User] = []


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
            return self.to_tweet(_NONE, _NONE) if self.id_str or any(_twitter_fields(self)) else None
        if self.id is not None:
            return None
        posts = self.includes.tweets + self.includes.posts if self.includes else []
        included = {post.id: post for post in posts}
        users = {user.id: user for user in self.includes.users} if self.includes else {}
        if isinstance(post := self.data, list):
            return _read_page(page("data", post), included, users)
        if post is None or post.whole_text() is None:
            return None
        # A stream sends every version of an edited post. Under the first one's id, they share a key.
        post.id = (post.edit_history_tweet_ids or post.edit_history_post_ids or [post.id])[0]
        return post.to_tweet(included, users)


def _read_page(parts: Iterator[Part], included: dict[Id, Original], users: dict[Id, User]) -> Iterator[Part]:
    for original in included.values():  # a text that is too long is refused before each retweet can copy it
        if len(text := original.whole_text() or "") > 5 * MAX_TEXT_LENGTH:
            checked_tweet(original.id, text, None, None)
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
