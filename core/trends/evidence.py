"""What is behind an alert: the themes and examples by which its tweets differ from calm ones."""

import random
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from ..labels import LABELS
from ..search.themes import gained_themes
from ..search.watchlist import Topic
from .events import Alert, Example
from .history import DAY

TERMS, EXAMPLES = 6, 3
# The labels of the tweets that each kind of alert is about. A skipped tweet has none.
LABELS_BEHIND: dict[str, tuple[str | None, ...]] = {
    "burst": (*LABELS, None),
    "more_negative": ("negative",),
    "less_negative": ("neutral", "positive"),
}


class Samples:
    """One topic's latest tweets, and its calm ones from about the last day. Each has its window's start."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._latest: deque[tuple[int, Example]] = deque(maxlen=size)
        self._calm: list[tuple[int, Example]] = []

    def resize(self, size: int) -> None:
        self._size, self._latest, self._calm = size, deque(self._latest, size), self._calm[:size]

    def add(self, start: int, end: int, sample: Sequence[Example], is_calm: bool) -> None:
        """`sample` is of one window, and in random order."""
        dated = [(start, example) for example in sample]
        self._latest += dated
        if is_calm:
            room = self._size - len(self._calm)
            self._calm += dated[:room]
            replaced = int(self._size * (end - start) / DAY + random.random())
            for newer in dated[room : room + replaced]:
                self._calm[random.randrange(self._size)] = newer

    def since(self, start: int) -> list[Example]:
        """The newest first."""
        return [example for time, example in reversed(self._latest) if time >= start]

    def calm(self, before: float = np.inf) -> list[Example]:
        return [example for time, example in self._calm if time < before]


def explain(alert: Alert, sample: Iterable[Example], calm: Iterable[Example], topic: Topic | None) -> None:
    """Give the alert the themes that gained most, and the tweets that have most of them.

    Like is compared with like: the complaints that a topic always has are not why it is more negative.
    """
    labels = LABELS_BEHIND.get(alert.kind, ())
    behind, usual = ([example for example in own if example.label in labels] for own in (sample, calm))
    if not behind:
        return
    themes, weights = gained_themes([own.text for own in behind], [own.text for own in usual], topic, TERMS)
    alert.terms = themes
    ranked = [behind[row] for row in np.argsort(-weights, kind="stable") if weights[row] or not themes]
    alert.examples = list({example.text: example for example in ranked}.values())[:EXAMPLES]
