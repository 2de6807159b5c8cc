"""Messages that lie in one buffer. Most batches are decoded from there, with no object for each message."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from ...lexicons.native.compiled import at, compiled
from ..tweet import Tweet

PLAIN = msgspec.json.Decoder(Tweet)
_OPEN, _CLOSE, _NEWLINE, _SPACE = b"{}\n "
_LONG = 2048  # bytes


class Messages(Sequence[bytes | None]):
    def __init__(self, data: bytes, starts: np.ndarray, sizes: np.ndarray) -> None:
        """A size of -1 stands for null. A message that runs past the end of `data` is cut there."""
        self.data, self.starts, self.sizes = data, starts, sizes
        self._split: list[bytes | None] = []

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: Any) -> Any:
        start, size = self.starts.item(row), self.sizes.item(row)
        return self.data[start : start + size] if size >= 0 else None

    @cached_property
    def are_long(self) -> bool:
        return bool(self.sizes.sum() > _LONG * len(self))

    def one_by_one(self) -> Sequence[bytes | None]:
        """Long ones are copied out only as each is read, so that it is then in the processor's cache."""
        if not (self._split or self.are_long):
            data, spans = (
                self.data,
                zip(self.starts.tolist(), (self.starts + self.sizes).tolist(), strict=True),
            )
            self._split = [data[start:end] if start <= end else None for start, end in spans]
        return self._split or self

    def plain_tweets(self) -> list[Tweet]:
        return self.decode_all(PLAIN, 0)

    def decode_all(self, decoder: msgspec.json.Decoder, first: int) -> list[Any]:
        """A record for each message from `first` on, if every one fits the decoder. Else none."""
        with suppress(ValueError, IndexError, RecursionError):
            decoder.decode(self[first] or b"")  # spares other formats the copy
            lines = _as_lines(np.frombuffer(self.data, np.uint8), self.starts[first:], self.sizes[first:])
            if len(records := decoder.decode_lines(lines.data)) == len(self) - first:
                return records
        return []


@compiled
def _as_lines(data: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Empty unless each is in braces. Then none can run on into the next: no JSON value has `}\\n{` in it."""
    size = 0
    for row in range(len(starts)):
        size += sizes[row] + 1
    lines, written = np.empty(size, np.uint8), 0
    for row in range(len(starts)):
        start, end = starts[row], starts[row] + sizes[row]
        while start < end <= len(data) and data[end - 1] <= _SPACE:
            end -= 1
        if not start < end <= len(data) or data[start] != _OPEN or data[end - 1] != _CLOSE:
            return lines[:0]
        for index in range(sizes[row]):
            lines[at(written + index)] = data[at(start + index)]
        lines[written + sizes[row]] = _NEWLINE
        written += sizes[row] + 1
    return lines
