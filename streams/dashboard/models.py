"""The models that the workers use, for trying a text and for explaining a stored tweet's label."""

import threading
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from ...core.errors import SkipstreamError
from ...core.labels import LABELS
from ...core.language import language_of_tag
from ...core.model import Model, bundled_model
from ...core.model.labelling import label_tweets, model_for
from ...core.output.json_lines import json_lines
from ...core.report.words import moving_words
from ...core.search.watchlist import Topic
from ...core.tweet import Tweet
from ..models.registry import BUNDLED_LANGUAGE, Registry
from ..schemas import Catalogue


class Models:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._earlier = lru_cache(2)(registry.model)
        self.catalogue = Catalogue()
        self.active = {BUNDLED_LANGUAGE: bundled_model()}
        self._refreshing = threading.Lock()  # or a slow reading could put back a model that was rolled back

    def refresh(self) -> None:
        with self._refreshing:
            catalogue = self._registry.catalogue()
            active = {BUNDLED_LANGUAGE: bundled_model()}
            for language in catalogue.history:
                if entry := catalogue.active(language):
                    active[language] = self._loaded(entry.version) or self._registry.model(entry.version)
            self.catalogue, self.active = catalogue, active

    def words(
        self, version: str | None, texts: list[str], topic: Topic | None = None
    ) -> list[dict[str, float]]:
        """Only the version that gave a label can explain it, so there are none once that is gone."""
        model = self._loaded(version)
        if not model and version in self.catalogue.entries:
            with suppress(SkipstreamError):  # Kafka is away, and the tweets are still worth showing
                model = self._earlier(version)
        return moving_words(model, texts, [topic] * len(texts)) if model else [{} for _ in texts]

    def classify(self, texts: list[str], lang: str | None) -> list[dict[str, Any]]:
        """What a worker would write for each, with all three probabilities."""
        batch = label_tweets(self.active, [Tweet("0", text, lang) for text in texts])
        records = msgspec.json.Decoder().decode_lines(json_lines(batch)[0].tobytes())
        return [
            {
                name: record.get(name)
                for name in ("label", "confidence", "score", "model", "language", "skipped")
            }
            | {"probabilities": record.get("label") and dict(zip(LABELS, row, strict=True))}
            for record, row in zip(records, batch.probabilities.round(4).tolist(), strict=True)
        ]

    def language_of(self, text: str, tag: str | None) -> str | None:
        """The language that a post was read in, which the store gives as its tag."""
        language = language_of_tag(tag) or tag
        if model_for(self.active, language) or language in self.catalogue.history:
            return language
        return label_tweets(self.active, [Tweet("0", text, tag)]).languages()[0].as_py()

    def _loaded(self, version: str | None) -> Model | None:
        return next(
            (model for model in (*self.active.values(), bundled_model()) if model.version == version), None
        )
