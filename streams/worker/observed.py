"""What the classifying agent shows to those that observe it."""

from typing import NamedTuple

from ...core.model.labelling import LabelledBatch
from ...core.trends.digester import RecordMetadata
from ...core.trends.matching import Matched
from ...core.tweet import Deletion


class Observed(NamedTuple):
    """A raw batch once it is labelled."""

    metadata: RecordMetadata
    labelled: LabelledBatch
    matched: Matched | None  # with the watch list, if there is one
    deletions: list[Deletion]
