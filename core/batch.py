"""A batch of tweets as columns, for compiled code to read with no Python object for an id or a text."""

from typing import NamedTuple, Self

import msgspec
import numpy as np

from ..lexicons.native.compiled import compiled, kernel
from ..lexicons.native.intrinsics import load, store
from .text.batch import TextBatch, pack
from .tweet import Tweet

Texts = TextBatch | list[str]  # whichever was to hand
STRIDE = 128  # bytes copied at once
_ARRAY, _STRING, _HEADER_BYTES = 0xDD, 0xDB, 5  # MessagePack's


class TweetColumns(NamedTuple):
    """
    >>> TweetColumns.of([Tweet("1", "hi", "en")]).tweets()
    [Tweet(id='1', text='hi', lang='en', created_at=None, retweet=False)]
    """

    ids: Texts
    texts: Texts
    langs: list[str | None]
    times: list[str | None]
    retweets: bytes

    @classmethod
    def of(cls, tweets: list[Tweet]) -> Self:
        return cls(
            pack([tweet.id for tweet in tweets]),
            pack([tweet.text for tweet in tweets]),
            [tweet.lang for tweet in tweets],
            [tweet.created_at for tweet in tweets],
            bytes([tweet.retweet for tweet in tweets]),
        )

    @property
    def size(self) -> int:
        return len(self.retweets)

    def id_and_text(self, row: int) -> tuple[str, str]:
        return _text_at(self.ids, row), _text_at(self.texts, row)

    def tweets(self) -> list[Tweet]:
        fields = unpacked(self.ids), unpacked(self.texts), self.langs, self.times, map(bool, self.retweets)
        return list(map(Tweet, *fields))


def packed(texts: Texts) -> TextBatch:
    return texts if isinstance(texts, TextBatch) else pack(texts)


def unpacked(texts: Texts) -> list[str]:
    return msgspec.msgpack.decode(_as_msgpack(*padded(texts)).data) if isinstance(texts, TextBatch) else texts


def _text_at(texts: Texts, row: int) -> str:
    return texts.source(texts.starts[row], texts.ends[row]) if isinstance(texts, TextBatch) else texts[row]


def with_nulls(values: list[str | None]) -> tuple[TextBatch, np.ndarray]:
    """The texts, with an empty one for None, and which of them were None."""
    if values and values[0] is None and values.count(None) == len(values):
        spans = np.zeros(len(values), np.int64)
        return TextBatch(np.frombuffer(bytes(STRIDE), np.uint8), spans, spans), np.ones(len(values), bool)
    if all(values):
        return pack(values), np.zeros(len(values), bool)  # type: ignore[arg-type]
    return pack([value or "" for value in values]), np.array([value is None for value in values], bool)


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


@compiled
def _as_msgpack(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The quickest way from a buffer to a list of strings."""
    size = _HEADER_BYTES
    for row in range(len(starts)):
        size += _HEADER_BYTES + ends[row] - starts[row]
    out = np.empty(size + STRIDE, np.uint8)
    at = _write_header(_ARRAY, len(starts), out, 0)
    for row in range(len(starts)):
        at = _write_header(_STRING, ends[row] - starts[row], out, at)
        at = copy_bytes(data, starts[row], ends[row], out, at)
    return out[:size]


@kernel
def _write_header(marker: int, length: int, out: np.ndarray, at: int) -> int:
    out[at] = marker
    for place in range(4):
        out[at + 4 - place] = length >> 8 * place & 0xFF
    return at + _HEADER_BYTES
