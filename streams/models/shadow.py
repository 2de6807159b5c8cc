"""Trying candidates on a sample of a worker's tweets. Nothing here touches the worker's output."""

from collections.abc import Mapping
from typing import cast

import msgspec
import numpy as np

from ...core.batch import from_numpy, tweets_in
from ...core.errors import ModelError
from ...core.labels import LABELS, Label
from ...core.model import Model
from ...core.model.labelling import LabelledBatch, model_for
from ...core.text.batch import pack
from ...core.text.scanner import scan
from ..logs import log
from ..schemas import Difference, Trial
from . import layout

SAMPLE_TWEETS = 200  # of each batch, so a backlog's large batches pay the least
DIFFERENCES = 10  # in each record
_MAX_TEXT_LENGTH = 500


class Shadow:
    def __init__(self) -> None:
        self._candidates: Mapping[str, Model] = {}  # by language; replaced whole, never changed
        self._faults: set[str] = set()
        self._trials: dict[tuple[str, str], Trial] = {}  # by the active version and the candidate's
        self._rng = np.random.default_rng()

    def follow(self, table: layout.Table) -> None:
        """Load what the catalogue names. That takes a while, so call it on another thread."""
        loaded, candidates, faults = {model.version: model for model in self._candidates.values()}, {}, set()
        try:
            wanted = layout.read_catalogue(table).shadow
        except ModelError:
            return  # the model table reports it
        for language, version in wanted.items():
            try:
                candidates[language] = loaded.get(version) or _load(table, version)
            except ModelError as error:
                faults.add(f"cannot load the shadow model {version}: {error}")
        for fault in faults - self._faults:
            log.error("%s", fault)
        self._candidates, self._faults = candidates, faults

    def observe(self, batch: LabelledBatch) -> None:
        for language, candidate in self._candidates.items():
            if active := model_for({model.language: model for model in batch.models}, language):
                shared = np.isin(active.languages, candidate.languages)
                rows = np.flatnonzero(batch.model_indices == batch.models.index(active))
                if len(rows := rows[shared[batch.language_indices[rows]]]):
                    self._try(batch, rows, active, candidate)

    def records(self) -> list[bytes]:
        """For the shadow topic: what was observed since the last call."""
        trials, self._trials = self._trials, {}
        return [msgspec.json.encode(trial) for trial in trials.values()]

    def _try(self, batch: LabelledBatch, rows: np.ndarray, active: Model, candidate: Model) -> None:
        sample = self._rng.choice(rows, min(len(rows), SAMPLE_TWEETS), replace=False)
        posts = tweets_in(batch.posts.take(from_numpy(sample)))
        before, after = batch.labels[sample], _labels(candidate, [post.text for post in posts])
        counts = np.bincount(before * len(LABELS) + after, minlength=len(LABELS) ** 2)
        pair = active.version, candidate.version
        trial = self._trials.setdefault(
            pair, Trial(language=candidate.language, active=pair[0], candidate=pair[1])
        )
        trial.sampled += len(sample)
        trial.tweets = (trial.tweets + counts.reshape(len(LABELS), -1) * len(rows) / len(sample)).tolist()
        for index in np.flatnonzero(before != after)[: DIFFERENCES - len(trial.differences)]:
            old, new = (cast(Label, LABELS[labels[index]]) for labels in (before, after))
            post = posts[index]
            text = post.text[:_MAX_TEXT_LENGTH]
            trial.differences.append(Difference(post.id, text, old, new, post.retweet_of, post.author_id))


def _load(table: layout.Table, version: str) -> Model:
    model = layout.read_model(table, version)
    _labels(model, ["Not a bad day :) #warm"])  # compiles what it needs, which would hold up a batch
    log.info("trying model %s (%s, %s) as a shadow", version, model.language, model.recipe)
    return model


def _labels(model: Model, texts: list[str]) -> np.ndarray:
    return model.probabilities(scan(pack(texts))).argmax(axis=1)
