"""What the live page asks about tweets. Each method takes a checked request, and may block."""

import time
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
import numpy as np
from msgspec.structs import replace

from ...core.errors import SkipstreamError
from ...core.report import checked, figures, tweets
from ...core.report.authors import top_authors
from ...core.report.document import Contents, Timeline, report_html
from ...core.report.periods import MOST_STEPS, UTC, cut, offered_steps, step_for
from ...core.report.rising import find_rising
from ...core.report.store import Store
from ...core.report.tables import QUARTER
from ...core.report.tweets import Second, Selection
from ...core.search.themes import find_themes
from ...core.search.topics import matching
from ...core.search.watchlist import Topic
from ..kafka.connection import Connection
from ..models.registry import BUNDLED_LANGUAGE
from ..schemas import Text
from .backlog import Backlog
from .filling import Filler
from .models import Models

MOST_TEXTS = 1_000
_STEPS, _TWEETS_A_STEP = (
    (32, MOST_STEPS),
    10,
)  # a quiet topic gets longer steps, so that its chart is not all noise


class Nothing(msgspec.Struct):
    pass


class View(msgspec.Struct):
    start: Second
    end: Second
    zone: str = "UTC"
    topic: str | None = None
    lang: str = ""
    step: int = 0  # if it is not among those on offer, one is chosen


class Export(Selection):
    zone: str = "UTC"
    part: Annotated[str, msgspec.Meta(max_length=200)] = ""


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
        self.backlog = Backlog(connection, filler.stopping)

    def warm_up(self) -> None:
        """Load the compiled code and the word counts, which the first reader would otherwise wait for."""
        texts = [f"my {thing} was late again {number}" for number in range(20) for thing in ("train", "bus")]
        self._models.words(self._models.active[BUNDLED_LANGUAGE].version, texts)
        find_themes(texts, np.arange(len(texts)) % 2, Topic(["bus"]))
        matching(Topic(query="lat*"), texts)
        self.classify(ClassifyRequest(texts[0]))

    def state(self, _: Nothing) -> dict[str, Any]:
        return {
            "now": int(time.time()),
            "span": figures.span(self._store),
            "names": list(self._filler.watch_list.topics),
            "problem": self._filler.problem,
            "history": self._filler.history,
            "waiting": self.backlog.waiting,
        }

    def languages(self, _: Nothing) -> list[str]:
        return figures.languages(self._store)

    def overview(self, view: View) -> dict[str, Any]:
        """`as_of` lets a list be of just the tweets that these figures count."""
        start, end, usual, least, zone = self._timeline(view)
        steps = offered_steps(end - start, usual, least)
        period = cut(start, end, view.step if view.step in steps else usual, zone or UTC)
        names = [view.topic] if view.topic else self._filler.watch_list.names
        topics, as_of = figures.between_batches(
            self._store, lambda: figures.figures(self._store, period, names, view.lang)
        )
        topics = self._estimated(topics, start, end, view.lang)
        alerts = figures.alerts(self._store, start, end, view.topic)
        return period._asdict() | {"steps": steps, "topics": topics, "alerts": alerts, "as_of": as_of}

    def _estimated(
        self, topics: list[figures.Figures], start: int, end: int, lang: str = ""
    ) -> list[figures.Figures]:
        return checked.with_estimates(self._store, topics, start, end, checked.from_review(self._store), lang)

    def _timeline(self, view: View) -> Timeline:
        if view.start >= view.end:
            raise SkipstreamError("The period must end after it starts.")
        start, end, least = view.start, view.end, 1
        if start < (detail_from := self._store.value("SELECT detail_from FROM store")):
            # All that is left of those days is by the quarter.
            start, least = start - start % QUARTER, QUARTER
            end += -end % QUARTER * (end < detail_from)
        names = [view.topic] if view.topic else self._filler.watch_list.names
        totals = figures.series(self._store, [start, end], view.topic)
        busiest = max(totals[name].sum() for name in names[1:] or names)
        most = int(np.clip(busiest // _TWEETS_A_STEP, *_STEPS))
        return Timeline(start, end, step_for(end - start, most, least), least, _zone(view.zone))

    def report(self, view: View) -> str:
        """The page that `skipstream report` makes of a file, for a period of the stream."""
        store, watch_list, timeline = self._store, self._filler.watch_list, self._timeline(view)
        start, end = timeline.start, timeline.end
        whole = Selection(start=start, end=end, as_of=store.value("SELECT added FROM store"))
        own = {name: replace(whole, topic=name) for name in watch_list.names}
        waiting = self.backlog.waiting
        contents = Contents(
            "Sentiment report",
            ", ".join(dict.fromkeys(model.version for model in self._models.active.values())),
            [f"Left out, as no worker had labelled them yet: {waiting:,} tweets."] * bool(waiting),
            whole,
            timeline,
            self._estimated(figures.figures(store, cut(start, end, timeline.step), list(own)), start, end),
            figures.alerts(store, start, end, None),
            {name: self.themes(selection) for name, selection in own.items()},
            {name: self.authors(selection) for name, selection in own.items()},
        )
        return report_html(store, contents, watch_list, self._models.words)

    def extent(self, selection: Selection) -> dict[str, int]:
        return tweets.extent(self._store, selection)

    def count(self, selection: Selection) -> dict[str, Any]:
        return tweets.count(self._store, selection)

    def export(self, asked: Export) -> Iterator[bytes]:
        return tweets.as_csv(self._store, asked, _zone(asked.zone), asked.part)

    def themes(self, selection: Selection) -> dict[str, Any]:
        return tweets.themes(self._store, selection, self._filler.watch_list.topics.get(selection.topic))

    def rising(self, view: View) -> dict[str, Any]:
        return find_rising(self._store, view.start, view.end, self._filler.watch_list)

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
