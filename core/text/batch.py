"""Many texts in one UTF-8 buffer, the form that compiled code reads."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from ...lexicons.native.compiled import kernel, signed
from ...lexicons.native.intrinsics import load, store
from ..errors import SkipstreamError

# Positions in a batch are 32-bit, and normalising can make a text four times as long.
MAX_BATCH_BYTES = 2**30 - 1
STRIDE = 128  # bytes copied at once


class TextBatch(NamedTuple):
    """Text i is `data[starts[i]:ends[i]]`, and is valid UTF-8."""

    data: np.ndarray  # read-only uint8
    starts: np.ndarray  # int64
    ends: np.ndarray  # int64

    def source(self, start: int, end: int) -> str:
        return self.data[start:end].tobytes().decode()


def pack(texts: Sequence[str]) -> TextBatch:
    # MessagePack is the quickest way from a list to one buffer: it copies each string's own UTF-8.
    try:
        packed = msgspec.msgpack.encode(texts)
    except (UnicodeEncodeError, TypeError):  # half a surrogate pair, a numpy string, or no text at all
        packed = msgspec.msgpack.encode([well_formed(text) for text in texts])
    if len(packed) > MAX_BATCH_BYTES:
        raise SkipstreamError("more than 1 GiB of text in one batch")
    data = np.frombuffer(packed, np.uint8)
    starts, ends = np.empty((2, len(texts)), np.int64)
    strings = _string_spans(data, starts, ends)
    if strings < len(texts):
        well_formed(texts[strings])
    return TextBatch(data, starts, ends)


def padded(texts: TextBatch) -> TextBatch:
    """With a stride to spare after the last text."""
    data = texts.data.view()
    if texts.ends.max(initial=0) + STRIDE > len(data):
        data = np.concatenate((data, np.zeros(STRIDE, np.uint8)))
    data.flags.writeable = False  # or numba would compile each loop for both kinds
    return texts._replace(data=data)


@kernel
def copy_bytes(data: np.ndarray, start: int, end: int, out: np.ndarray, at: int) -> int:
    """Both arrays need a stride to spare."""
    for offset in range(0, end - start, STRIDE):
        store(out, at + offset, load(data, start + offset, STRIDE))
    return at + end - start


def well_formed(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"a text must be a str, not {type(text).__name__}")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@kernel
def _string_spans(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> int:
    """Walk a MessagePack array as far as it holds strings, and return how many it has."""
    position = array_start(len(starts))
    for index in range(len(starts)):
        starts[index], position = string_at(data, position)
        if position < 0:
            return index
        ends[index] = position
    return len(starts)


@kernel
def array_start(count: int) -> int:
    """Where the first item of a MessagePack array is."""
    return 1 if count < 16 else 3 if count < 65536 else 5


@kernel
def string_at(data: np.ndarray, position: int) -> tuple[int, int]:
    """The start and end of the letters of a MessagePack string, or -1 for a value of another kind."""
    marker, start = signed(data[position]), position + 1
    if 0xA0 <= marker <= 0xBF:
        return start, start + marker - 0xA0
    if not 0xD9 <= marker <= 0xDB:
        return -1, -1
    length, size = 0, 1 << (marker - 0xD9)
    for place in range(size):
        length = length * 256 + signed(data[start + place])
    return start + size, start + size + length
