"""Labelled tweets as JSON Lines.

msgspec writes the tweets, and one compiled pass adds each verdict, so no Python object is made for it.
"""

from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from ..lexicons.native.compiled import kernel
from ..lexicons.native.intrinsics import load, store
from .inert import UNSAFE_RANGES
from .labels import LABELS, NEGATIVE, POSITIVE
from .output_columns import Column, column_lines
from .tweet import OPTIONAL_FIELDS, Labelled, Tweet

_encode_lines = msgspec.json.Encoder().encode_lines
STRIDE = 128  # bytes copied at once. No phrase is longer, nor any verdict
FRACTION_BYTES = 7
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_NEWLINE, _BACKSLASH, _U, _MINUS, _POINT, _ZERO, _CLOSE = b"\n\\u-.0}"
# After the first phrase of each label come these, and then the last phrase of each model.
_SKIPPED_PHRASE, _SCORE_PHRASE, _FIRST_MODEL_PHRASE = range(len(LABELS), len(LABELS) + 3)
_GAP = 0.5  # stands for a number that the compiled pass writes

# `Labelled` is a tweet, then a verdict, then the columns that only some users ask for.
_TWEET_FIELDS = len(Tweet.__struct_fields__)
_LEFT_OUT_IF_NULL = ("skipped", *OPTIONAL_FIELDS)


def encode(
    tweets: list[Tweet],
    probabilities: np.ndarray,
    labels: np.ndarray,
    readers: np.ndarray,
    versions: tuple[str, ...],
    columns: dict[str, Column],
) -> tuple[np.ndarray, np.ndarray]:
    """The lines in one buffer, and the offset at which each ends. A column that is None is left out."""
    heads, stops = _with_stops(_encode_lines(tweets))
    out = np.empty(len(heads) + 5 * len(stops) + STRIDE * (len(tweets) + 1), np.uint8)
    ends = np.empty(len(tweets), np.int64)
    size = _add_verdicts(heads, stops, probabilities, labels, readers, *_phrases(versions), out, ends)
    for name, column in columns.items():
        if column is not None:
            values, stops = _with_stops(column_lines(column, len(tweets)))
            key = np.frombuffer(f',"{name}":'.encode().ljust(STRIDE), np.uint8)
            lines, out = out, np.empty(size + len(values) + 5 * len(stops) + STRIDE * len(tweets), np.uint8)
            size = _add_column(lines, key, len(name) + 4, values, stops, out, ends)
    return out[:size], ends


