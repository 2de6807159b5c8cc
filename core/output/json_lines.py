"""Labelled tweets as JSON Lines. One compiled pass writes them from their columns, as msgspec would."""

from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from ...lexicons.native.compiled import kernel
from ...lexicons.native.intrinsics import load, lowest_bit, store
from ..batch import nulls_in, to_numpy, to_texts
from ..escaping import UNSAFE_RANGES
from ..labels import LABELS, NEGATIVE, POSITIVE
from ..model.labelling import LabelledBatch
from ..text.batch import STRIDE, TextBatch, copy_bytes, padded
from ..tweet import OPTIONAL_FIELDS, Labelled, Tweet
from .optional_columns import Column, Matches, column_lines

SKIP_REASONS = ("language", "empty")  # by whether the text is empty
FRACTION_BYTES = 7
_ESCAPE_BYTES = 6
_LANES = 64  # bytes searched at once
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_NEWLINE, _QUOTE, _BACKSLASH, _U, _MINUS, _POINT, _ZERO, _CLOSE = b'\n"\\u-.0}'
_SHORT_ESCAPES = np.zeros(256, np.uint8)
_SHORT_ESCAPES[list(b'"\\\b\f\n\r\t')] = list(b'"\\bfnrt')

# `Labelled` is a tweet, then a verdict, then the columns that only some users ask for.
_TEXT_FIELDS = tuple(field for field in Tweet.__struct_fields__ if field != "retweet")
_ALWAYS = Tweet.__struct_fields__.index("retweet")  # the texts after it are left out if they are null
# Where each group of phrases starts, after the keys of the texts. No phrase is longer than a stride.
_NULL_PHRASE, _RETWEET_PHRASES, _LABEL_PHRASES = (len(_TEXT_FIELDS) + offset for offset in (0, 1, 3))
_SKIPPED_PHRASES = _LABEL_PHRASES + len(LABELS)
_SCORE_PHRASE = _SKIPPED_PHRASES + len(SKIP_REASONS)
_MODEL_PHRASES = _SCORE_PHRASE + 1
_GAP = 0.5  # stands for a number that the compiled pass writes


