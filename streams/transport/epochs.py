"""Leader epochs, by which a reader finds where its log and a new leader's diverge (KIP-320).

Each leader of a partition has a higher epoch than the last, and stamps it on the records that it takes. After
an unclean election the new leader lacks the last records of the old, and gives their offsets to others.
"""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

NO_EPOCH = -1


class Leader(NamedTuple):
    node: int
    epoch: int
    topic_id: object  # None before Kafka 2.8


class Position(NamedTuple):
    offset: int  # of the next record
    epoch: int = NO_EPOCH  # of the record before it


class History:
    """The epochs of the records that were read from one partition, from a position on."""

    def __init__(self, start: Position) -> None:
        self.leader: Leader | None = None  # whose log is known to hold those records
        self.doubted_since = inf  # when the leader was first found to be older than they are
        self._starts = {start.epoch: start.offset - 1}

    def note(self, offset: int, starts: Mapping[int, int]) -> None:
        """Records were fetched from `offset` on. `starts` has the first offset of each epoch among them."""
        earlier = {epoch: start for epoch, start in self._starts.items() if start < offset}
        self._starts = {**starts, **earlier}

    def position(self, offset: int) -> Position:
        epochs = (epoch for epoch, start in self._starts.items() if start < offset)
        return Position(offset, max(epochs, default=NO_EPOCH))

    def shared_end(self, leaders: Position) -> Position:
        """The end of what both logs hold, given where an epoch ends in the leader's."""
        later = (start for epoch, start in self._starts.items() if epoch > leaders.epoch)
        return Position(min([leaders.offset, *later]), leaders.epoch)
