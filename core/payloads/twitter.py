"""Twitter v1.1, X v2 and twarc2. They share most of their fields, so one shape reads them all."""

from collections.abc import Iterable

import msgspec

from ..tweet import Tweet
from .fields import Id, Time, checked_tweet, from_twitter_time, unescape


class LongText(msgspec.Struct, gc=False):
    text: str | None = None
    full_text: str | None = None


class Post(msgspec.Struct, gc=False):
    id: Id = None
    text: str | None = None
    lang: str | None = None
    created_at: Time = None
    # v1.1
    id_str: str | None = None
    full_text: str | None = None
    extended_tweet: LongText | None = None
    retweeted_status: "Post | None" = None
    # v2, in its old and new spellings. twarc2's flat form fills each reference with the post it refers to.
    note_tweet: LongText | None = None
    note_post: LongText | None = None
    referenced_tweets: "list[Post] | None" = None
    referenced_posts: "list[Post] | None" = None
    type: str | None = None

    def whole_text(self) -> str | None:
        long = self.extended_tweet or self.note_tweet or self.note_post
        return (long and (long.full_text or long.text)) or self.full_text or self.text

    def original(self) -> "Post | None":
        """The post that this one retweets."""
        for reference in self.referenced_tweets or self.referenced_posts or ():
            if reference.type in ("retweeted", "reposted"):
                return reference
        return self.retweeted_status


class Includes(msgspec.Struct, gc=False):
    tweets: list[Post] = []
    posts: list[Post] = []


def index_posts(includes: Includes | None) -> dict[Id, Post]:
    posts: Iterable[Post] = includes.tweets + includes.posts if includes else ()
    return {post.id: post for post in posts}


def to_tweet(post: Post, included: dict[Id, Post]) -> Tweet:
    """A retweet keeps its own id and time, and takes the original's text, since its own is cut."""
    original = post.original()
    text = (original and included.get(original.id, original).whole_text()) or post.whole_text()
    time = from_twitter_time(post.created_at)
    return checked_tweet(
        post.id_str or post.id, text and unescape(text), post.lang, time, original is not None
    )
