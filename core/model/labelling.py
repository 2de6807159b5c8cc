"""Gives each tweet to the model for its language. `classify` and the worker both label through here."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...lexicons.native.compiled import at, compiled, kernel
from ...lexicons.native.intrinsics import load, store
from ..batch import batch_of, to_numpy, to_texts
from ..labels import LABELS
from ..language import choose_models
from ..recipes.decisions import winner
from ..text.batch import TextBatch
from ..text.scanner import scan
from ..text.tokens import Tokens
from ..tweet import Tweet
from .model import Model

_MOST = 0.85  # a model with this share of a batch scores it all, which is quicker than picking out its own


class LabelledBatch(NamedTuple):
    posts: pa.RecordBatch
    tokens: Tokens
    probabilities: np.ndarray  # (tweets, 3); zeros for a skipped tweet
    labels: np.ndarray  # int8 index into LABELS; -1 for a skipped tweet
    models: tuple[Model, ...]
    model_indices: np.ndarray  # int8 index into `models`; -1 for a skipped tweet
    is_empty: np.ndarray  # whether a tweet was skipped for having no text, and not for its language


def label_tweets(models: Model | Mapping[str, Model], tweets: list[Tweet]) -> LabelledBatch:
    """Label with one model, or with one for each language. Blank and foreign tweets are skipped."""
    return label_batch(models, batch_of(tweets))


def label_batch(models: Model | Mapping[str, Model], posts: pa.RecordBatch) -> LabelledBatch:
    by_language = models if isinstance(models, Mapping) else {models.language: models}
    tokens = scan(to_texts(posts["text"]))
    tags, tag_numbers = _distinct(posts["lang"])
    model_indices = choose_models(tags, tokens, tuple(by_language), tag_numbers)
    probabilities, labels = np.zeros((len(posts), len(LABELS))), np.full(len(posts), -1, np.int8)
    for index, model in enumerate(by_language.values()):
        own = np.flatnonzero(model_indices == index)
        if len(own) > _MOST * len(posts):
            _place(model.probabilities(tokens), own, own, probabilities, labels)
        elif len(own):
            _place(model.probabilities(_only(tokens, own)), np.arange(len(own)), own, probabilities, labels)
    return LabelledBatch(
        posts, tokens, probabilities, labels, tuple(by_language.values()), model_indices, tokens.are_empty
    )


def _distinct(tags: pa.StringArray) -> tuple[list[str | None], np.ndarray]:
    """The different tags, and each row's index among them."""
    if tags.null_count == len(tags):  # which spares a short command the import of Arrow's functions
        return [None], np.zeros(len(tags), np.int32)
    encoded = tags.dictionary_encode(null_encoding="encode")
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices)


@kernel
def _place(
    scored: np.ndarray, rows: np.ndarray, texts: np.ndarray, probabilities: np.ndarray, labels: np.ndarray
) -> None:
    for index in range(len(rows)):
        for label in range(3):
            probabilities[texts[index], label] = scored[rows[index], label]
        labels[texts[index]] = winner(scored, rows[index])


def _only(tokens: Tokens, texts: np.ndarray) -> Tokens:
    data, starts, ends = tokens.batch
    offsets, keys, kinds, spans = _gather(tokens.offsets, tokens.keys, tokens.kinds, tokens.spans, texts)
    batch = TextBatch(data, starts[texts], ends[texts])
    return tokens._replace(batch=batch, offsets=offsets, keys=keys, kinds=kinds, spans=spans)


@compiled
def _gather(
    offsets: np.ndarray, keys: np.ndarray, kinds: np.ndarray, spans: np.ndarray, texts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    new_offsets = np.zeros(len(texts) + 1, np.int64)
    for row in range(len(texts)):
        new_offsets[row + 1] = new_offsets[row] + offsets[texts[row] + 1] - offsets[texts[row]]
    count = new_offsets[-1]
    new_keys, new_kinds = np.empty(count, np.uint64), np.empty(count, np.uint8)
    new_spans = np.empty((count, 4), np.uint32)
    for row in range(len(texts)):
        shift = offsets[texts[row]] - new_offsets[row]
        for token in range(new_offsets[row], new_offsets[row + 1]):
            new_keys[at(token)], new_kinds[at(token)] = keys[at(token + shift)], kinds[at(token + shift)]
            store(new_spans, 4 * token, load(spans, 4 * (token + shift), 4))
    return new_offsets, new_keys, new_kinds, new_spans
