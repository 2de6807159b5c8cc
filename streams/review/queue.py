"""Which tweets a worker sends for review: the best it has seen, a few at a time, each text once."""

import bisect
from collections import OrderedDict
from collections.abc import Iterable
from typing import cast

import msgspec
import numpy as np

from ...core.labelling import LabelledBatch
from ...core.labels import LABELS, Label
from ...core.sampling import PAPERS_STRATEGY, STRATEGIES
from ...core.text.tokens import fingerprints
from ..kafka.connection import Connection
from ..schemas import Question
from .records import read_latest

POOL_SIZE = 1000
REMEMBERED_TEXTS = 200_000  # two weeks of the default budget
_SAVED_SECONDS = 10  # of unspent budget; more would let a quiet hour be followed by a double one


class ReviewQueue:
    """Candidates wait in a pool, where better ones push them out, while the budget trickles in."""

    def __init__(
        self, budget_per_hour: float, strategy: str = PAPERS_STRATEGY, asked: Iterable[int] = ()
    ) -> None:
        self._per_second = budget_per_hour / 3600
        self._strategy = STRATEGIES[strategy]
        self._rng = np.random.default_rng()
        self._pool: list[tuple[float, int, Question]] = []  # priority, text key, question; the best last
        self._pooled: set[int] = set()
        self._asked = OrderedDict.fromkeys(asked)
        self._allowance = 0.0
        self._last_due: float | None = None

    def offer(self, batch: LabelledBatch) -> None:
        """Consider a batch. Once the pool is full, few batches cost more than one comparison a tweet."""
        if not self._per_second:
            return
        priorities = self._strategy(batch.probabilities, self._rng)
        rows = np.flatnonzero((priorities > self._threshold()) & (batch.labels >= 0))
        if not len(rows):
            return
        keys = fingerprints(batch.tokens)
        for row in rows[np.argsort(-priorities[rows])]:
            priority, key = float(priorities[row]), int(keys[row])
            if priority <= self._threshold():
                break
            if key not in self._pooled and key not in self._asked:
                bisect.insort(self._pool, (priority, key, _question(batch, row, priority)))
                self._pooled.add(key)
                if len(self._pool) > POOL_SIZE:
                    self._pooled.remove(self._pool.pop(0)[1])

    def due(self, now: float, share: float = 1) -> list[tuple[bytes, bytes]]:
        """The records that the budget allows by `now`. Workers split it by their `share` of the stream."""
        seconds = 0 if self._last_due is None else now - self._last_due
        self._last_due = now
        rate = self._per_second * share
        self._allowance = min(self._allowance + seconds * rate, 1 + _SAVED_SECONDS * rate)
        records = []
        while self._pool and self._allowance >= 1:
            _, key, question = self._pool.pop()
            self._pooled.remove(key)
            self._asked[key] = None
            self._allowance -= 1
            records.append((question.id.encode(), msgspec.json.encode(question)))
        while len(self._asked) > REMEMBERED_TEXTS:
            self._asked.popitem(last=False)
        return records

    def _threshold(self) -> float:
        return self._pool[0][0] if len(self._pool) >= POOL_SIZE else -np.inf


def open_queue(
    connection: Connection, budget_per_hour: float, strategy: str = PAPERS_STRATEGY
) -> ReviewQueue:
    """A queue that does not repeat what is in the review topic."""
    asked = read_latest(connection, "review", Question)[0] if budget_per_hour else ()
    return ReviewQueue(budget_per_hour, strategy, asked)


def _question(batch: LabelledBatch, row: int, priority: float) -> Question:
    tweet, model, label = batch.tweets[row], batch.models[batch.readers[row]], batch.labels[row]
    return Question(
        id=tweet.id,
        text=tweet.text,
        lang=model.language,
        label=cast(Label, LABELS[label]),
        confidence=round(float(batch.probabilities[row, label]), 4),
        priority=round(priority, 4),
        model=model.version,
    )
