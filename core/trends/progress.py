"""Which windows still take tweets. The same digests always lead to the same answers."""

from bisect import bisect_right, insort

import msgspec

from .digest import Digest

Span = tuple[int, int]  # Unix times: a start, and an end that is not included

REVISION_SECONDS = 3_600  # after its end, for which a window still takes tweets
HOLD_SECONDS = 10
_LONGEST_HOLD_SECONDS = 60
_MAX_RANGES = 200


class Progress(msgspec.Struct):
    """A window is open from its first tweet until it is published. Then it is revised, for a while.

    The watermarks seal a window. One whose time had passed before its first tweet came is also held until
    its tweets have stopped, since partitions that were idle may be about to bring more of them.
    """

    closed: int = 0  # the furthest that all the watermarks have been
    open: set[Span] = set()
    watermarks: dict[int, float] = {}
    seen: dict[int, int] = {}  # raw partition -> last position, to tell a late tweet from a repeat
    late: int = 0
    due: list[Span] = []  # sealed and still open, in the order to publish them
    sealed: list[Span] = []  # ranges of time, apart and in order
    held: dict[Span, float] = {}  # when its last tweet came
    heard: dict[int, float] = {}  # raw partition -> when its last watermark was made
    reached: dict[int, tuple[int, int]] = {}  # raw partition -> the next offset, and its time so far
    gaps: list[Span] = []  # in which tweets went by unwatched
    mixed: set[Span] = set()  # windows that overlap one of another length
    finish: dict[int, int] = {}  # raw partition -> the offset at which every window is sealed
    revisable: set[Span] = set()  # published, and still stored
    outdated: set[Span] = set()  # of those, the ones that have had tweets since
    mentions: int = 0  # that the rule for floods remembers
    mentions_copy: int = 0  # 0 or 1: they are written afresh beside the copy that a crash would need

    def migrate(self, published: int) -> None:
        """Version 0.1.0 kept no ranges, so all up to the end of its last window counts as sealed."""
        if self.closed and not (self.heard or self.sealed):
            self.sealed = [(0, min(published, self.closed))]

    def follow(self, digest: Digest) -> bool:
        """Note any records that were skipped before this digest's. Returns whether the partition moved on."""
        if digest.end is None:
            return False
        partition = digest.partition
        offset, since = self.reached.get(partition, (digest.start if partition in self.seen else 0, 0))
        until = digest.parts[0].start + 1 if digest.parts else int(digest.watermark or 0)
        if digest.start > offset:
            if not until:  # the gap ends at the next digest that has a time
                return False
            self.gaps = _with_range(self.gaps, (min(since, until - 1), until))
        if digest.end >= offset:
            self.reached[partition] = digest.end, int(digest.watermark or since)
        return digest.end > offset

    def admits(self, span: Span, now: float) -> bool:
        """Whether the window takes tweets. It is opened if need be."""
        if span in self.held:
            self.held[span] = now
        elif span in self.revisable and not self.is_final(span):
            self.outdated.add(span)
            return True
        elif span in self.open and not self.is_final(span):
            return True
        elif span[1] <= self.closed:
            if _overlaps(self.sealed, span):
                return False
            self.held[span] = now
        self.open.add(span)
        return True

    def advance(self, digest: Digest) -> None:
        """Seal the windows that the digest completes."""
        if digest.finish:
            self.finish = digest.finish
        if self.finish and all(self.reached.get(p, (0, 0))[0] >= end for p, end in self.finish.items()):
            self.finish, self.closed = {}, max([self.closed, *(end for _, end in self.open)])
            self._seal(self.open.difference(self.due))
        if digest.watermark is None:
            return
        self.watermarks[digest.partition], self.heard[digest.partition] = digest.watermark, digest.time
        watermark = int(min(self.watermarks.values()))
        if watermark > self.closed:
            passed = {span for span in self.open if self.closed < span[1] <= watermark}
            self.closed = watermark
            self._seal(passed)
        if self.held:
            self._seal(self._released(watermark))

    def is_whole(self, span: Span) -> bool:
        return span not in self.mixed and not _overlaps(self.gaps, span)

    def take_due(self) -> Span:
        span = self.due.pop(0)
        self.open.remove(span)
        self.revisable.add(span)
        return span

    def is_final(self, span: Span) -> bool:
        """Whether it is too late to revise the window."""
        return span[1] <= self.closed - REVISION_SECONDS

    def _released(self, watermark: int) -> set[Span]:
        heard = min(self.heard.get(partition, 0) for partition in self.watermarks)
        ready = {
            span for span, last in self.held.items() if span[1] <= watermark and last + HOLD_SECONDS <= heard
        }
        # A producer whose clock is behind may still be inside the latest one.
        start, end = latest = max(self.held)
        if self.held[latest] + min(end - start, _LONGEST_HOLD_SECONDS) > heard:
            ready.discard(latest)
        return ready

    def _seal(self, spans: set[Span]) -> None:
        if not spans:
            return
        lengths_differ = len({end - start for start, end in self.open}) > 1
        for span in sorted(spans, key=lambda span: span[1]):
            start, end = span
            others = (other for other in self.open if other != span) if lengths_differ else ()
            after_shorter = span not in self.held and _overlaps(self.sealed, span)
            if after_shorter or any(first < end and start < last for first, last in others):
                self.mixed.add(span)
            self.sealed = _with_range(self.sealed, span)
            self.held.pop(span, None)
            self.due.append(span)


def _overlaps(ranges: list[Span], span: Span) -> bool:
    index = bisect_right(ranges, span[0], key=lambda known: known[1])
    return index < len(ranges) and ranges[index][0] < span[1]


def _with_range(ranges: list[Span], span: Span) -> list[Span]:
    """Past the limit, the two nearest ranges are joined."""
    start, end = span
    touching = [known for known in ranges if known[0] <= end and start <= known[1]]
    apart = [known for known in ranges if known not in touching]
    insort(apart, (min([span, *touching])[0], max(last for _, last in [span, *touching])))
    if len(apart) > _MAX_RANGES:
        left = min(range(_MAX_RANGES), key=lambda index: apart[index + 1][0] - apart[index][1])
        apart[left : left + 2] = [(apart[left][0], apart[left + 1][1])]
    return apart
