"""Labelled tweets as JSON Lines.

msgspec writes the tweets, and one compiled pass adds each verdict, so no Python object is made for it.
"""

import msgspec
import numpy as np
from numpy import uint64

from ...lexicons.compiled import compiled, kernel
from ..labels import LABELS, NEGATIVE, POSITIVE
from .tweet import Tweet

_encode_lines = msgspec.json.Encoder().encode_lines
_VERDICT_BYTES = 128
_SKIPPED = b',"label":null,"confidence":null,"score":null,"model":null,"skipped":"language"}\n'
_PHRASES = (*(f',"label":"{label}","confidence":'.encode() for label in LABELS), _SKIPPED, b',"score":')
_SKIPPED_PHRASE, _SCORE_PHRASE, _FIRST_MODEL_PHRASE = 3, 4, 5
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_NEWLINE = ord("\n")
# The bytes that end a line, or may start a character that JSON allows raw and a terminal would act on.
_STOPS = np.isin(np.arange(256), (_NEWLINE, 0x7F, 0xC2, 0xE2))


def encode(
    tweets: list[Tweet],
    probabilities: np.ndarray,
    labels: np.ndarray,
    readers: np.ndarray,
    versions: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """The lines in one buffer, and the offset at which each ends."""
    phrases = [*_PHRASES, *(f',"model":"{version}"}}\n'.encode() for version in versions)]
    table = np.array(phrases, f"S{_VERDICT_BYTES}").view(np.uint8).reshape(len(phrases), -1)
    lengths = np.array([len(phrase) for phrase in phrases], np.uint64)
    heads = np.frombuffer(_encode_lines(tweets), np.uint8)
    return _add_verdicts(heads, probabilities, labels, readers, table, lengths)


@compiled
def _add_verdicts(
    heads: np.ndarray,
    probabilities: np.ndarray,
    labels: np.ndarray,
    readers: np.ndarray,
    phrases: np.ndarray,
    lengths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    escapable = 0
    for index in range(len(heads)):
        escapable += heads[index] >= 0x7F
    out = np.empty(len(heads) + 5 * escapable + _VERDICT_BYTES * len(labels), np.uint8)
    ends = np.empty(len(labels), np.int64)
    read = at = uint64(0)
    for row in range(len(labels)):
        read, at = _copy_line(heads, read, out, at)
        at -= uint64(1)  # over the closing brace
        label = labels[row]
        if label < 0:
            at = _write_phrase(phrases, lengths, _SKIPPED_PHRASE, out, at)
        else:
            at = _write_phrase(phrases, lengths, label, out, at)
            at = _write_fraction(probabilities[row, label], out, at)
            at = _write_phrase(phrases, lengths, _SCORE_PHRASE, out, at)
            at = _write_fraction(probabilities[row, POSITIVE] - probabilities[row, NEGATIVE], out, at)
            at = _write_phrase(phrases, lengths, _FIRST_MODEL_PHRASE + readers[row], out, at)
        ends[row] = at
    return out[:at], ends


@kernel
def _copy_line(heads: np.ndarray, read: uint64, out: np.ndarray, at: uint64) -> tuple[uint64, uint64]:
    """Copy up to the newline, and spell controls, line separators and marks that reorder text as escapes."""
    while True:
        byte = heads[read]
        read += uint64(1)
        if _STOPS[byte]:
            if byte == _NEWLINE:
                return read, at
            code, tail = np.int64(byte), 0
            if byte == 0xC2:
                code, tail = np.int64(heads[read]), 1
            elif byte == 0xE2:
                code, tail = 0x2000 | (heads[read] & 0x3F) << 6 | heads[read + uint64(1)] & 0x3F, 2
            if code <= 0x9F or 0x2028 <= code <= 0x202E or 0x2066 <= code <= 0x2069:
                out[at], out[at + uint64(1)] = ord("\\"), ord("u")
                for digit in range(4):
                    out[at + uint64(2 + digit)] = _HEX[code >> (12 - 4 * digit) & 15]
                read += uint64(tail)
                at += uint64(6)
                continue
        out[at] = byte
        at += uint64(1)


@kernel
def _write_phrase(
    phrases: np.ndarray, lengths: np.ndarray, which: int, out: np.ndarray, at: uint64
) -> uint64:
    for offset in range(lengths[which]):
        out[at + offset] = phrases[uint64(which), offset]
    return at + lengths[which]


@kernel
def _write_fraction(value: float, out: np.ndarray, at: uint64) -> uint64:
    """A number from -1 to 1, to four decimals."""
    count = uint64(abs(value) * 10_000.0 + 0.5)
    out[at] = ord("-")
    at += uint64(value < 0 and count > 0)
    for place in (5, 4, 3, 2, 0):
        out[at + uint64(place)] = uint64(48) + count % uint64(10)
        count //= uint64(10)
    out[at + uint64(1)] = ord(".")
    return at + uint64(6)
