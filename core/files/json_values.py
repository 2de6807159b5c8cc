"""Splits JSON Lines, a JSON array or indented JSON into values, each with the line on which it starts."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain, compress

import numpy as np

from ...lexicons.native.compiled import compiled, kernel
from ..payloads import MAX_PAYLOAD_BYTES
from ..payloads.messages import plain_tweets
from ..tweet import Tweet
from .rows import FileFault
from .source import CHUNK_BYTES, whole_lines

Values = tuple[Sequence[int], list[bytes]]
_QUOTE, _BACKSLASH, _NEWLINE, _COMMA, _SEMICOLON, _SPACE = b'"\\\n,; '
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"


def values_by_line(chunks: Iterable[bytes], as_tweets: bool) -> Iterator[Values | list[Tweet]]:
    """With `as_tweets`, a block that has a plain payload on every line is decoded whole, and not split."""
    count = 0
    for block in whole_lines(chunks):
        if as_tweets and (tweets := plain_tweets(block, _count_lines(block))):
            count += len(tweets)
            yield tweets
            continue
        lines = list(map(bytes.rstrip, block.splitlines() if b"\r" in block else BytesIO(block)))
        numbers: Sequence[int] = range(count + 1, count + len(lines) + 1)
        count += len(lines)
        if not all(lines):
            numbers, lines = list(compress(numbers, lines)), list(filter(None, lines))
        yield numbers, lines


def _count_lines(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == _NEWLINE))


def values_by_brackets(chunks: Iterable[bytes], in_object: bool = False) -> Iterator[Values]:
    """The items of the outermost arrays, and any values beside them, without holding more than one.

    `in_object` says that the first array is a member of an object, whose other members are passed over.
    """
    rest, line, in_array = bytearray(), 1, False
    searched = 0
    for chunk in chain(filter(None, chunks), [b""]):
        rest += chunk
        if chunk and searched > CHUNK_BYTES and len(rest) < min(2 * searched, MAX_PAYLOAD_BYTES):
            continue  # a long value is searched again only once it has doubled
        data = bytes(rest)
        spans, done, line, in_array = _find_values(np.frombuffer(data, np.uint8), line, in_array)
        starts, ends, lines = spans.T.tolist()
        values = [data[start:end] for start, end in zip(starts, ends, strict=True)]
        if in_object:
            lines = [line for line, value in zip(lines, values, strict=True) if value[0] == _OPEN_OBJECT]
            values = [value for value in values if value[0] == _OPEN_OBJECT]
        yield lines, [b'{"text":%b}' % value if value[0] == _QUOTE else value for value in values]
        del rest[:done]
        searched = len(rest)
        if len(rest) > MAX_PAYLOAD_BYTES:
            raise FileFault(f"the JSON value at line {line} is over the limit of {MAX_PAYLOAD_BYTES:,} bytes")
    if in_array or (rest and (not in_object or rest[0] == _OPEN_OBJECT)):
        yield [line], [bytes(rest) or b"["]  # cut off, as the decoder will say


@compiled
def _find_values(data: np.ndarray, line: int, in_array: bool) -> tuple[np.ndarray, int, int, bool]:
    """Each whole value's start, end and line; then the offset, line and state at which to go on."""
    spans = np.empty((len(data) // 2 + 1, 3), np.int64)
    count = at = 0
    while at < len(data):
        byte = data[at]
        if byte == (_CLOSE_LIST if in_array else _OPEN_LIST):
            in_array = not in_array
        elif byte > _SPACE and byte != _COMMA and (in_array or byte != _SEMICOLON):  # which ends a script
            end, breaks = _skip_value(data, at)
            if end < 0:
                break
            spans[count, 0], spans[count, 1], spans[count, 2] = at, end, line
            count, at, line = count + 1, end, line + breaks
            continue
        line += byte == _NEWLINE
        at += 1
    return spans[:count], at, line, in_array


@kernel
def _skip_value(data: np.ndarray, start: int) -> tuple[int, int]:
    """Where the value ends, or -1 if the data ends first; and the line breaks inside it."""
    depth = breaks = 0
    at = start
    while at < len(data):
        byte = data[at]
        if depth <= 0 and at > start and (byte <= _SPACE or byte in (_COMMA, _CLOSE_LIST)):
            return at, breaks
        at += 1
        if byte == _QUOTE:
            while at < len(data) and data[at] != _QUOTE and data[at] != _NEWLINE:
                at += 2 if data[at] == _BACKSLASH else 1
            at += at < len(data) and data[at] == _QUOTE
        elif byte in (_OPEN_LIST, _OPEN_OBJECT):
            depth += 1
        elif byte in (_CLOSE_LIST, _CLOSE_OBJECT):
            depth -= 1
            if depth == 0:
                return at, breaks
        breaks += byte == _NEWLINE
    return -1, 0
