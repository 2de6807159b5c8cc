"""The watch list's editor. It changes one topic at a time, and never over a change that it has not seen."""

import threading
from typing import Any

import msgspec

from ...core.errors import SkipstreamError
from ...core.report import tweets
from ...core.report.store import Store
from ...core.search.topics import matching
from ...core.search.watchlist import MAX_TERM_LENGTH, Topic, WatchList, watch_list_of
from ..kafka.connection import Connection
from ..kafka.watchlist import get_watch_list, set_watch_list
from ..models.feedback import move_labels
from .answers import Nothing
from .filling import Filler

_PREVIEWED, _PREVIEWED_BYTES = 20_000, 8 << 20


class Draft(msgspec.Struct):
    """A topic as it was typed."""

    terms: list[str] = []
    exclude: list[str] = []
    query: str | None = None

    def checked(self) -> Topic:
        if any(not 0 < len(term) <= MAX_TERM_LENGTH for term in self.terms + self.exclude):
            raise SkipstreamError(f"a term has from 1 to {MAX_TERM_LENGTH} characters")
        try:
            return Topic(self.terms, self.exclude, self.query)
        except ValueError as error:
            raise SkipstreamError(str(error)) from error


class Edit(msgspec.Struct):
    """Puts `topic` in the place of the one that `was` there. Without a `topic` that one is removed."""

    was: str | None = None
    seen: Topic | None = None  # what that one was when the editor opened
    name: str = ""
    topic: Draft | None = None


class Outcome(msgspec.Struct):
    saved: bool
    theirs: Topic | None = None  # if not saved: what someone else has made of it, or None if it is gone


class Editor:
    def __init__(self, connection: Connection, store: Store, filler: Filler) -> None:
        self._connection, self._store, self._filler = connection, store, filler
        self._editing = threading.Lock()

    def topics(self, _: Nothing) -> list[tuple[str, Topic]]:
        """As pairs, because JavaScript would reorder names that are numbers."""
        return list(self._filler.watch_list.topics.items())

    def edit(self, edit: Edit) -> Outcome:
        new = {edit.name: edit.topic.checked()} if edit.topic else {}
        with self._editing:
            before = get_watch_list(self._connection) or WatchList()
            if (theirs := before.topics.get(edit.was or "")) != edit.seen:
                return Outcome(False, theirs)
            if new and edit.name != edit.was and edit.name in before.topics:
                raise SkipstreamError(f"there is already a topic named {edit.name}")
            topics: dict[str, Topic] = {}
            for name, topic in before.topics.items():
                topics |= new if name == edit.was else {name: topic}
            after = watch_list_of(msgspec.to_builtins(before) | {"topics": msgspec.to_builtins(topics | new)})
            set_watch_list(self._connection, after)
            self._filler.watch_list = after
            if new and edit.seen and edit.was not in (None, edit.name):
                move_labels(self._connection, str(edit.was), edit.name)
        return Outcome(True)

    def preview(self, draft: Draft) -> dict[str, Any]:
        rows = tweets.latest(self._store, _PREVIEWED, _PREVIEWED_BYTES)
        matches = rows.filter(matching(draft.checked(), rows))
        distinct = {row["text"]: row for row in reversed(matches.slice(0, 500).to_pylist())}
        newest = sorted(distinct.values(), key=lambda row: -row["place"])
        shown = list(map(tweets.shown, newest[: tweets.PAGE]))
        return {"read": len(rows), "matches": len(matches), "tweets": shown}
