"""The values of the windows table, and the few windows that are in memory."""

import zlib
from collections.abc import Callable, Iterable
from heapq import nsmallest
from typing import TypeVar

import msgspec

from ..errors import SkipstreamError
from .matching import Watched
from .progress import Span
from .window import Window, WindowState

NEWEST_FORMAT = 2  # a stored value's first byte is its format
WINDOWS_IN_MEMORY = 32  # a backlog's other open windows are only stored, and lose their samples

Read = Callable[[bytes], bytes | None]
Change = tuple[bytes, bytes | None]
Stored = TypeVar("Stored")


def stored(value: object, format: int = 1) -> bytes:
    return bytes([format]) + zlib.compress(msgspec.msgpack.encode(value), 1)


def load(value: bytes | None, kind: type[Stored]) -> Stored:
    if not value:
        return kind()
    if value[0] > NEWEST_FORMAT:
        raise SkipstreamError(f"the windows table has format {value[0]}: upgrade this worker to read it")
    return msgspec.msgpack.decode(zlib.decompress(value[1:]), type=kind)


class WindowStore:
    def __init__(self, watched: Watched, read: Read) -> None:
        self._watched, self._read = watched, read
        self._in_memory: dict[Span, Window] = {}  # the last used comes last
        self._changed: set[Span] = set()  # of those in memory
        self._unsaved: dict[Span, bytes] = {}  # changed, and no longer in memory
        self._saving: dict[Span, bytes] = {}  # on their way to the table
        self._deleted: list[Span] = []

    def follow(self, watched: Watched) -> None:
        for span in list(self._in_memory):
            self.set_aside(span)
        self._watched = watched

    def to_change(self, span: Span) -> Window:
        self._in_memory[span] = window = self._pop(span)
        self._changed.add(span)
        if len(self._in_memory) > WINDOWS_IN_MEMORY:
            next_to_close = nsmallest(WINDOWS_IN_MEMORY // 2, self._in_memory)
            self.set_aside(next(other for other in self._in_memory if other not in next_to_close))
        return window

    def delete(self, span: Span) -> None:
        self._changed.discard(span)
        self._in_memory.pop(span, None)
        self._unsaved.pop(span, None)
        self._deleted.append(span)

    def changes(self, again: Iterable[Span]) -> tuple[list[Change], list[Change]]:
        """The windows to store, with those of `again` even if unchanged, and then the ones to delete."""
        changed = self._unsaved | {span: stored(self._in_memory[span].state()) for span in self._changed}
        changed |= {span: value for span in again if span not in changed and (value := self._stored(span))}
        deletions: list[Change] = [(_key(span), None) for span in self._deleted]
        self._saving, self._unsaved, self._changed, self._deleted = changed, {}, set(), []
        return [(_key(span), changed[span]) for span in sorted(changed)], deletions

    def _pop(self, span: Span) -> Window:
        if span in self._in_memory:
            return self._in_memory.pop(span)
        return Window(self._watched, load(self._unsaved.pop(span, None) or self._stored(span), WindowState))

    def _stored(self, span: Span) -> bytes | None:
        return self._saving.get(span) or self._read(_key(span))

    def set_aside(self, span: Span) -> None:
        """Free its memory, and its samples with it."""
        window = self._in_memory.pop(span)
        if span in self._changed:
            self._changed.remove(span)
            self._unsaved[span] = stored(window.state())


def _key(span: Span) -> bytes:
    return b"window/%d-%d" % span
