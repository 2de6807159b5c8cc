"""A watch list in use. A batch is matched once, for the labelled records and for the digests."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from hashlib import blake2b
from itertools import count
from typing import NamedTuple

import msgspec
import numpy as np

from ...lexicons.native.keytable import KeyTable, build_table, find_all
from ..model.labelling import LabelledBatch
from ..model.toward import label_toward
from ..output.optional_columns import Matches
from ..search.topics import TopicMatcher
from ..search.watchlist import WatchList
from ..text.scanner import scan
from .digest import to_bytes
from .hashtags import find_hashtags


class Watched:
    """What is derived from a watch list, once. The arrays have an entry for each of `names`."""

    def __init__(self, watch_list: WatchList) -> None:
        self.watch_list, self.names = watch_list, watch_list.names
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self.ids = np.array(watch_list.ids, np.int64)
        # Two lists count a topic alike if they have its definition in common.
        defined = [(name, _given(watch_list.topics.get(name))) for name in self.names]
        self.definitions = np.array([hash_of(msgspec.json.encode(pair)) for pair in defined], np.int64)
        # What is usual for a topic goes with its terms, and not its name, so that a rename keeps it.
        alike: dict[bytes, Iterator[int]] = defaultdict(count)
        terms = [msgspec.json.encode(given) for _, given in defined]
        self.subjects = np.array([hash_of(b"%s %d" % (own, next(alike[own]))) for own in terms], np.int64)
        self.fingerprint = hash_of(to_bytes(self.definitions))

    @cached_property
    def _matcher(self) -> TopicMatcher:
        return TopicMatcher(self.watch_list)

    @cached_property
    def _id_table(self) -> KeyTable:
        return build_table(self.ids.view(np.uint64))

    def match(self, labelled: LabelledBatch) -> "Matched":
        tokens = scan(labelled.tokens.batch, for_matching=True)
        mentions = self._matcher.mentions(tokens, posts=labelled.posts)
        found = mentions.rows, mentions.topics, label_toward(labelled, mentions).labels
        return Matched(self, tokens.text_count, *found, *find_hashtags(tokens))

    def numbers_of(self, ids: np.ndarray) -> np.ndarray:
        """The number of the topic with each id, or -1."""
        return find_all(self._id_table, ids.astype(np.uint64)).astype(np.int64) - 1


class Matched(NamedTuple):
    """The topics and hashtags of a batch. A row is a text's place in it, and rows are in order."""

    watched: Watched
    size: int
    mention_rows: np.ndarray
    topics: np.ndarray  # numbers
    toward: np.ndarray  # int8: each mention's label toward its topic; -1 for a skipped tweet
    hashtag_rows: np.ndarray
    hashtags: list[str]

    def column(self) -> Matches:
        """Each text's topics and labels toward them, for its record. All traffic goes unsaid."""
        return Matches(self.watched.names, self.mention_rows, self.topics, self.toward)


def _given(topic: msgspec.Struct | None) -> dict[str, object]:
    """Empty fields are left out, so that a release which adds one redefines no topic."""
    return {name: value for name, value in msgspec.structs.asdict(topic).items() if value} if topic else {}


def hash_of(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=7).digest())
