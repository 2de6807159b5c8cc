"""The decoder's fast route: a message that is like an earlier one is parsed once, straight into its tweet."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, takewhile
from operator import truth
from typing import Any, NamedTuple

import msgspec

from .base import MISFIT, Format
from .fields import Fields
from .formats import DECODERS
from .messages import PLAIN, Messages
from .shapes import Shapes
from .thinning import thinned

_REMEMBERED = 3  # kinds of message, such as a stream's posts and its notices


class _Kind(NamedTuple):
    decoder: msgspec.json.Decoder
    read: Callable[[Any], Iterable[Any]]  # what each decoded record holds, up to one of another kind
    values: Sequence[bytes | None]


class FastRoute:
    """Knows plain tweets, and learns other kinds from the messages that took the general route."""

    def __init__(self, values: Sequence[bytes | None], fields: Fields) -> None:
        self._values, self._fields, self._shapes = values, fields, Shapes(fields)
        self._formats: dict[type[Format], _Kind] = {}
        self._kinds = deque([] if fields.paths else [_Kind(PLAIN, iter, values)], maxlen=_REMEMBERED)
        self._newest: _Kind | None = None  # it gets one try at all the remaining messages at once

    def read(self, start: int) -> list[Any]:
        """What each message holds, from this one on, for as long as they are of one known kind."""
        contents: list[Any] = []
        for _ in range(len(self._kinds)):
            decoder, read, values = kind = self._kinds[0]
            self._kinds.rotate(-1)
            is_new, self._newest = kind is self._newest, None
            records = values.decode_all(decoder, start) if is_new and isinstance(values, Messages) else ()
            with suppress(*MISFIT):
                contents.extend(
                    read(records or map(decoder.decode, chain.from_iterable(_from(values, start))))
                )
            if contents:
                break
        return contents

    def learn(self, index: int, format: type[Format] | None) -> None:
        """From a message that had this format, or none."""
        if format and not self._fields.paths:
            if format not in self._formats:
                self._newest = self._formats[format] = self._kind_of(format)
            if self._formats[format] not in self._kinds:
                self._kinds.appendleft(self._formats[format])
        elif shape := self._shapes.widened(self._values[index]):
            self._newest = _Kind(*shape, self._values)
            self._kinds.appendleft(self._newest)

    def _kind_of(self, format: type[Format]) -> _Kind:
        values = self._values
        # A message is read again for the fields that are kept, so then all of it must be checked now.
        if (
            isinstance(values, Messages)
            and values.are_long
            and format.may_be_thinned
            and not self._fields.keeps
        ):
            values = thinned(values, format)
        return _Kind(DECODERS[format], lambda records: takewhile(truth, map(format.read, records)), values)


def _from(values: Sequence[Any], start: int) -> Iterator[Iterable[Any]]:
    """One message, and then the rest. A buffer is not split for a kind that the first does not fit."""
    yield [values[start]]
    rest = values.one_by_one() if isinstance(values, Messages) else values
    yield map(rest.__getitem__, range(start + 1, len(rest)))