def json_lines(
    labelled: LabelledBatch, source: Column = None, topics: Matches | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A `Labelled` a line, in order, and the offset at which each line ends, after its newline.

    `source`, if given, has a value for each tweet.
    """
    posts, probabilities, labels, is_empty = (
        labelled.posts,
        labelled.probabilities,
        labelled.labels,
        labelled.is_empty,
    )
    readers, readings = labelled.readings()
    columns = topics.lines(len(posts)) if topics else {}
    if source is not None:
        columns["source"] = column_lines(source, len(posts))
    strings = [posts[field] for field in _TEXT_FIELDS]
    texts = tuple(padded(to_texts(each)) for each in strings)
    used = max(_ALWAYS, *(place + 1 for place, each in enumerate(strings) if each.null_count < len(each)), 0)
    nulls = np.stack(list(map(nulls_in, strings[:used])))
    retweets, ends = to_numpy(posts["retweet"]).view(np.uint8), np.empty(len(posts), np.int64)
    text_bytes = sum(each.nbytes for each in strings)
    out = np.empty(_ESCAPE_BYTES * text_bytes + 2 * STRIDE * (len(posts) + 1), np.uint8)
    size = _write_lines(
        texts,
        nulls,
        retweets,
        probabilities,
        labels,
        readings,
        is_empty,
        *_phrases(tuple(readers)),
        out,
        ends,
    )
    for name, column in columns.items():
        values, stops = _with_stops(column)
        key = np.frombuffer(f',"{name}":'.encode().ljust(STRIDE), np.uint8)
        lines, out = out, np.empty(size + len(values) + 5 * len(stops) + STRIDE * len(posts), np.uint8)
        size = _add_column(lines, key, len(name) + 4, values, stops, out, ends)
    return out[:size], ends


def _with_stops(lines: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Line ends, and the bytes that may start a character which JSON allows and a terminal would act on."""
    data = np.frombuffer(lines + bytes(STRIDE), np.uint8)
    return data, np.flatnonzero((data == _NEWLINE) | (data == 0x7F) | (data | 0x20 == 0xE2))


@lru_cache(maxsize=16)
def _phrases(readers: tuple[tuple[str, str], ...]) -> tuple[np.ndarray, np.ndarray]:
    """What a record has around its texts and numbers. A verdict's are cut from the JSON of sample records."""
    verdicts = [_verdict_pieces(label=label, confidence=_GAP, score=_GAP) for label in LABELS]
    phrases = [
        *(f'{"," if place else "{"}"{field}":'.encode() for place, field in enumerate(_TEXT_FIELDS)),
        b"null",
        *(f',"retweet":{value}'.encode() for value in ("false", "true")),
        *(pieces[0] for pieces in verdicts),
        *(_verdict_pieces(skipped=reason)[0] for reason in SKIP_REASONS),
        verdicts[0][1],
        *(
            _verdict_pieces(confidence=_GAP, score=_GAP, model=version, language=language)[2]
            for version, language in readers
        ),
    ]
    return np.array(phrases, f"S{STRIDE}").view(np.uint8), np.array([len(phrase) for phrase in phrases])


def _verdict_pieces(**verdict: Any) -> list[bytes]:
    record = list(msgspec.structs.asdict(Labelled("", "", **verdict)).items())[len(Tweet.__struct_fields__) :]
    shown = {name: value for name, value in record if name not in OPTIONAL_FIELDS or value is not None}
    return (b"," + msgspec.json.encode(shown)[1:] + b"\n").split(str(_GAP).encode(), 2)


@kernel
def _write_lines(
    texts: tuple[TextBatch, ...],
    nulls: np.ndarray,
    retweets: np.ndarray,
    probabilities: np.ndarray,
    labels: np.ndarray,
    readings: np.ndarray,
    is_empty: np.ndarray,
    phrases: np.ndarray,
    lengths: np.ndarray,
    out: np.ndarray,
    ends: np.ndarray,
) -> int:
    at = 0
    for row in range(len(ends)):
        for field in range(len(nulls)):
            if not nulls[field, row]:
                at, column = _write_phrase(phrases, lengths, field, out, at), texts[field]
                at = _write_string(column.data, column.starts[row], column.ends[row], out, at)
            elif field < _ALWAYS:
                at = _write_phrase(phrases, lengths, field, out, at)
                at = _write_phrase(phrases, lengths, _NULL_PHRASE, out, at)
            if field == _ALWAYS - 1:
                at = _write_phrase(phrases, lengths, _RETWEET_PHRASES + retweets[row], out, at)
        label = labels[row]
        if label < 0:
            at = _write_phrase(phrases, lengths, _SKIPPED_PHRASES + is_empty[row], out, at)
        else:
            at = _write_phrase(phrases, lengths, _LABEL_PHRASES + label, out, at)
            at = write_fraction(probabilities[row, label], out, at)
            at = _write_phrase(phrases, lengths, _SCORE_PHRASE, out, at)
            at = write_fraction(probabilities[row, POSITIVE] - probabilities[row, NEGATIVE], out, at)
            at = _write_phrase(phrases, lengths, _MODEL_PHRASES + readings[row], out, at)
        ends[row] = at
    return at


@kernel
def _write_string(data: np.ndarray, read: int, end: int, out: np.ndarray, at: int) -> int:
    out[at] = _QUOTE
    at += 1
    while read < end:
        plain = min(lowest_bit(_doubtful(data, read)), end - read)
        store(out, at, load(data, read, _LANES))
        read, at = read + plain, at + plain
        if read < end and plain < _LANES:
            if _SHORT_ESCAPES[data[read]]:
                out[at], out[at + 1] = _BACKSLASH, _SHORT_ESCAPES[data[read]]
                read, at = read + 1, at + 2
            else:
                read, at = _copy_or_escape(data, read, out, at)
    out[at] = _QUOTE
    return at + 1


@kernel
def _doubtful(data: np.ndarray, read: int) -> int:
    """A bit for each of the next `_LANES` bytes that may need an escape."""
    block = load(data, read, _LANES)
    return (
        (block < 0x20) | (block == _QUOTE) | (block == _BACKSLASH) | (block == 0x7F) | (block | 0x20 == 0xE2)
    )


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
        at = copy_bytes(lines, start, ends[row] - 2, out, at)  # without its brace and newline
        at, start = copy_bytes(key, 0, key_length, out, at), ends[row]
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
        read, at = _copy_or_escape(lines, read, out, at)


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
def _copy_or_escape(lines: np.ndarray, read: int, out: np.ndarray, at: int) -> tuple[int, int]:
    code, size = unsafe_at(lines, read)
    if not size:
        out[at] = lines[read]
        return read + 1, at + 1
    out[at], out[at + 1] = _BACKSLASH, _U
    for digit in range(4):
        out[at + 2 + digit] = _HEX[code >> (12 - 4 * digit) & 15]
    return read + size, at + _ESCAPE_BYTES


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
