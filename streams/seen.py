"""What the classifying agent shows to those that observe it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..core.labelling import LabelledBatch
from ..core.model import Model
from ..core.trends.matching import Matched
from ..core.tweet import Deletion


class Seen(NamedTuple):
    """A raw batch once it is labelled. The arrays have an entry for each tweet."""

    partition: int
    end: int  # the next raw offset
    offsets: np.ndarray
    timestamps: np.ndarray  # of the raw records, in Unix milliseconds
    labelled: LabelledBatch
    models: Mapping[str, Model]  # those in service, by language
    matched: Matched | None  # with the watch list, if there is one
    deletions: list[Deletion]
