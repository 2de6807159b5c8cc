"""Gives each tweet to the model for its language. `classify` and the worker both label through here."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...lexicons.native.compiled import kernel
from ..batch import batch_of, from_choices, to_numpy, to_texts
from ..errors import SkipstreamError
from ..labels import LABELS
from ..language import choose_models
from ..recipes.decisions import winner
from ..text.scanner import scan
from ..text.tokens import Tokens
from ..tweet import Tweet
from .model import Model, load_model

_MOST = 0.85  # a model with this share of a batch scores it all, which is quicker than picking out its own


class LabelledBatch(NamedTuple):
    posts: pa.RecordBatch
    tokens: Tokens
    probabilities: np.ndarray  # (tweets, 3); zeros for a skipped tweet
    labels: np.ndarray  # int8 index into LABELS; -1 for a skipped tweet
    models: tuple[Model, ...]
    model_indices: np.ndarray  # int8 index into `models`; -1 for a skipped tweet
    is_empty: np.ndarray  # whether a tweet was skipped for having no text, and not for its language
    language_indices: np.ndarray  # int8 index into its model's `languages`; -1 for a skipped tweet

    def readings(self) -> tuple[list[tuple[str, str]], np.ndarray]:
        """The pairs of a model's version and a language, and each tweet's index among them or -1."""
        pairs = [(model.version, language) for model in self.models for language in model.languages]
        if len(self.models) == 1:
            return pairs, self.language_indices
        firsts = np.array([0, *accumulate(len(model.languages) for model in self.models)], np.int8)
        firsts[-1] = 0  # for a skipped tweet
        return pairs, firsts[self.model_indices] + self.language_indices

    def languages(self) -> pa.StringArray:
        """The language that each tweet was read in, or null."""
        pairs, indices = self.readings()
        return from_choices([language for _, language in pairs], indices)


def label_tweets(models: Model | Mapping[str, Model], tweets: list[Tweet]) -> LabelledBatch:
    """Label with one model, or with several by their own languages. Blank and foreign tweets are skipped."""
    return label_batch(models, batch_of(tweets))


def label_batch(models: Model | Mapping[str, Model], posts: pa.RecordBatch) -> LabelledBatch:
    by_language = models if isinstance(models, Mapping) else {models.language: models}
    listed = tuple(by_language.values())
    languages, readers = _readers(tuple((own, *model.languages[1:]) for own, model in by_language.items()))
    tokens = scan(to_texts(posts["text"]))
    if english := by_language.get("en"):
        tokens = english.looked_up(tokens)
    tags, tag_numbers = _distinct(posts["lang"])
    model_indices, language_indices = readers.take(
        choose_models(tags, tokens, languages, tag_numbers), axis=1
    )
    probabilities, labels = np.zeros((len(posts), len(LABELS))), np.full(len(posts), -1, np.int8)
    for index, model in enumerate(listed):
        is_own = model_indices == index
        own = np.flatnonzero(is_own)
        if len(own) > _MOST * len(posts):
            scored = model.probabilities(tokens, np.where(is_own, language_indices, -1))
            _place(scored, own, own, probabilities, labels)
        elif len(own):
            scored = model.probabilities(tokens.take(own), language_indices[own])
            _place(scored, np.arange(len(own)), own, probabilities, labels)
    return LabelledBatch(
        posts, tokens, probabilities, labels, listed, model_indices, tokens.are_empty, language_indices
    )


def load_models(paths: Sequence[Path], languages: Collection[str] = ()) -> dict[str, Model]:
    """The models in these files, or else the bundled one, by their own languages. `languages` limits them."""
    loaded = [load_model(path) for path in paths] or [load_model()]
    models = {model.language: model for model in loaded}
    if len(models) < len(loaded):
        raise SkipstreamError("two of the models are for the same language: give --model once for each")
    if not languages:
        return models
    if unread := set(languages).difference(*(model.languages for model in loaded)):
        raise SkipstreamError(f"no model reads {', '.join(sorted(unread))}: give one with --model")
    chosen = {own: model for own, model in models.items() if own in languages}
    glossed = set(languages) - chosen.keys()
    for group in [glossed | {"en"}] if "en" in chosen else [{language} for language in sorted(glossed)]:
        model = models["en"].with_languages(group)
        chosen[model.language] = model
    return chosen


def model_for(models: Mapping[str, Model], language: str | None) -> Model | None:
    """The one that reads a language: its own, or else one that has its glosses."""
    return models.get(language or "") or next(
        (each for each in models.values() if language in each.languages), None
    )


def skip_note(posts: int, foreign: int, blank: int) -> str:
    """What a command says of the posts that it skipped.

    >>> skip_note(2000, 3, 1)
    'Skipped 4 of 2,000 posts: 3 in a language that no model reads, and 1 blank.'
    """
    reasons = (foreign, "in a language that no model reads"), (blank, "blank")
    told = ", and ".join(f"{count:,} {reason}" for count, reason in reasons if count)
    return f"Skipped {foreign + blank:,} of {posts:,} posts: {told}."


@lru_cache(maxsize=16)
def _readers(read: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], np.ndarray]:
    """Given each model's languages: all of them, and a column for each with its model and its index there.

    A model's own language comes first, and is not left to another's glosses. The last column is for -1.
    """
    places = {own[0]: (model, 0) for model, own in enumerate(read)}
    for model, own in enumerate(read):
        for index, language in enumerate(own):
            places.setdefault(language, (model, index))
    return tuple(places), np.array([*places.values(), (-1, -1)], np.int8).T.copy()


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
