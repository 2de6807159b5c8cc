"""The label of a post toward each topic that it is in, and the words that moved that label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..recipes.decisions import winners
from ..search.query import Query
from ..search.topics import mentions_of
from ..text.batch import pack
from ..text.mentions import PLACEHOLDER, Mentions, masked
from ..text.scanner import scan
from .explanation import word_pushes
from .labelling import LabelledBatch
from .model import Model

_PAIRS_AT_ONCE = 2048  # each has a copy of its text


class Toward(NamedTuple):
    """A verdict for each pair of some `Mentions`."""

    labels: np.ndarray  # int8 index into LABELS; -1 for a skipped tweet
    probabilities: np.ndarray  # (pairs, 3); zeros for a skipped tweet


def label_toward(labelled: LabelledBatch, mentions: Mentions) -> Toward:
    """A pair gets its post's tone if the post does not name the topic, or if its model reads only tone."""
    labels, probabilities = labelled.labels[mentions.rows], labelled.probabilities[mentions.rows]
    readers = np.where(mentions.are_named, labelled.model_indices[mentions.rows], -1)
    for index, model in enumerate(labelled.models):
        own = np.flatnonzero((readers == index) & model.reads_topics)
        # By language, since a piece that has one text to gloss is all glossed.
        own = own[labelled.language_indices[mentions.rows[own]].argsort(kind="stable")]
        for start in range(0, len(own), _PAIRS_AT_ONCE):
            pairs = own[start : start + _PAIRS_AT_ONCE]
            texts = masked(labelled.tokens.batch, mentions.take(pairs))
            scored = model.toward_masked(texts, labelled.language_indices[mentions.rows[pairs]])
            labels[pairs], probabilities[pairs] = winners(scored), scored
    return Toward(labels, probabilities)


def toward_pushes(
    model: Model, texts: Sequence[str], topics: Sequence[Query]
) -> list[list[tuple[str, float]]]:
    """As `word_pushes`, for each text's label toward its own topic. The topic's name is never among them.

    `Topic.parsed` gives a watched topic's query.
    """
    batch = pack(texts)
    mentions, languages = mentions_of(topics, batch), model.read_in(scan(batch))
    are_read = mentions.are_named & model.reads_topics
    nameless = masked(batch, mentions.take(np.flatnonzero(are_read)))
    read = word_pushes(
        model.toward_masked, list(map(nameless.source, nameless.starts, nameless.ends)), languages[are_read]
    )
    toned = word_pushes(
        lambda variants, own: model.probabilities(scan(variants), own),
        [text for text, is_read in zip(texts, are_read, strict=True) if not is_read],
        languages[~are_read],
    )
    explained = iter(toned), ([pair for pair in own if PLACEHOLDER not in pair[0]] for own in read)
    return [next(explained[is_read]) for is_read in are_read.tolist()]
