"""Adds up every worker's digests, closes windows, and says what to publish and what to save."""

from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..labels import NEGATIVE, NEUTRAL, POSITIVE
from .digest import COLUMNS, Digest, to_array, to_bytes
from .drivers import explain
from .events import Alert, Example, Trend
from .judges import Judges
from .matching import Watched, hash_of
from .progress import Progress, Span
from .store import Change, Read, WindowStore, load, stored
from .swaps import Models, Swaps
from .window import Window

MAX_TRENDS = 8_000  # in a checkpoint, so that a backlog's windows leave time for labelling between them
_LISTS_KEPT = 8
_PROGRESS, _DETECTORS, _LISTS = b"progress", b"detectors", b"lists"
_EVERY_COLUMN = tuple(range(len(COLUMNS)))
_BLAMED = {"burst": _EVERY_COLUMN, "more_negative": (NEGATIVE,), "less_negative": (NEUTRAL, POSITIVE)}


class Stragglers(NamedTuple):
    """Tweets whose time had passed when they came."""

    late: int = 0  # their windows were closed
    held: int = 0  # their windows had been empty, and are counted now
    oldest: int = 0  # the start of the earliest such window

    def plus(self, other: "Stragglers") -> "Stragglers":
        oldest = min((own.oldest for own in (self, other) if own.late or own.held), default=0)
        return Stragglers(self.late + other.late, self.held + other.held, oldest)


class Checkpoint(NamedTuple):
    """Publish the trends and alerts, then store `changes` in order. A crash at any point is safe."""

    trends: list[Trend]
    alerts: list[Alert]
    changes: list[Change]
    stragglers: Stragglers


