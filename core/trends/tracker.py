"""Adds up every worker's digests, closes windows, and says what to publish and what to save."""

import zlib
from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from ...lexicons.native.keytable import build_table, find_all
from ..errors import SkipstreamError
from ..labels import NEGATIVE, NEUTRAL, POSITIVE
from .detectors import Detectors
from .digest import COLUMNS, Digest, to_array
from .drivers import explain
from .events import Alert, Example, Trend
from .watchlist import WatchList
from .window import Window, WindowState

FORMAT = 1  # the first byte of every stored value
WINDOWS_IN_MEMORY = 16  # between checkpoints; a backlog's other open windows are only in the table
_PROGRESS, _DETECTORS = b"progress", b"detectors"
_EVERY_COLUMN = tuple(range(len(COLUMNS)))
_BLAMED = {"burst": _EVERY_COLUMN, "more_negative": (NEGATIVE,), "less_negative": (NEUTRAL, POSITIVE)}

Span = tuple[int, int]
Stored = TypeVar("Stored")


class Progress(msgspec.Struct):
    closed: int = 0  # every window that ends by this Unix time is published
    open: set[Span] = set()
    watermarks: dict[int, float] = {}
    seen: dict[int, int] = {}  # raw partition -> last position, to tell a late tweet from a repeat
    late: int = 0


class Judges(msgspec.Struct):
    judged: int = 0  # the end of the last window that the detectors saw
    window_seconds: int = 0
    topics: dict[str, Detectors] = {}


class Checkpoint(NamedTuple):
    """Publish the trends and alerts, then store `changes` in order. A crash at any point is safe."""

    trends: list[Trend]
    alerts: list[Alert]
    changes: list[tuple[bytes, bytes | None]]


class Tracker:
    """Resumes from what `read` finds in the table. It must then get every digest since that was stored."""

    def __init__(self, watch_list: WatchList, partitions: int, read: Callable[[bytes], bytes | None]) -> None:
        self._watch_list, self._read = watch_list, read
        self._progress = self._load(_PROGRESS, Progress)
        self._judges = self._load(_DETECTORS, Judges)
        self._progress.watermarks = dict.fromkeys(range(partitions), 0.0) | self._progress.watermarks
        self._late_stored = self._progress.late
        self._topics = build_table(np.array(watch_list.ids, np.uint64))
        self._windows: dict[Span, Window] = {}
        self._changed: set[Span] = set()
        self._closed: list[Span] = []
        self._trends: list[Trend] = []
        self._alerts: list[Alert] = []
        self._calm: dict[int, deque[Example]] = defaultdict(
            lambda: deque(maxlen=4 * watch_list.examples_kept)
        )

    def add(self, digest: Digest) -> None:
        progress = self._progress
        seen = progress.seen.get(digest.partition, -1)
        for part in digest.parts:
            positions = to_array(part.positions)
            progress.seen[digest.partition] = max(progress.seen.get(digest.partition, -1), int(positions[-1]))
            if part.end <= progress.closed:
                progress.late += int((positions > seen).sum())
                continue
            span = part.start, part.end
            topics = (
                find_all(self._topics, to_array(part.mention_topics).astype(np.uint64)).astype(np.int64) - 1
            )
            self._window(span).add(digest.partition, digest.models, part, topics)
            progress.open.add(span)
            self._changed.add(span)
        if digest.watermark is not None:
            progress.watermarks[digest.partition] = digest.watermark
            watermark = int(min(progress.watermarks.values()))
            if watermark > progress.closed:
                progress.closed = watermark
                for span in sorted(span for span in progress.open if span[1] <= watermark):
                    self._close(span)

    def checkpoint(self, *, everything: bool = False) -> Checkpoint:
        """What changed since the checkpoint before, which must be in the table by now."""
        if everything:
            self._changed |= self._progress.open
        changes: list[tuple[bytes, bytes | None]]
        changes = [(_key(span), _encode(self._window(span).state())) for span in sorted(self._changed)]
        if self._closed or everything:
            changes.append((_DETECTORS, _encode(self._judges)))
        if changes or self._progress.late != self._late_stored:  # a heartbeat alone is not worth storing
            changes.append((_PROGRESS, _encode(self._progress)))
            self._late_stored = self._progress.late
        changes += [(_key(span), None) for span in self._closed]
        checkpoint = Checkpoint(self._trends, self._alerts, changes)
        # A window leaves memory only once an earlier checkpoint has stored it.
        for span in sorted(self._windows.keys() - self._changed)[WINDOWS_IN_MEMORY:]:
            del self._windows[span]
        self._changed, self._closed, self._trends, self._alerts = set(), [], [], []
        return checkpoint

    def _close(self, span: Span) -> None:
        window = self._window(span)
        trends = list(window.trends(*span))
        trends[0].late, self._progress.late = self._progress.late, 0
        self._trends += trends
        if span[1] > self._judges.judged:  # or else a crash came between storing the detectors and progress
            self._judge(span, window, trends)
        del self._windows[span]
        self._progress.open.remove(span)
        self._changed.discard(span)
        self._closed.append(span)

    def _judge(self, span: Span, window: Window, trends: list[Trend]) -> None:
        start, end = span
        known = self._judges.topics if self._judges.window_seconds == end - start else {}
        self._judges = Judges(end, end - start, {t.topic: known.get(t.topic) or Detectors() for t in trends})
        for number, trend in enumerate(trends):
            detectors = self._judges.topics[trend.topic]
            for alert in detectors.judge(trend, self._watch_list):
                watched = self._watch_list.topics[trend.topic].terms if number else []
                explain(alert, window.sample(number, _BLAMED[alert.kind]), self._calm[number], watched)
                self._alerts.append(alert)
            if not (detectors.volume.resting or detectors.mood.resting):
                self._calm[number].extend(window.sample(number, _EVERY_COLUMN))

    def _window(self, span: Span) -> Window:
        if span not in self._windows:
            self._windows[span] = Window(self._watch_list, self._load(_key(span), WindowState))
        return self._windows[span]

    def _load(self, key: bytes, kind: type[Stored]) -> Stored:
        value = self._read(key)
        if not value:
            return kind()
        if value[0] != FORMAT:
            raise SkipstreamError(f"the windows table has format {value[0]}: upgrade this worker to read it")
        return msgspec.msgpack.decode(zlib.decompress(value[1:]), type=kind)


def _key(span: Span) -> bytes:
    return b"window/%d-%d" % span


def _encode(value: msgspec.Struct) -> bytes:
    return bytes([FORMAT]) + zlib.compress(msgspec.msgpack.encode(value), 1)
