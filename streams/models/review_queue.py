"""Which tweets a worker sends for review: the best it has seen, a few at a time, each text once."""

import bisect
from collections import OrderedDict
from collections.abc import Iterable
from itertools import cycle, zip_longest
from typing import cast

import msgspec
import numpy as np

from ...core.batch import tweets_in
from ...core.labels import LABELS, Label
from ...core.model.labelling import LabelledBatch
from ...core.recipes.sampling import MIX, REVIEW_STRATEGIES, STRATEGIES, Strategy
from ...core.text.tokens import fingerprints
from ...core.trends.matching import Matched
from ..kafka.connection import Connection
from ..schemas import Question
from .review_records import read_latest

POOL_SIZE = 1000
RANDOM_FIRST = 200  # labels: until there are this many, picked tweets teach no more than random ones
REMEMBERED_TEXTS = 200_000  # two weeks of the default budget
_MOST_OFFERED_BYTES = 1 << 20
_SAVED_SECONDS = 10  # of unspent budget; more would let a quiet hour be followed by a double one


class _Pool:
    """Candidates wait here, where better ones push them out."""

    def __init__(self, strategy: Strategy) -> None:
        self.strategy, self.is_random = strategy, strategy is STRATEGIES["random"]
        self.entries: list[tuple[float, int, Question]] = []  # priority, text key, question; the best last
        self.keys: set[int] = set()

    def threshold(self) -> float:
        return self.entries[0][0] if len(self.entries) >= POOL_SIZE else -np.inf

    def add(self, priority: float, key: int, question: Question) -> None:
        bisect.insort(self.entries, (priority, key, question))
        self.keys.add(key)
        if len(self.entries) > POOL_SIZE:
            self.pop(0)

    def pop(self, place: int = -1) -> tuple[int, Question]:
        _, key, question = self.entries.pop(place)
        self.keys.remove(key)
        return key, question


class ReviewQueue:
    """A pool for each strategy in the mix. They take turns, as the budget trickles in."""

    def __init__(
        self, budget_per_hour: float, strategy: str = MIX, asked: Iterable[int] = (), seed: int | None = None
    ) -> None:
        self._per_second = budget_per_hour / 3600
        self._pools = [_Pool(each) for each in REVIEW_STRATEGIES[strategy]]
        self._turns = cycle(self._pools)
        self._rng = np.random.default_rng(seed)
        self._asked = OrderedDict.fromkeys(asked)
        self._offered: list[tuple[LabelledBatch, Matched | None]] = []
        self._offered_bytes, self._allowance = 0, 0.0
        self._last_due: float | None = None

    def offer(self, batch: LabelledBatch, matched: Matched | None = None) -> None:
        """Small batches wait for each other, since a run of them costs far less than each would alone."""
        if self._per_second:
            self._offered.append((batch, matched))
            self._offered_bytes += batch.tokens.letters.nbytes
            if self._offered_bytes > _MOST_OFFERED_BYTES:
                self._consider_offered()

    def _consider_offered(self) -> None:
        for batch, matched in self._offered:
            self._consider(batch, matched)
        self._offered, self._offered_bytes = [], 0

    def _consider(self, batch: LabelledBatch, matched: Matched | None) -> None:
        """Once the pools are full, few batches cost more than a priority for each tweet."""
        for place, pool in enumerate(self._pools):
            priorities = pool.strategy(batch.probabilities, self._rng)
            rows = np.flatnonzero((priorities > pool.threshold()) & (batch.labels >= 0))
            if not len(rows):
                continue
            rows = rows[priorities[rows].argsort()]
            keys = fingerprints(batch.tokens, rows)
            # Each pool has its own part of the texts, or picking would thin the random one of hard tweets.
            own = keys % len(self._pools) == place
            best_rows = dict(zip(keys[own].tolist(), rows[own].tolist(), strict=True))
            new = [(float(priorities[best_rows[key]]), key) for key in best_rows.keys() - pool.keys]
            for priority, key in sorted(new, reverse=True):
                if priority <= pool.threshold():
                    break
                if key not in self._asked:
                    question = _question(batch, matched, best_rows[key], priority, pool.is_random)
                    pool.add(priority, key, question)

    def due(self, now: float, share: float = 1) -> list[tuple[bytes, bytes]]:
        """The records that the budget allows by `now`. Workers split it by their `share` of the stream."""
        self._consider_offered()
        seconds = 0 if self._last_due is None else now - self._last_due
        self._last_due = now
        rate = self._per_second * share
        self._allowance = min(self._allowance + seconds * rate, 1 + _SAVED_SECONDS * rate)
        records = []
        while self._allowance >= 1 and any(pool.entries for pool in self._pools):
            if (pool := next(self._turns)).entries:
                key, question = pool.pop()
                self._asked[key] = None
                self._allowance -= 1
                records.append((question.id.encode(), msgspec.json.encode(question)))
        while len(self._asked) > REMEMBERED_TEXTS:
            self._asked.popitem(last=False)
        return records


def in_asking_order(questions: list[Question], random_answers: int = 0) -> list[Question]:
    """Random tweets until there are enough to set the shares by. Then picked and random ones in turn."""
    ranked = sorted(questions, key=lambda question: -question.priority)
    random, picked = ([each for each in ranked if each.random == kind] for kind in (True, False))
    first = max(RANDOM_FIRST - random_answers, 0)
    return random[:first] + [each for pair in zip_longest(picked, random[first:]) for each in pair if each]


def open_queue(connection: Connection, budget_per_hour: float, strategy: str = MIX) -> ReviewQueue:
    """A queue that does not repeat what is in the review topic."""
    asked = read_latest(connection, "review", Question)[0] if budget_per_hour else ()
    return ReviewQueue(budget_per_hour, strategy, [key for key, _ in asked])


def _question(
    batch: LabelledBatch, matched: Matched | None, row: int, priority: float, random: bool
) -> Question:
    [post] = tweets_in(batch.posts.slice(row, 1))
    model, label = batch.models[batch.model_indices[row]], batch.labels[row]
    return Question(
        id=post.id,
        text=post.text,
        lang=model.languages[batch.language_indices[row]],
        label=cast(Label, LABELS[label]),
        confidence=round(float(batch.probabilities[row, label]), 4),
        priority=round(priority, 4),
        model=model.version,
        topics=_topics(matched, row) if matched else [],
        random=random,
        retweet_of=post.retweet_of,
        author_id=post.author_id,
    )


def _topics(matched: Matched, row: int) -> list[str]:
    first, stop = matched.mention_rows.searchsorted([row, row + 1])
    return [matched.watched.names[number] for number in matched.topics[first:stop]]
