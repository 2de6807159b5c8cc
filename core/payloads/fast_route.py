"""The decoder's fast route: a message that is like an earlier one is parsed once, straight into its tweet."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from operator import truth
from typing import Any

import msgspec

from ..tweet import Tweet
from .base import Format, until_misfit
from .fields import Fields
from .formats import DECODERS
from .messages import Messages
from .shapes import Shapes
from .thinning import thinned

_Reader = Callable[[Iterator[Any]], list[Any]]  # what each message holds, up to one of another kind
_REMEMBERED = 3  # kinds of message, such as a stream's posts and its notices
_decode_plain = msgspec.json.Decoder(Tweet).decode


class FastRoute:
    """Knows plain tweets, and learns other kinds from the messages that took the general route."""

    def __init__(self, values: Sequence[bytes | None], fields: Fields) -> None:
        self._values, self._fields, self._shapes = values, fields, Shapes(fields)
        self._formats: dict[type[Format], tuple[_Reader, Sequence[bytes | None]]] = {}
        self._kinds: deque[tuple[_Reader, Sequence[bytes | None]]] = deque(maxlen=_REMEMBERED)
        if not fields.paths:
            self._kinds.append((lambda messages: until_misfit(map(_decode_plain, messages)), values))

    def read(self, start: int) -> list[Any]:
        """What each message holds, from this one on, for as long as they are of one known kind."""
        for _ in range(len(self._kinds)):
            reader, values = self._kinds[0]
            self._kinds.rotate(-1)
            if contents := reader(map(values.__getitem__, range(start, len(values)))):
                return contents
        return []

    def learn(self, index: int, format: type[Format] | None) -> None:
        """From a message that had this format, or none."""
        values = self._values
        if format and not self._fields.paths:
            if format not in self._formats:
                # A message is read again for the fields that are kept, so then all of it must be checked now.
                if isinstance(values, Messages) and format.may_be_thinned and not self._fields.keeps:
                    values = thinned(values, format)
                self._formats[format] = partial(_read_format, format), values
            if self._formats[format] not in self._kinds:
                self._kinds.appendleft(self._formats[format])
        elif shape := self._shapes.widened(values[index]):
            self._kinds.appendleft((shape, values))


def _read_format(format: type[Format], messages: Iterator[Any]) -> list[Any]:
    return until_misfit(takewhile(truth, map(format.read, map(DECODERS[format].decode, messages))))
