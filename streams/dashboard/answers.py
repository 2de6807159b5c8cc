"""What the live page asks about tweets. Each method takes a checked request, and may block."""

import time
from itertools import groupby
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
import numpy as np

from ...core.errors import SkipstreamError
from ...core.report import figures, tweets
from ...core.report.authors import top_authors
from ...core.report.periods import UTC, cut, step_for
from ...core.report.store import Store
from ...core.report.tables import QUARTER
from ...core.report.tweets import Second, Selection
from ...core.search.themes import find_themes
from ...core.search.topics import matching
from ...core.search.watchlist import Topic
from ..kafka.connection import Connection
from ..models.registry import BUNDLED_LANGUAGE
from ..schemas import Text
from .filling import Filler
from .models import Models

MOST_TEXTS = 1_000
_STEPS, _TWEETS_A_STEP = (32, 100), 10  # a quiet topic gets longer steps, so that its chart is not all noise


class Nothing(msgspec.Struct):
    pass


class View(msgspec.Struct):
    start: Second
    end: Second
    zone: str = "UTC"
    topic: str | None = None


class HeldPost(msgspec.Struct):
    id: str
    retweet_of: str | None = None
    author_id: str | None = None


class ClassifyRequest(msgspec.Struct, forbid_unknown_fields=True):
    text: Text | None = None
    texts: Annotated[list[Text], msgspec.Meta(max_length=MOST_TEXTS)] | None = None
    lang: Annotated[str, msgspec.Meta(max_length=64)] | None = None


class Answers:
    def __init__(self, connection: Connection, store: Store, filler: Filler, models: Models) -> None:
        self._connection, self._store, self._filler, self._models = connection, store, filler, models

    def warm_up(self) -> None:
        """Load the compiled code and the word counts, which the first reader would otherwise wait for."""
        texts = [f"my {thing} was late again {number}" for number in range(20) for thing in ("train", "bus")]
        self._models.words(self._models.active[BUNDLED_LANGUAGE].version, texts)
        find_themes(texts, np.arange(len(texts)) % 2, Topic(["bus"]))
        matching(Topic(query="lat*"), texts)
        self.classify(ClassifyRequest(texts[0]))

    def state(self, _: Nothing) -> dict[str, Any]:
        names = list(self._filler.watch_list.topics)
        span = figures.span(self._store)
        return {"now": int(time.time()), "span": span, "names": names, "problem": self._filler.problem}

    def overview(self, view: View) -> dict[str, Any]:
        if view.start >= view.end:
            raise SkipstreamError("the period must end after it starts")
        start, end, least = view.start, view.end, 1
        if start < (detail_from := self._store.value("SELECT detail_from FROM store")):
            # All that is left of those days is by the quarter.
            start, least = start - start % QUARTER, QUARTER
            end += -end % QUARTER * (end < detail_from)
        names = [view.topic] if view.topic else self._filler.watch_list.names
        totals = figures.series(self._store, [start, end], view.topic)
        busiest = max(totals[name].sum() for name in names[1:] or names)
        most = int(np.clip(busiest // _TWEETS_A_STEP, *_STEPS))
        period = cut(start, end, step_for(end - start, most, least), _zone(view.zone))
        topics = figures.figures(self._store, period, names)
        return figures.overview(period, topics, figures.alerts(self._store, start, end, view.topic))

    def themes(self, selection: Selection) -> dict[str, Any]:
        return tweets.themes(self._store, selection, self._filler.watch_list.topics.get(selection.topic))

    def authors(self, selection: Selection) -> dict[str, Any]:
        return top_authors(self._store, selection)

    def tweets(self, selection: Selection) -> dict[str, Any]:
        page, topic = tweets.page(self._store, selection), self._filler.watch_list.topics.get(selection.topic)
        for version, run in groupby(page["tweets"], lambda tweet: tweet["model"]):
            own = list(run)
            marked = self._models.words(version, [tweet["text"] for tweet in own], topic)
            for tweet, words in zip(own, marked, strict=True):
                tweet["words"] = words
        return page

    def deleted(self, posts: list[HeldPost]) -> set[str]:
        """A page that is left open asks about the tweets that it holds."""
        remaining = self._filler.deleted.remaining(posts) if self._filler.deleted else posts
        return {post.id for post in posts} - {post.id for post in remaining}

    def classify(self, asked: ClassifyRequest) -> dict[str, Any]:
        if asked.texts is not None and asked.text is None:
            return {"results": self._models.classify(asked.texts, asked.lang)}
        if asked.text is None or asked.texts is not None:
            raise SkipstreamError('send either {"text": "..."} or {"texts": ["...", ...]}')
        (result,) = self._models.classify([asked.text], asked.lang)
        return result | {"words": self._models.words(result["model"], [asked.text])[0]}


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):  # a browser that hides its zone says "Etc/Unknown"
        return UTC
