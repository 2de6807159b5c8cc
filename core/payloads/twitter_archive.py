"""The items of a Twitter archive. Older ones, and Grailbird's monthly files, hold bare v1.1 posts."""

from typing import ClassVar

import msgspec

from .base import ABSENT, Content, Format, Id, Never, Part, Time, checked_tweet
from .markup import unescape
from .paths import is_object
from .twitter import LongText


class LongPost(msgspec.Struct, gc=False, rename="camel"):
    """From note-tweet.js."""

    note_tweet_id: Id = None
    created_at: Time = None
    core: LongText | None = None


_decode_long_post = msgspec.json.Decoder(LongPost).decode


class Item(Format, rename="camel"):
    marks: ClassVar = frozenset({"tweet", "like", "noteTweet"})

    tweet: msgspec.Raw = ABSENT
    like: msgspec.Raw = ABSENT
    note_tweet: msgspec.Raw = ABSENT
    text: Never = 0

    def read(self) -> Content | None:
        for path, raw in ("tweet", self.tweet), ("like", self.like):
            if is_object(raw):
                return iter([Part(path, raw)])
        if not is_object(self.note_tweet):
            return None
        post = _decode_long_post(self.note_tweet)
        text = post.core.text if post.core else None
        tweet = checked_tweet(post.note_tweet_id, text and unescape(text), None, post.created_at)
        return iter([Part("noteTweet", self.note_tweet, tweet)])
