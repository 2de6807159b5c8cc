"""Records of the labelled topic, on their way into the store."""

from collections.abc import Iterable, Mapping
from operator import attrgetter

import numpy as np
import pyarrow as pa

from ...core.batch import SCHEMA, to_texts
from ...core.labels import LABELS
from ...core.language import language_of_tag
from ...core.report.periods import LAST_SECOND
from ...core.report.store import ARRIVING, FLOOD_KEYS, Store
from ...core.report.tables import SKIPPED, UNREAD
from ...core.text.scanner import scan
from ...core.trends.flood_keys import flood_keys
from ...core.tweet import Labelled
from ..kafka.deletions import Deletions
from ..schemas import EDIT_HEADER, decode
from ..transport.reader import Record
from ..transport.records import OFFSET_HEADER, raw_timestamp

LABEL_NUMBERS: dict[str | None, int] = {label: number for number, label in enumerate(LABELS)}

Read = list[tuple[Labelled, Record]]
Names = Mapping[str, str | None]  # what a worker's name for a topic has become, or None to pass it over


def read_posts(records: Iterable[Record]) -> Read:
    """Records that no worker wrote are passed over."""
    return [(post, record) for record in records if (post := decode("labelled", record.value))]


def rename_topics(read: Read, names: Names) -> Read:
    for post, _ in read if names else ():
        if post.topics and not names.keys().isdisjoint(post.topics):
            toward = post.toward or {}
            post.toward = {new: toward.get(old, "") for old in post.topics if (new := names.get(old, old))}
            post.topics = list(post.toward)
    return read


def store_posts(store: Store, read: Read, deleted: Deletions, history: int = 0) -> None:
    """`history` numbers an attempt at one. A post that an earlier attempt had is no repeat."""
    edits = [pair for pair in read if EDIT_HEADER in pair[1].headers]
    if posts := [pair for pair in read if EDIT_HEADER not in pair[1].headers] if edits else read:
        store.add(_arriving(posts, deleted, f"{history} " if history else ""), is_history=history > 0)
    if edits:
        store.edit(_arriving(edits, deleted, ""))


def _language_without_one(tweet: Labelled) -> str | None:
    """For a skipped tweet, and for a record from before they named their language."""
    if tweet.label:
        return language_of_tag(tweet.lang) or "en"
    return UNREAD if tweet.skipped == "language" else None


def _arriving(read: Read, deleted: Deletions, prefix: str) -> pa.Table:
    tweets = [tweet for tweet, _ in read]
    own = {
        name: list(map(attrgetter(name), tweets)) for name in (*SCHEMA.names, "confidence", "model", "topics")
    }
    gone = deleted.among(own["id"], own["retweet_of"], own["author_id"])
    millis = np.array([raw_timestamp(record) for _, record in read], np.int64).clip(0, 1000 * LAST_SECOND - 1)
    own["lang"] = [tweet.language or _language_without_one(tweet) for tweet in tweets]
    posts = pa.record_batch({name: own[name] for name in SCHEMA.names}, schema=SCHEMA)
    keys = flood_keys(posts, scan(to_texts(posts["text"])), millis)
    columns = {
        **dict(zip((*SCHEMA.names, *FLOOD_KEYS), (*posts.columns, *keys.T), strict=True)),
        "millis": millis,
        "origin": [f"{prefix}{each.partition} {dict(each.headers).get(OFFSET_HEADER)!r}" for _, each in read],
        "label": [LABEL_NUMBERS.get(tweet.label, SKIPPED) for tweet in tweets],
        "toward": [
            [LABEL_NUMBERS.get(tweet.toward.get(name)) for name in tweet.topics or ()]
            if tweet.toward
            else None
            for tweet in tweets
        ],
        "deleted": [id in gone for id in own["id"]],
    }
    return pa.table(own | columns, schema=ARRIVING)