def _with_stops(lines: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Line ends, and the bytes that may start a character which JSON allows and a terminal would act on."""
    data = np.frombuffer(lines + bytes(STRIDE), np.uint8)
    return data, np.flatnonzero((data == _NEWLINE) | (data == 0x7F) | (data | 0x20 == 0xE2))


@lru_cache(maxsize=16)
def _phrases(versions: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """What a verdict has around its two numbers, cut from the JSON of sample records."""
    verdicts = [_verdict_pieces(label=label, confidence=_GAP, score=_GAP) for label in LABELS]
    phrases = [
        *(pieces[0] for pieces in verdicts),
        *_verdict_pieces(skipped="language"),
        verdicts[0][1],
        *(_verdict_pieces(confidence=_GAP, score=_GAP, model=version)[2] for version in versions),
    ]
    return np.array(phrases, f"S{STRIDE}").view(np.uint8), np.array([len(phrase) for phrase in phrases])


def _verdict_pieces(**verdict: Any) -> list[bytes]:
    record = list(msgspec.structs.asdict(Labelled("", "", **verdict)).items())[_TWEET_FIELDS:]
    shown = {name: value for name, value in record if name not in _LEFT_OUT_IF_NULL or value is not None}
    return (b"," + _encode_lines([shown])[1:]).split(str(_GAP).encode(), 2)


@kernel
def _add_verdicts(
    heads: np.ndarray,
    stops: np.ndarray,
    probabilities: np.ndarray,
    labels: np.ndarray,
    readers: np.ndarray,
    phrases: np.ndarray,
    lengths: np.ndarray,
    out: np.ndarray,
    ends: np.ndarray,
) -> int:
    read = at = stop = 0
    for row in range(len(ends)):
        read, stop, at = _copy_line(heads, read, stops, stop, out, at)
        at, label = at - 1, labels[row]  # back over the closing brace
        if label < 0:
            at = _write_phrase(phrases, lengths, _SKIPPED_PHRASE, out, at)
        else:
            at = _write_phrase(phrases, lengths, label, out, at)
            at = write_fraction(probabilities[row, label], out, at)
            at = _write_phrase(phrases, lengths, _SCORE_PHRASE, out, at)
            at = write_fraction(probabilities[row, POSITIVE] - probabilities[row, NEGATIVE], out, at)
            at = _write_phrase(phrases, lengths, _FIRST_MODEL_PHRASE + readers[row], out, at)
        ends[row] = at
    return at


@kernel
def _add_column(
    lines: np.ndarray,
    key: np.ndarray,
    key_length: int,
    values: np.ndarray,
    stops: np.ndarray,
    out: np.ndarray,
    ends: np.ndarray,
) -> int:
    start = read = at = stop = 0
    for row in range(len(ends)):
        at, start = (
            copy_bytes(lines, start, ends[row] - 2, out, at),
            ends[row],
        )  # without its brace and newline
        at = copy_bytes(key, 0, key_length, out, at)
        read, stop, at = _copy_line(values, read, stops, stop, out, at)
        out[at], out[at + 1] = _CLOSE, _NEWLINE
        ends[row] = at = at + 2
    return at


@kernel
def _copy_line(
    lines: np.ndarray, read: int, stops: np.ndarray, stop: int, out: np.ndarray, at: int
) -> tuple[int, int, int]:
    """Without its newline. Returns where the next line and its stops begin, and where the copy ends."""
    while True:
        at, read, stop = copy_bytes(lines, read, stops[stop], out, at), stops[stop], stop + 1
        if lines[read] == _NEWLINE:
            return read + 1, stop, at
        read, at = _escape_if_unsafe(lines, read, out, at)


@kernel
def copy_bytes(data: np.ndarray, start: int, end: int, out: np.ndarray, at: int) -> int:
    """Both arrays need a stride to spare."""
    for offset in range(0, end - start, STRIDE):
        store(out, at + offset, load(data, start + offset, STRIDE))
    return at + end - start


@kernel
def unsafe_at(data: np.ndarray, read: int) -> tuple[int, int]:
    """A control, a line separator or a mark that reorders text: its code and size. Size 0 for any other."""
    code, size = np.int64(data[read]), 1
    if code == 0xC2:
        code, size = np.int64(data[read + 1]), 2
    elif code == 0xE2:
        code, size = 0x2000 | (data[read + 1] & 0x3F) << 6 | data[read + 2] & 0x3F, 3
    unsafe = False
    for low, high in UNSAFE_RANGES:
        unsafe |= bool(low <= code <= high)
    return int(code), size * unsafe


@kernel
def _escape_if_unsafe(lines: np.ndarray, read: int, out: np.ndarray, at: int) -> tuple[int, int]:
    code, size = unsafe_at(lines, read)
    if not size:
        return read, at
    out[at], out[at + 1] = _BACKSLASH, _U
    for digit in range(4):
        out[at + 2 + digit] = _HEX[code >> (12 - 4 * digit) & 15]
    return read + size, at + 6


@kernel
def _write_phrase(phrases: np.ndarray, lengths: np.ndarray, which: int, out: np.ndarray, at: int) -> int:
    store(out, at, load(phrases, which * STRIDE, STRIDE))
    return at + lengths[which]


@kernel
def write_fraction(value: float, out: np.ndarray, at: int) -> int:
    """A number from -1 to 1, to four decimals."""
    count = np.uint32(abs(value) * 10_000 + 0.5)
    out[at] = _MINUS
    at += int((value < 0) & (count > 0))
    for place in range(5, 1, -1):
        out[at + place] = _ZERO + count % 10
        count = np.uint32(count // 10)
    out[at], out[at + 1] = _ZERO + count, _POINT
    return at + 6
