"""Splits JSON Lines, or a JSON document of any size, into the messages that the decoder takes."""

import json
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ..batch import line_spans
from ..payloads import MAX_PAYLOAD_BYTES, Messages
from . import source
from .cells import are_blank
from .rows import FileFault

_QUOTE, _NEWLINE = b'"\n'
_GAP = re.compile(rb"[\s,:;]*")  # a semicolon ends a script
_NEXT_OBJECT = re.compile(rb'[\s,]*\{\s*"[^"]*"')
_LONGEST_TOKEN = 12  # bytes. An error this near the end may only mean that more is to come.
_LONGEST_PATH = 500  # bytes
_SHORT = 1 << 16  # bytes
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_sequence = msgspec.json.Decoder(msgspec.Raw).decode_lines
# It takes NaN and half an emoji, which the decoder then mends or rejects in that one message.
_find_end = json.JSONDecoder(strict=False, object_pairs_hook=len, parse_int=len).raw_decode


class Values(NamedTuple):
    messages: Sequence[Any]
    find_lines: Callable[[], Sequence[int]]  # on which each starts; they are seldom needed


def values_by_line(chunks: Iterable[bytes]) -> Iterator[Values]:
    line = 1
    for block in map(source.with_newlines, source.whole_lines(chunks)):
        _, starts, ends = lines = line_spans(block)
        filled = np.flatnonzero(~are_blank(lines))
        yield Values(Messages(block, starts[filled], (ends - starts)[filled]), (filled + line).tolist)
        line += len(starts)


class Document:
    """Arrays, or values that take several lines each. No more than a message's worth is held at once.

    `json` reads a value and says where it ends. msgspec then reads at once all the like values that follow.
    """

    def __init__(self, chunks: Iterable[bytes], as_pages: bool) -> None:
        """With `as_pages`, each item of a large object keeps its place, for paths to go through."""
        size = source.CHUNK_BYTES
        self._chunks = (chunk[at : at + size] for chunk in chunks for at in range(0, len(chunk), size))
        self._as_pages = as_pages
        self._data, self._text = b"", ""  # the same bytes twice, since `json` reads only strings
        self._at, self._line, self._is_cut_off = 0, 1, False

    def __iter__(self) -> Iterator[Values]:
        while start := self._next():
            if start == "[":
                yield from self._items()
            elif values := self._run():
                yield values
            elif start != "{" or not (yield from self._lists(b"", b"")):
                raise self._too_large()

    def _items(self, before: bytes = b"", after: bytes = b"") -> Iterator[Values]:
        """The items of the array that starts here, each between the two wrappings."""
        self._at += 1
        while (start := self._next()) not in ("]", ""):
            if not (values := self._run()):
                raise self._too_large()
            wrapped = [before + item + after for item in values.messages] if before else values.messages
            yield values._replace(messages=wrapped)
        if not (start or self._is_cut_off):
            yield Values([b"["], partial(list, [self._line_at(self._at)]))  # cut off, as the decoder will say
        self._at += len(start)

    def _lists(self, before: bytes, after: bytes) -> Generator[Values, None, bool]:
        """The items of the lists in an object that is too large for a message. False if it has none."""
        has_items = False
        self._at += 1
        while self._next() == '"':
            key, start = self._value() or b'""', self._next()
            inner = b"%b{%b:" % (before, key)
            if start == "[" and key != b'"@context"' and self._starts_objects():
                yield from self._items(inner + b"[", b"]}" + after) if self._as_pages else self._items()
                has_items = True
            elif start == "{" and len(inner) < _LONGEST_PATH:
                has_items |= yield from self._lists(inner, b"}" + after)
            elif start and not self._value():
                raise self._too_large()
        self._at += self._next() == "}"
        return has_items

    def _starts_objects(self) -> bool:
        self._read_more(_SHORT)
        return bool(_NEXT_OBJECT.match(self._data, self._at + 1))

    def _run(self) -> Values | None:
        """The next value, and those after it that are already here. None if it is too large."""
        if not (first := self._value()):
            return None
        start = self._at - len(first)
        values, reach = [first, *self._like_objects()], start + source.CHUNK_BYTES
        while self._at < reach and self._next(False) in ("{", '"') and (value := self._value(False)):
            values.append(value)
        messages = [b'{"text":%b}' % value if value[0] == _QUOTE else value for value in values]
        return Values(messages, partial(_lines_of, values, self._data, start, self._line_at(start)))

    def _like_objects(self) -> Iterable[bytes]:
        """All up to the last that starts as the next one does, if msgspec finds that to be whole values."""
        joint = _NEXT_OBJECT.match(self._data, self._at)
        if joint and (end := self._data.rfind(joint[0], 0, self._at + source.CHUNK_BYTES)) > self._at:
            run = self._data[self._data.index(b"{", self._at) : end]
            with suppress(ValueError, RecursionError):
                values = _decode_items(b"[%b]" % run) if b"," in joint[0] else _decode_sequence(run)
                self._at = end
                return map(bytes, values)
        return ()

    def _value(self, may_wait: bool = True) -> bytes | None:
        """The value that starts here. None if it is too large, or unfinished and not to be awaited."""
        while True:
            try:
                start, self._at = self._at, _find_end(self._text, self._at)[1]
                return self._data[start : self._at]
            except (json.JSONDecodeError, RecursionError) as error:
                if not may_wait:
                    return None
                if isinstance(error, RecursionError):
                    raise FileFault(
                        f"line {self._line_at(self._at)}: its JSON is nested too deeply"
                    ) from None
                if error.pos < len(self._text.rstrip()) - _LONGEST_TOKEN and "Unterminated" not in error.msg:
                    raise FileFault(
                        f"line {self._line_at(error.pos)}: JSON is malformed: {error.msg}"
                    ) from None
            if (size := len(self._data) - self._at) > MAX_PAYLOAD_BYTES:
                return None
            # A long value is tried again only once it has grown fourfold, and a short one as it arrives.
            if not self._read_more(min(4 * size, MAX_PAYLOAD_BYTES + 1) if size > _SHORT else size + 1):
                start, self._at, self._is_cut_off = self._at, len(self._data), True
                return self._data[start:]

    def _next(self, may_wait: bool = True) -> str:
        """The first character of what comes next, or none at the end."""
        while True:
            self._at = _GAP.match(self._data, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._data) or not (may_wait and self._read_more(1)):
                return self._text[self._at : self._at + 1]

    def _read_more(self, size: int) -> bool:
        """Until this much is unread. False if there was no more."""
        parts = [self._data[self._at :]]
        size -= len(parts[0])
        while size > 0 and (chunk := next(self._chunks, None)):
            parts.append(chunk)
            size -= len(chunk)
        if len(parts) > 1:
            self._line, self._data, self._at = self._line_at(self._at), b"".join(parts), 0
            self._text = self._data.decode("latin-1")
        return len(parts) > 1

    def _line_at(self, offset: int) -> int:
        return self._line + _count_lines(memoryview(self._data)[:offset])

    def _too_large(self) -> FileFault:
        line = self._line_at(self._at)
        return FileFault(f"the JSON value at line {line} is over the limit of {MAX_PAYLOAD_BYTES:,} bytes")


def _lines_of(values: list[bytes], data: bytes, at: int, line: int) -> list[int]:
    lines, counted = [], at
    for value in values:
        start = data.index(value, at)
        line += data.count(b"\n", counted, start)
        lines.append(line)
        counted, at = start, start + len(value)
    return lines


def _count_lines(block: bytes | memoryview) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == _NEWLINE))
