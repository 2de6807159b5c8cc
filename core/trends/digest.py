"""What the tracker needs to know of a batch. A replay cuts batches elsewhere, so tweets stay separate."""

import msgspec
import numpy as np

from ..labels import LABELS

FORMAT = 1
COLUMNS = (*LABELS, None)  # of a window's counts; the last is for skipped tweets
PLACE_BITS = 20


def positions_of(offsets: np.ndarray) -> np.ndarray:
    """A rising number for each tweet: its record's offset, then its place among that record's tweets."""
    positions = offsets << PLACE_BITS
    if (offsets[1:] == offsets[:-1]).any():
        positions += np.arange(len(offsets)) - offsets.searchsorted(offsets)
    return positions


class Sampled(msgspec.Struct, array_like=True, gc=False):
    """A window keeps the tweets with the lowest `draw`, which makes a uniform sample."""

    draw: float
    id: str
    text: str
    retweet_of: str | None = None
    author_id: str | None = None
    signature: int = 0


class Part(msgspec.Struct):
    """A batch's tweets in one window. The bytes are arrays of int64, and a row is an index of `positions`."""

    start: int  # Unix time, as is `end`
    end: int
    positions: bytes
    columns: bytes
    mention_rows: bytes  # in order
    mention_topics: bytes  # `WatchList.ids`; that every tweet is in all traffic goes unsaid
    hashtag_rows: bytes
    hashtags: list[str]
    sample_rows: bytes
    sample: list[Sampled]
    # Each tweet's place in `Digest.lineages`, or -1. It is empty where there is one model.
    model_indices: bytes = msgspec.field(default=b"", name="readers")
    flood_keys: bytes = b""  # uint32
    mention_columns: bytes = b""  # uint8: of each mention's label toward its topic

    def toward(self) -> np.ndarray:
        """Each mention's column. An older worker's digest has only the tweets' own."""
        if self.mention_columns:
            return np.frombuffer(self.mention_columns, np.uint8)
        return to_array(self.columns)[to_array(self.mention_rows)]


class Digest(msgspec.Struct):
    """A record of the digests topic is a list of these."""

    partition: int  # of the raw topic
    watermark: float | None  # the partition has nothing more to give to windows that end by this Unix time
    models: list[str] = []
    parts: list[Part] = []
    format: int = FORMAT
    time: float = 0.0  # when it was made
    start: int = 0  # with `end`, the raw offsets that it accounts for
    end: int | None = None
    lineages: dict[str, str] = {}  # of the models, by language
    definitions: bytes = b""  # `Watched.definitions`, for this digest and the rest of its record
    finish: dict[int, int] = {}  # raw partition -> offset: once all are reached, every window closes


def to_bytes(array: np.ndarray) -> bytes:
    return array.astype("<i8", copy=False).tobytes()


def to_array(content: bytes) -> np.ndarray:
    return np.frombuffer(content, "<i8")
