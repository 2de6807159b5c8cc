"""The decoder's fast route: a message that is like an earlier one is parsed once, straight into its tweet."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from ..tweet import Tweet
from .base import Format
from .fields import Fields
from .formats import DECODERS
from .messages import Messages
from .shapes import Shapes
from .thinning import thinned

# Gives what each message holds, from an index on. It raises one of MISFIT at a message of another kind.
Run = Callable[[int], Iterator[Any]]
_REMEMBERED = 3  # kinds of message, such as a stream's posts and its notices
_decode_plain = msgspec.json.Decoder(Tweet).decode


class FastRoute:
    """Knows plain tweets, and learns other kinds from the messages that took the general route."""

    def __init__(self, values: Sequence[bytes | None], fields: Fields) -> None:
        self._values, self._fields, self._shapes = values, fields, Shapes(fields)
        self._formats: dict[type[Format], Run] = {}
        self._runs: deque[Run] = deque(maxlen=_REMEMBERED)
        if not fields.paths:
            self._runs.append(lambda start: map(_decode_plain, _from(values, start)))

    def read(self, start: int, take: Callable[[Iterator[Any], int], int]) -> int:
        """Show runs of messages to `take`, which returns the index of the first that it did not take.

        Returns the index of the first message that no known kind fits.
        """
        untried = len(self._runs)
        while untried and start < len(self._values):
            stop = take(self._runs[0](start), start)
            untried, start = (len(self._runs) if stop > start else untried) - 1, stop
            self._runs.rotate(-1)
        return start

    def learn(self, index: int, format: type[Format] | None) -> None:
        """From a message that had this format, or none."""
        if format and not self._fields.paths:
            run = self._formats.get(format) or self._formats.setdefault(format, self._run_of(format))
        elif shape := self._shapes.widened(self._values[index]):
            run = lambda start: shape(_from(self._values, start))  # noqa: E731
        else:
            return
        if run not in self._runs:
            self._runs.appendleft(run)

    def _run_of(self, format: type[Format]) -> Run:
        values, decode = self._values, DECODERS[format].decode
        # A message is read again for the fields that are kept, so then all of it must be checked now.
        if isinstance(values, Messages) and format.may_be_thinned and not self._fields.keeps:
            values = thinned(values, format)
        return lambda start: map(format.read, map(decode, _from(values, start)))


def _from(values: Sequence[Any], start: int) -> Iterator[Any]:
    return map(values.__getitem__, range(start, len(values)))
