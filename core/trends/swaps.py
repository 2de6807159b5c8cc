"""How far a change of model moves each topic's negative share, found by showing both models the same tweets.

So the change itself is no alert, and a change of mood that comes with it still is one.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..labels import NEGATIVE
from ..model import Model
from ..model.labelling import label_tweets
from ..model.toward import label_toward
from ..search.query import AnyOf
from ..search.topics import mentions_of
from ..search.watchlist import WatchList
from ..tweet import Tweet
from .baselines import angle_of
from .evidence import Samples

Models = Mapping[str, Model]  # by language


class Step(NamedTuple):
    """How far a new model moves the angle of a topic's negative share, and the variance of that estimate."""

    size: float
    variance: float


class Swaps:
    def __init__(self, serving: Callable[[], Models]) -> None:
        """`serving` gives the models that this worker has now. It keeps the last until a window has those."""
        self._serving, self._models = serving, serving()

    def steps(
        self, versions: Collection[str], samples: Sequence[Samples], watch_list: WatchList
    ) -> dict[int, Step]:
        """By the topic's number, if this is the first window whose `versions` include the new models."""
        old, new = self._models, self._serving()
        if _versions(new) == _versions(old) or not _versions(new).issubset(versions):
            return {}
        self._models = new
        calm = [own.calm() for own in samples]
        tweets = [Tweet(example.id, example.text) for sample in calm for example in sample]
        if not (old and tweets):
            return {}
        # Each sample is labelled toward its own topic. All traffic, which comes first, has no name.
        queries = [AnyOf(()), *(topic.parsed() for topic in watch_list.topics.values())]
        topics = [query for query, sample in zip(queries, calm, strict=True) for _ in sample]
        batches = [label_tweets(models, tweets) for models in (old, new)]
        labels = np.array(
            [label_toward(own, mentions_of(topics, own.tokens.batch)).labels for own in batches]
        )
        flipped = (labels[0] == NEGATIVE) != (labels[1] == NEGATIVE)
        bounds = pairwise(np.cumsum([0, *map(len, calm)]).tolist())
        return {
            topic: _step(labels[:, start:end], flipped[start:end].sum(), flipped.mean())
            for topic, (start, end) in enumerate(bounds)
            if (labels[:, start:end] >= 0).any(axis=1).all()
        }


def _step(labels: np.ndarray, flips: int, usual_rate: float) -> Step:
    """`labels` has a row for each model. A small sample may show no flip by luck, so the usual are added."""
    negative, labelled = (labels == NEGATIVE).sum(axis=1), (labels >= 0).sum(axis=1)
    before, after = angle_of(negative, labelled)
    count = min(labelled)
    # A share's variance, times the squared slope of its angle midway between the two.
    variance = (flips + usual_rate * count) / count**2 * (2 / np.sin((before + after) / 2)) ** 2
    return Step(after - before, float(variance))


def _versions(models: Models) -> set[str]:
    return {model.version for model in models.values()}
