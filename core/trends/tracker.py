"""Adds up every worker's digests, closes windows, and says what to publish and what to save."""

from collections import Counter
from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..labels import LABELS
from .detectors import LONGEST_GAP_SECONDS
from .digest import Digest, Part, to_array, to_bytes
from .events import Alert, Trend
from .evidence import LABELS_BEHIND, Samples, explain
from .floods import CAPACITY, Floods, mentions_of
from .matching import Watched, hash_of
from .progress import Progress, Span
from .saved_detectors import SavedDetectors
from .store import Change, Read, WindowStore, load, stored
from .swaps import Models, Swaps
from .window import Window

MAX_TRENDS = 8_000  # in a checkpoint, so that a backlog's windows leave time for labelling between them
_LISTS_KEPT = 8
_PLACES_A_SECOND = 1 << 20  # a mention's place is its window's start, and then its length
_PROGRESS, _DETECTORS, _LISTS = b"progress", b"detectors", b"lists"


class Stragglers(NamedTuple):
    """Tweets whose time had passed when they came."""

    late: int = 0  # their windows were past revising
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
    counted: Counter[tuple[str, str]]  # by topic and label: the tweets that no earlier trend had


class Tracker:
    """Resumes from what `read` finds in the table. It must then get every digest since that was stored."""

    def __init__(
        self, watched: Watched, partitions: int, read: Read, models: Callable[[], Models] = dict
    ) -> None:
        """`models` gives those that the worker now labels with."""
        self._progress = load(read(_PROGRESS), Progress)
        self._progress.watermarks = dict.fromkeys(range(partitions), 0.0) | self._progress.watermarks
        self._saved = SavedDetectors(watched, read)
        self._detectors = self._saved.detectors
        self._detectors.keys_of = self._keys_of
        self._progress.migrate(self._detectors.judged)
        self._lists = load(read(_LISTS), dict[int, bytes])  # the definitions of each, by its fingerprint
        self._windows = WindowStore(watched, read)
        self._floods = Floods(CAPACITY, self._progress.mentions, lambda page: read(self._page_key(page)))
        self._unsaved: set[bytes] = set()
        self._trends: list[Trend] = []
        self._alerts: list[Alert] = []
        self._stragglers = Stragglers()
        self._counted: Counter[tuple[str, str]] = Counter()
        self._samples: dict[int, Samples] = {}  # by `Watched.subjects`
        self._swaps = Swaps(models)
        self.follow(watched)

    @property
    def is_behind(self) -> bool:
        """Whether windows are waiting for another checkpoint."""
        return bool(self._progress.due or self._progress.outdated)

    def follow(self, watched: Watched) -> None:
        """Publish the topics of this list from now on."""
        self.watched = watched
        self._windows.follow(watched)
        self._remember(to_bytes(watched.definitions))
        self._detectors.follow(watched)
        size = 4 * watched.watch_list.examples_kept
        self._samples = {own: self._samples.get(own) or Samples(size) for own in watched.subjects.tolist()}
        for samples in self._samples.values():
            samples.resize(size)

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
        while progress.outdated and len(self._trends) < MAX_TRENDS:
            progress.outdated.remove(span := min(progress.outdated))
            self._publish(span, None)
            self._windows.set_aside(span)
        for span in progress.revisable - progress.outdated:
            if progress.is_final(span):
                self._delete(span)
        judged, quiet = self._detectors.judged, self._detectors.quiet
        until = min([progress.closed, *(start for start, _ in progress.open if start >= judged)])
        if until <= max(judged, quiet) + LONGEST_GAP_SECONDS:  # tweets older than that were a replay
            self._judge_gap(until)
        windows, deletions = self._windows.changes(progress.open | progress.revisable if everything else ())
        changes = windows + (self._saved.changes() if everything or _DETECTORS in self._unsaved else [])
        if pages := self._floods.unsaved(everything=everything):
            progress.mentions, progress.mentions_copy = (
                self._floods.size,
                progress.mentions_copy ^ (0 in pages),
            )
            changes += [(self._page_key(page), content) for page, content in pages.items()]
        values = {_LISTS: self._lists, _PROGRESS: progress}
        changes += [
            (key, stored(value)) for key, value in values.items() if everything or key in self._unsaved
        ]
        checkpoint = Checkpoint(
            self._trends, self._alerts, changes + deletions, self._stragglers, self._counted
        )
        self._unsaved, self._trends, self._alerts = set(), [], []
        self._stragglers, self._counted = Stragglers(), Counter()
        return checkpoint

    def _page_key(self, page: int) -> bytes:
        return b"mentions/%d/%d" % (self._progress.mentions_copy, page)

    def _remember(self, definitions: bytes) -> int:
        fingerprint = hash_of(definitions)
        if fingerprint not in self._lists:
            self._lists = dict([*self._lists.items(), (fingerprint, definitions)][-_LISTS_KEPT:])
            self._unsaved.add(_LISTS)
        return fingerprint

    def _count(self, digest: Digest, fingerprint: int) -> None:
        progress = self._progress
        seen = progress.seen.get(digest.partition, -1)
        mentions: list[np.ndarray] = []
        for part in digest.parts:
            span, positions = (part.start, part.end), to_array(part.positions)
            progress.seen[digest.partition] = max(progress.seen.get(digest.partition, -1), int(positions[-1]))
            new = int((positions > seen).sum())
            if not new and span in progress.revisable:
                continue
            if admitted := progress.admits(span, digest.time):
                self._windows.to_change(span).add(digest, part, fingerprint)
                mentions += _mentions(part, len(positions) - new) if part.flood_keys else ()
            if new and not admitted:
                progress.late += new
                self._stragglers = self._stragglers.plus(Stragglers(new, 0, part.start))
            elif new and span in progress.held:
                self._stragglers = self._stragglers.plus(Stragglers(0, new, part.start))
        if mentions:
            self._take_out(self._floods.add(np.concatenate(mentions)), digest.partition)

    def _take_out(self, flooded: np.ndarray, partition: int) -> None:
        """A flood's first tweets may be in windows that are published, which are then revised."""
        progress = self._progress
        for place in np.unique(flooded["place"]).tolist():
            start, seconds = divmod(place, _PLACES_A_SECOND)
            if (span := (start, start + seconds)) in progress.revisable:
                progress.outdated.add(span)
            elif span not in progress.open:
                continue
            own = flooded.compress(flooded["place"] == place)
            taken = self._windows.to_change(span).take_out(own, partition, progress.seen[partition])
            if span in progress.revisable:
                self._detectors.baselines.take_back(start, taken)
                self._unsaved.add(_DETECTORS)

    def _keys_of(self, topic: int, start: int, end: int) -> np.ndarray:
        id = int(self.watched.ids[topic]) if topic else 0
        return self._floods.keys_between(id, start * _PLACES_A_SECOND, end * _PLACES_A_SECOND)

    def _close_due(self) -> None:
        progress = self._progress
        while progress.due and len(self._trends) < MAX_TRENDS:
            span, late, progress.late = progress.take_due(), progress.late, 0
            window, whole = self._publish(span, late)
            # An older window is out of turn, or was judged before a crash that lost the progress.
            if span[1] > self._detectors.judged:
                self._judge_gap(span[0])
                self._judge(span, window, whole)
            if progress.is_final(span):
                self._delete(span)
            else:
                self._windows.set_aside(span)

    def _delete(self, span: Span) -> None:
        self._progress.revisable.remove(span)
        self._progress.mixed.discard(span)
        self._windows.delete(span)
        self._unsaved.add(_PROGRESS)

    def _publish(self, span: Span, late: int | None) -> tuple[Window, np.ndarray]:
        """Returns the window, and which topics are whole in it. A revision has the topics that changed."""
        window = self._windows.to_change(span)
        whole = self._whole_topics(span, window)
        trends, added = window.publish(span, whole, late)
        for trend, is_learning in zip(trends, self._detectors.is_learning.tolist(), strict=True):
            trend.learning = is_learning
        self._trends += compress(trends, abs(added).sum(axis=1)) if late is None else trends
        for topic, label in np.argwhere(added[:, : len(LABELS)] > 0).tolist():
            self._counted[self.watched.names[topic], LABELS[label]] += int(added[topic, label])
        self._unsaved.add(_PROGRESS)
        return window, whole

    def _whole_topics(self, span: Span, window: Window) -> np.ndarray:
        """A topic is whole if every list that had a hand in the window defines it as this one does."""
        whole = np.full(len(self.watched.names), self._progress.is_whole(span))
        for fingerprint in window.lists - {self.watched.fingerprint}:
            whole[1:] &= np.isin(self.watched.definitions[1:], to_array(self._lists.get(fingerprint, b"")))
        return whole

    def _judge(self, span: Span, window: Window, whole: np.ndarray) -> None:
        detectors, samples = self._detectors, list(self._samples.values())
        for topic, step in self._swaps.steps(window.models, samples, self.watched.watch_list).items():
            detectors.baselines.take_step(topic, *step)
        alerts = detectors.judge(span, window.counts, whole, window.labellers())
        for alert in alerts:
            topic, start = self.watched.numbers[alert.topic], int(alert.start.timestamp())
            sample = window.sample(topic, LABELS_BEHIND.get(alert.kind, ())) + samples[topic].since(start)
            explain(
                alert, sample, samples[topic].calm(start), self.watched.watch_list.topics.get(alert.topic)
            )
        is_calm = detectors.is_calm
        for topic in np.flatnonzero(window.counts.any(axis=1)).tolist():
            samples[topic].add(*span, window.sample(topic), is_calm[topic])
        self._alerts += alerts
        self._unsaved.add(_DETECTORS)

    def _judge_gap(self, until: int) -> None:
        detectors = self._detectors
        since = max(detectors.judged, detectors.quiet)
        if until > since and self._progress.is_whole((since, until)):
            alerts = detectors.judge_gap(until)
            self._alerts += alerts
            if alerts or self._saved.has_new_day:  # the rest can be judged again after a restart
                self._unsaved.add(_DETECTORS)
        else:  # time that no worker watched is no silence
            detectors.quiet = max(since, until - until % detectors.baselines.window_seconds)


def _mentions(part: Part, first: int) -> list[np.ndarray]:
    """Those of its tweets from the row `first` on: in all traffic, and in topics."""
    keys, columns = np.frombuffer(part.flood_keys, "<u4").reshape(-1, 3), to_array(part.columns)
    place, rows = part.start * _PLACES_A_SECOND + part.end - part.start, to_array(part.mention_rows)
    rows, topics, toward = (
        own[rows >= first] for own in (rows, to_array(part.mention_topics), part.toward())
    )
    return [
        mentions_of(keys[first:], 0, place, columns[first:]),
        mentions_of(keys.take(rows, axis=0), topics, place, toward),
    ]
