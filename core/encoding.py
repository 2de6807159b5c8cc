"""Labelled tweets as JSON Lines.

msgspec writes the tweets, and one compiled pass adds each verdict, so no Python object is made for it.
"""

from functools import lru_cache

import msgspec
import numpy as np

from ..lexicons.native.compiled import kernel
from ..lexicons.native.intrinsics import load, store
from .inert import UNSAFE_RANGES
from .labels import LABELS, NEGATIVE, POSITIVE
from .tweet import Tweet

_encode_lines = msgspec.json.Encoder().encode_lines
_STRIDE = 128  # bytes copied at once. No phrase is longer, nor any verdict
_SKIPPED = ',"label":null,"confidence":null,"score":null,"model":null,"skipped":"language"}\n'
_PHRASES = (*(f',"label":"{label}","confidence":' for label in LABELS), _SKIPPED, ',"score":')
_SKIPPED_PHRASE, _SCORE_PHRASE, _FIRST_MODEL_PHRASE = 3, 4, 5
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_NEWLINE, _BACKSLASH, _U, _MINUS, _POINT, _ZERO = b"\n\\u-.0"


def encode(
    tweets: list[Tweet],
    probabilities: np.ndarray,
    labels: np.ndarray,
    readers: np.ndarray,
    versions: tuple[str, ...],
) -> tuple[np.ndarray, np.ndarray]:
    """The lines in one buffer, and the offset at which each ends."""
    heads = np.frombuffer(_encode_lines(tweets) + bytes(_STRIDE), np.uint8)
    # Line ends, and the bytes that may start a character which JSON allows raw and a terminal would act on.
    stops = np.flatnonzero((heads == _NEWLINE) | (heads == 0x7F) | (heads | 0x20 == 0xE2))
    out = np.empty(len(heads) + 5 * len(stops) + _STRIDE * len(tweets), np.uint8)
    ends = np.empty(len(tweets), np.int64)
    size = _add_verdicts(heads, stops, probabilities, labels, readers, *_phrases(versions), out, ends)
    return out[:size], ends


@lru_cache(maxsize=16)
def _phrases(versions: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    phrases = [*_PHRASES, *(f',"model":"{version}"}}\n' for version in versions)]
    return np.array(phrases, f"S{_STRIDE}").view(np.uint8), np.array([len(phrase) for phrase in phrases])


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
    read = at = row = 0
    for stop in stops:
        for offset in range(0, stop - read, _STRIDE):
            store(out, at + offset, load(heads, read + offset, _STRIDE))
        at, read = at + stop - read, stop
        if heads[stop] != _NEWLINE:
            read, at = _escape_if_unsafe(heads, read, out, at)
            continue
        at, read, label = at - 1, read + 1, labels[row]  # back over the closing brace
        if label < 0:
            at = _write_phrase(phrases, lengths, _SKIPPED_PHRASE, out, at)
        else:
            at = _write_phrase(phrases, lengths, label, out, at)
            at = _write_fraction(probabilities[row, label], out, at)
            at = _write_phrase(phrases, lengths, _SCORE_PHRASE, out, at)
            at = _write_fraction(probabilities[row, POSITIVE] - probabilities[row, NEGATIVE], out, at)
            at = _write_phrase(phrases, lengths, _FIRST_MODEL_PHRASE + readers[row], out, at)
        ends[row] = at
        row += 1
    return at


@kernel
def _escape_if_unsafe(heads: np.ndarray, read: int, out: np.ndarray, at: int) -> tuple[int, int]:
    """Spell a control, a line separator or a mark that reorders text as an escape. Leave anything else."""
    code, size = np.int64(heads[read]), 1
    if code == 0xC2:
        code, size = np.int64(heads[read + 1]), 2
    elif code == 0xE2:
        code, size = 0x2000 | (heads[read + 1] & 0x3F) << 6 | heads[read + 2] & 0x3F, 3
    unsafe = False
    for low, high in UNSAFE_RANGES:
        unsafe |= bool(low <= code <= high)
    if not unsafe:
        return read, at
    out[at], out[at + 1] = _BACKSLASH, _U
    for digit in range(4):
        out[at + 2 + digit] = _HEX[code >> (12 - 4 * digit) & 15]
    return read + size, at + 6


@kernel
def _write_phrase(phrases: np.ndarray, lengths: np.ndarray, which: int, out: np.ndarray, at: int) -> int:
    store(out, at, load(phrases, which * _STRIDE, _STRIDE))
    return at + lengths[which]


@kernel
def _write_fraction(value: float, out: np.ndarray, at: int) -> int:
    """A number from -1 to 1, to four decimals."""
    count = np.uint32(abs(value) * 10_000 + 0.5)
    out[at] = _MINUS
    at += int((value < 0) & (count > 0))
    for place in range(5, 1, -1):
        out[at + place] = _ZERO + count % 10
        count = np.uint32(count // 10)
    out[at], out[at + 1] = _ZERO + count, _POINT
    return at + 6
