"""Labelled tweets as JSON Lines. One compiled pass writes them from their columns, as msgspec would."""

from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from ...lexicons.native.compiled import kernel
from ...lexicons.native.intrinsics import load, lowest_bit, store
from ..batch import line_spans, nulls_in, to_numpy, to_texts
from ..escaping import UNSAFE_RANGES
from ..labels import LABELS, NEGATIVE, POSITIVE
from ..model.labelling import LabelledBatch
from ..text.batch import STRIDE, TextBatch, padded
from .optional_columns import Column, Matches, source_lines

SKIP_REASONS = ("language", "empty")  # by whether the text is empty
FRACTION_BYTES = 7
LANES = 64  # bytes searched at once
_ESCAPE_BYTES = 6
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_QUOTE, _BACKSLASH, _U, _MINUS, _POINT, _ZERO = b'"\\u-.0'
_SHORT_ESCAPES = np.zeros(256, np.uint8)
_SHORT_ESCAPES[list(b'"\\\b\f\n\r\t')] = list(b'"\\bfnrt')

# A record is a `Labelled`: strings, a verdict, and values that are JSON already.
_STRINGS = ("id", "text", "lang", "created_at", "author", "author_id", "retweet_of")
_VALUES = ("topics", "toward", "source")
_ALWAYS, _FIRST_VALUE = _STRINGS.index("author"), len(_STRINGS)  # those after `_ALWAYS` are left out if null
_NO_VERDICT = ',"label":null,"confidence":null,"score":null,"model":null,"language":null'
# What stands around them, the keys first. No phrase is longer than a stride.
_PHRASES = [
    *(f'{"," if place else "{"}"{field}":' for place, field in enumerate(_STRINGS + _VALUES)),
    *("null", ',"score":', "}\n", ',"retweet":false', ',"retweet":true'),
    *(f',"label":"{label}","confidence":' for label in LABELS),
    *(f'{_NO_VERDICT},"skipped":"{reason}"' for reason in SKIP_REASONS),
]
_NULL, _SCORE, _END, _RETWEETS = (_PHRASES.index("null") + offset for offset in range(4))
_LABELS, _SKIPS, _MODELS = _RETWEETS + 2, _RETWEETS + 2 + len(LABELS), len(_PHRASES)


class _Verdicts(NamedTuple):
    probabilities: np.ndarray
    labels: np.ndarray
    readings: np.ndarray
    is_empty: np.ndarray


def json_lines(
    labelled: LabelledBatch, source: Column = None, topics: Matches | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A `Labelled` a line, in order, and the offset at which each line ends, after its newline.

    `source`, if given, has a value for each tweet.
    """
    posts, (readers, readings) = labelled.posts, labelled.readings()
    values = topics.as_json(len(posts)) if topics else {}
    if source is not None:
        if len(source) != len(posts):
            raise ValueError(f"a column has {len(source)} values for {len(posts)} tweets")
        values["source"] = line_spans(source_lines(source))
    # Which of the fields each tweet has. One that none has is given the ids as a stand-in, for their type.
    present, texts = np.zeros((len(_STRINGS + _VALUES), len(posts)), bool), {}
    for place, field in enumerate(_STRINGS + _VALUES):
        if field in values:
            present[place], texts[field] = True, padded(values[field])
        elif field in _STRINGS and ((column := posts[field]).null_count < len(column) or not place):
            present[place], texts[field] = ~nulls_in(column), padded(to_texts(column))
    fields = tuple(texts.get(field, texts["id"]) for field in _STRINGS + _VALUES)
    text_bytes = sum(int(each.ends[-1] - each.starts[0]) for each in texts.values() if len(posts))
    out = np.empty(_ESCAPE_BYTES * text_bytes + 3 * STRIDE * (len(posts) + 1), np.uint8)
    retweets, ends = to_numpy(posts["retweet"]).view(np.uint8), np.empty(len(posts), np.int64)
    verdicts = _Verdicts(labelled.probabilities, labelled.labels, readings, labelled.is_empty)
    size = _write_lines(fields, present, retweets, verdicts, _phrases(tuple(readers)), out, ends)
    return out[:size], ends


@lru_cache(maxsize=16)
def _phrases(readers: tuple[tuple[str, str], ...]) -> tuple[np.ndarray, np.ndarray]:
    models = (msgspec.json.encode({"model": model, "language": language}) for model, language in readers)
    phrases = [*map(str.encode, _PHRASES), *(b"," + each[1:-1] for each in models)]
    return np.array(phrases, f"S{STRIDE}").view(np.uint8), np.array(list(map(len, phrases)))


@kernel
def _write_lines(
    fields: tuple[TextBatch, ...],
    present: np.ndarray,
    retweets: np.ndarray,
    verdicts: _Verdicts,
    phrases: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
    ends: np.ndarray,
) -> int:
    at = 0
    for row in range(len(ends)):
        for place in range(len(fields)):
            if place == _ALWAYS:
                at = _write_phrase(phrases, _RETWEETS + retweets[row], out, at)
            elif place == _FIRST_VALUE:
                at = _write_verdict(verdicts, row, phrases, out, at)
            if present[place, row]:
                at, (data, starts, stops) = _write_phrase(phrases, place, out, at), fields[place]
                at = _write_text(data, starts[row], stops[row], place < _FIRST_VALUE, out, at)
            elif place < _ALWAYS:
                at = _write_phrase(phrases, _NULL, out, _write_phrase(phrases, place, out, at))
        ends[row] = at = _write_phrase(phrases, _END, out, at)
    return at


@kernel
def _write_verdict(verdicts: _Verdicts, row: int, phrases: tuple, out: np.ndarray, at: int) -> int:
    label, probabilities = verdicts.labels[row], verdicts.probabilities
    if label < 0:
        return _write_phrase(phrases, _SKIPS + verdicts.is_empty[row], out, at)
    at = write_fraction(probabilities[row, label], out, _write_phrase(phrases, _LABELS + label, out, at))
    at = _write_phrase(phrases, _SCORE, out, at)
    at = write_fraction(probabilities[row, POSITIVE] - probabilities[row, NEGATIVE], out, at)
    return _write_phrase(phrases, _MODELS + verdicts.readings[row], out, at)


@kernel
def _write_text(data: np.ndarray, read: int, end: int, is_string: bool, out: np.ndarray, at: int) -> int:
    """As a string; or if it is JSON already, with escapes only for what a terminal would act on."""
    out[at] = _QUOTE
    at += is_string
    while read < end:
        block, marks = load(data, read, LANES), doubtful_bytes(data, read)
        if is_string:
            marks |= (block == _QUOTE) | (block == _BACKSLASH)
        plain = min(lowest_bit(marks), end - read)
        store(out, at, block)
        read, at = read + plain, at + plain
        if read < end and plain < LANES:
            if _SHORT_ESCAPES[data[read]]:
                out[at], out[at + 1] = _BACKSLASH, _SHORT_ESCAPES[data[read]]
                read, at = read + 1, at + 2
            else:
                read, at = _copy_or_escape(data, read, out, at)
    out[at] = _QUOTE
    return at + is_string


@kernel
def doubtful_bytes(data: np.ndarray, read: int) -> int:
    """A bit for each of the next `LANES` bytes that may start an unsafe character."""
    block = load(data, read, LANES)
    return (block < 0x20) | (block == 0x7F) | (block | 0x20 == 0xE2)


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
def _write_phrase(phrases: tuple[np.ndarray, np.ndarray], which: int, out: np.ndarray, at: int) -> int:
    letters, lengths = phrases
    store(out, at, load(letters, which * STRIDE, STRIDE))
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