class Tracker:
    """Resumes from what `read` finds in the table. It must then get every digest since that was stored."""

    def __init__(
        self, watched: Watched, partitions: int, read: Read, models: Callable[[], Models] = dict
    ) -> None:
        """`models` gives those that the worker now labels with."""
        self._progress = load(read(_PROGRESS), Progress)
        self._progress.watermarks = dict.fromkeys(range(partitions), 0.0) | self._progress.watermarks
        self._judges = load(read(_DETECTORS), Judges)
        self._progress.migrate(self._judges.judged)
        self._lists = load(read(_LISTS), dict[int, bytes])  # the definitions of each, by its fingerprint
        self._windows = WindowStore(watched, read)
        self._unsaved: set[bytes] = set()
        self._trends: list[Trend] = []
        self._alerts: list[Alert] = []
        self._stragglers = Stragglers()
        self._calm: dict[str, deque[Example]] = {}
        self._swaps = Swaps(models)
        self.follow(watched)

    @property
    def is_behind(self) -> bool:
        """Whether windows are waiting for another checkpoint."""
        return bool(self._progress.due)

    def follow(self, watched: Watched) -> None:
        """Publish the topics of this list from now on."""
        self.watched = watched
        self._windows.follow(watched)
        self._remember(to_bytes(watched.definitions))
        self._judges.redefine(dict(zip(watched.names, watched.definitions.tolist(), strict=True)))
        room = 4 * watched.watch_list.examples_kept
        calm = {name: deque(own, room) for name, own in self._calm.items() if name in self._judges.topics}
        self._calm = defaultdict(lambda: deque(maxlen=room), calm)

    def add(self, record: list[Digest]) -> None:
        fingerprint = self.watched.fingerprint
        for digest in record:
            if digest.definitions:
                fingerprint = self._remember(digest.definitions)
            if self._progress.follow(digest) or digest.parts or digest.finish:
                self._unsaved.add(_PROGRESS)  # a heartbeat alone is not worth storing
            self._count(digest, fingerprint)
            self._progress.advance(digest)
            self._close_due()

    def checkpoint(self, *, everything: bool = False) -> Checkpoint:
        """What changed since the checkpoint before, which must be in the table by now."""
        progress = self._progress
        self._close_due()
        waiting = (start for start, _ in progress.open if start >= self._judges.judged)
        self._judge_silence(min([progress.closed, *waiting]))
        values = {_LISTS: self._lists, _DETECTORS: self._judges, _PROGRESS: progress}
        own = [(key, stored(value)) for key, value in values.items() if everything or key in self._unsaved]
        windows, deletions = self._windows.changes(progress.open if everything else ())
        checkpoint = Checkpoint(self._trends, self._alerts, [*windows, *own, *deletions], self._stragglers)
        self._unsaved, self._trends, self._alerts, self._stragglers = set(), [], [], Stragglers()
        return checkpoint

    def _remember(self, definitions: bytes) -> int:
        fingerprint = hash_of(definitions)
        if fingerprint not in self._lists:
            self._lists = dict([*self._lists.items(), (fingerprint, definitions)][-_LISTS_KEPT:])
            self._unsaved.add(_LISTS)
        return fingerprint

    def _count(self, digest: Digest, fingerprint: int) -> None:
        progress = self._progress
        seen = progress.seen.get(digest.partition, -1)
        for part in digest.parts:
            span, positions = (part.start, part.end), to_array(part.positions)
            progress.seen[digest.partition] = max(progress.seen.get(digest.partition, -1), int(positions[-1]))
            if admitted := progress.admits(span, digest.time):
                self._windows.to_change(span).add(digest, part, fingerprint)
            if part.end <= progress.closed and (new := int((positions > seen).sum())):
                late = 0 if admitted else new
                progress.late += late
                self._stragglers = self._stragglers.plus(Stragglers(late, new - late, part.start))

    def _close_due(self) -> None:
        progress = self._progress
        while progress.due and len(self._trends) < MAX_TRENDS:
            span = progress.take_due()
            window = self._windows.take(span)
            trends = window.trends(*span, self._whole_topics(span, window))
            trends[0].late, progress.late = progress.late, 0
            progress.mixed.discard(span)
            self._trends += trends
            # Or else it is out of turn, or a crash came between storing the detectors and the progress.
            if span[1] > self._judges.judged:
                self._judge_silence(span[0])
                self._judge(window, trends)
            self._unsaved |= {_DETECTORS, _PROGRESS}

    def _whole_topics(self, span: Span, window: Window) -> np.ndarray:
        """A topic is whole if every list that had a hand in the window defines it as this one does."""
        whole = np.full(len(self.watched.names), self._progress.is_whole(span))
        for fingerprint in window.lists - {self.watched.fingerprint}:
            whole[1:] &= np.isin(self.watched.definitions[1:], to_array(self._lists.get(fingerprint, b"")))
        return whole

    def _judge(self, window: Window, trends: list[Trend]) -> None:
        watch_list = self.watched.watch_list
        if swap := self._swaps.in_window(trends[0].models, self._calm):
            for topic in swap.steps.keys() & self._judges.topics:
                self._judges.topics[topic].mood.take_step(swap.steps[topic], swap.before, swap.after)
        for alert in self._judges.judge(trends, watch_list, window.readers()):
            if alert.kind in _BLAMED:
                sample = window.sample(self.watched.numbers[alert.topic], _BLAMED[alert.kind])
                explain(alert, sample, self._calm[alert.topic], watch_list.topics.get(alert.topic))
            self._alerts.append(alert)
        for number, trend in enumerate(trends):
            detectors = self._judges.topics.get(trend.topic)
            if trend.tweets and detectors and not (detectors.volume.resting or detectors.mood.resting):
                self._calm[trend.topic].extend(window.sample(number, _EVERY_COLUMN))

    def _judge_silence(self, until: int) -> None:
        judges = self._judges
        since = max(judges.judged, judges.quiet)
        if until > since and self._progress.is_whole((since, until)):
            if alerts := judges.judge_silence(until, self.watched.watch_list):
                self._alerts += alerts
                self._unsaved.add(_DETECTORS)
        else:  # nobody was listening
            judges.quiet = max(since, until - until % max(1, judges.window_seconds))
