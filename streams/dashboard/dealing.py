"""Which posts Review asks each person about. No two people hold the same post."""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import cast

from msgspec.structs import replace

from ...core.labels import LABELS, Label
from ...core.report.store import Store
from ...core.search.watchlist import WatchList
from ...core.training.examples import text_keys
from ..kafka.deletions import Deletions
from ..models.feedback import Answered, about_each_topic
from ..models.review_records import Records, subjects
from ..schemas import Question
from .models import Models

_DEALT = 12  # posts at a time, to someone who has fewer questions than that left
_HELD_SECONDS = 30  # after a page last asked
_QUEUED = 500  # of the workers' questions, which are put in order only as often as that
_MOST_READ = 20_000  # of a topic's posts, in search of one that is no copy of a labelled text
# Posts in the order of their `draw` are a uniform sample. Of all traffic the store keeps the low draws, so
# topics start from the other end, or the same posts would come up for both.
_DRAW = """SELECT id, label, confidence, model, lang, retweet_of, author_id, text_at, text_bytes FROM tweets
ANTI JOIN (FROM corrections WHERE random AND topic = $topic) USING (id_hash, text_bytes)
WHERE {} AND label < 3 ORDER BY draw {}, id_hash LIMIT $size OFFSET $start"""
_OF_ALL_TRAFFIC, _OF_A_TOPIC = (
    _DRAW.format("first AND sampled AND NOT flood_in_all", "ASC"),
    _DRAW.format("topic = $topic AND NOT flood", "DESC"),
)
_TOPICS = """SELECT id, text_bytes, topic FROM tweets
WHERE id_hash IN (SELECT md5_number_lower(unnest($ids::VARCHAR[])))"""


class Dealer:
    """One thread at a time may use it."""

    def __init__(self, store: Store, models: Models, language: str) -> None:
        self._store, self._models, self._language = store, models, language
        self._hands: dict[str, tuple[float, list[Question]]] = {}  # by reviewer, with when each lapses
        self._queued: list[Question] = []
        self._queue_lapses = 0.0

    def hand(
        self,
        reviewer: str,
        queue: Records[Question],
        answered: Answered,
        deleted: Deletions,
        topics: WatchList,
    ) -> list[Question]:
        """The reviewer's open questions. Half of the new posts are of all traffic, and half of the topics."""
        now = time.monotonic()
        self._hands = {
            holder: (lapses, answered.open(deleted.remaining(hand)))
            for holder, (lapses, hand) in self._hands.items()
            if lapses > now or holder == reviewer
        }
        own = [each for each in self._hands.get(reviewer, (0, []))[1] if each.topic in (None, *topics.topics)]
        if len(own) < _DEALT:
            held = [question for _, hand in self._hands.values() for question in hand]
            taken = set(text_keys([question.text for question in held]))
            if now > self._queue_lapses:
                queue.catch_up()
                ours = (each for each in queue.standing(deleted) if each[1].lang == self._language)
                self._queued, self._queue_lapses = answered.in_order(ours)[:_QUEUED], now + _HELD_SECONDS
            general = [
                *deleted.remaining(self._queued),
                *islice(self._drawn(None, answered), _DEALT + len(held)),
            ]
            general = answered.in_order(zip(subjects(general), general, strict=True))
            counts = answered.random_labels + Counter(each.topic for each in held if each.random)
            posts = _in_turn(_untaken(iter(general), taken), self._evenly(topics, counts, answered, taken))
            own += answered.open(about_each_topic(self._with_topics(list(islice(posts, _DEALT)), topics)))
        self._hands[reviewer] = time.monotonic() + _HELD_SECONDS, own
        return own

    def _with_topics(self, questions: list[Question], topics: WatchList) -> list[Question]:
        """As the store has them, since topics may have been added or renamed after a worker asked."""
        ids = [question.id for question in questions]
        stored = set(self._store.rows(_TOPICS, ids=ids)) if ids and len(topics.topics) > 1 else set()
        return [
            replace(
                each,
                topics=[name for name in topics.topics if (each.id, len(each.text.encode()), name) in stored],
            )
            for each in questions
        ]

    def _evenly(
        self, topics: WatchList, counts: Counter[str | None], answered: Answered, taken: set[int]
    ) -> Iterator[Question]:
        """Each time from the topic with the fewest random labels, so that a small one gets its share."""
        stored = {name for (name,) in self._store.rows("SELECT DISTINCT topic FROM quarters")}
        draws = {
            name: _untaken(self._drawn(name, answered), taken) for name in topics.topics if name in stored
        }
        while draws:
            name = min(draws, key=counts.__getitem__)
            if question := next(draws[name], None):
                counts[name] += 1
                yield question
            else:
                del draws[name]

    def _drawn(self, topic: str | None, answered: Answered) -> Iterator[Question]:
        """Open questions on the stored posts of a topic, or of all traffic, in a random order."""
        start, size = 0, 4 * _DEALT
        while start < _MOST_READ:
            query = _OF_A_TOPIC if topic else _OF_ALL_TRAFFIC
            rows = self._store.table(query, topic=topic or "all", start=start, size=size)
            posts = chain.from_iterable(piece.to_pylist() for piece in self._store.with_text(rows))
            questions = [
                Question(
                    **{name: post[name] for name in ("id", "text", "model", "retweet_of", "author_id")},
                    lang=self._language,
                    label=cast(Label, LABELS[post["label"]]),
                    confidence=post["confidence"] or 0,
                    priority=0,
                    topic=topic,
                    random=True,
                )
                for post in posts
                if self._models.language_of(post["text"], post["lang"]) == self._language
            ]
            yield from answered.open(questions)
            if len(rows) < size:
                return
            start, size = start + size, 8 * size


def _untaken(questions: Iterator[Question], taken: set[int]) -> Iterator[Question]:
    """Those whose text nobody holds. Each is then taken."""
    for question in questions:
        if (key := text_keys([question.text])[0]) not in taken:
            taken.add(key)
            yield question


def _in_turn(first: Iterator[Question], second: Iterator[Question]) -> Iterator[Question]:
    for question in first:
        yield question
        yield from islice(second, 1)
    yield from second
