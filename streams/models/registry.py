"""Publishing, activating, rolling back and pruning models. Jobs that do so at the same time take turns."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import msgspec

from ...core import load_model
from ...core.errors import ModelError, SkipstreamError
from ...core.model import Model, bundled_version
from ..kafka.connection import Connection
from ..kafka.topics import ensure_topics
from ..schemas import Catalogue, Entry, Upload
from . import layout
from .log import ModelLog

KEPT_VERSIONS = 5  # of each language
BUNDLED_LANGUAGE = "en"

bundled_model = cache(load_model)


class Registry:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def catalogue(self) -> Catalogue:
        with self._log() as log:
            return layout.read_catalogue(log.table)

    def active_model(self, language: str) -> Model | None:
        """What the workers use for a language, which may be the bundled model."""
        with self._log() as log:
            return _active_model(log, layout.read_catalogue(log.table), language)

    def model(self, version: str) -> Model:
        """A stored version, or the bundled model. The version's first characters are enough."""
        with self._log() as log:
            entry = _entry(layout.read_catalogue(log.table), version)
            return layout.read_model(log.table, entry.version) if entry else bundled_model()

    def publish(self, model: Model) -> Entry | None:
        """Store a model and make it the active one of its language. Returns the version that it replaces."""
        with self._change() as (log, catalogue):
            replaced = catalogue.active(model.language)
            _publish(log, catalogue, model, examples="")
            return replaced

    def revise(self, language: str, revision: Callable[[Model | None], Model], examples: str = "") -> Model:
        """Publish what `revision` makes of the active model. No other job can come between the two."""
        with self._change() as (log, catalogue):
            active = _active_model(log, layout.read_catalogue(log.table), language)
            model = revision(active)
            if entry := catalogue.active(language):
                examples = examples or entry.examples
            if not active or model.version != active.version:
                _publish(log, catalogue, model, examples)
            return model

    def activate(self, version: str) -> Model:
        """Make a stored version, or the bundled model, active. The version's first characters are enough."""
        with self._change() as (log, catalogue):
            if entry := _entry(catalogue, version):
                _activate(catalogue, entry)
                return layout.read_model(log.table, entry.version)
            _publish(log, catalogue, bundled_model(), examples="")
            return bundled_model()

    def rollback(self, language: str | None = None) -> tuple[str, Model | None]:
        """Return to the version that was active before. Gives the language, and its model from now on."""
        with self._change() as (log, catalogue):
            languages = sorted(layout.active_versions(log.table))
            if language is None and len(languages) > 1:
                raise SkipstreamError(f"say which to roll back: --language {' or '.join(languages)}")
            language = language or next(iter(languages), BUNDLED_LANGUAGE)
            if language not in languages:
                raise SkipstreamError(f"nothing to roll back: no published model is active for {language!r}")
            del catalogue.history[language][0]
            return language, _active_model(log, catalogue, language)

    @contextmanager
    def _log(self) -> Iterator[ModelLog]:
        ensure_topics(self._connection, "models")
        with self._connection.consumer() as consumer, self._connection.producer() as producer:
            yield ModelLog(consumer, producer, self._connection.topic("models"))

    @contextmanager
    def _change(self) -> Iterator[tuple[ModelLog, Catalogue]]:
        """Let the block edit the catalogue; then write it, and delete whatever it no longer needs."""
        with self._log() as log, log.turn():
            try:
                catalogue = layout.read_catalogue(log.table)
            except layout.UnknownFormatError:
                raise
            except ModelError:
                catalogue = Catalogue()  # or nothing could ever replace the damaged one
            yield log, catalogue
            _prune(catalogue)
            log.holder()
            log.write({layout.CATALOGUE: msgspec.json.encode(catalogue)})
            needed = {
                layout.chunk_key(chunk) for entry in catalogue.entries.values() for chunk in entry.chunks
            }
            leftovers = (key for key in log.table if key.startswith((layout.CHUNK, layout.UPLOAD)))
            log.write({key: None for key in leftovers if key not in needed})


def _entry(catalogue: Catalogue, version: str) -> Entry | None:
    """The one version that starts like this. None if it is the bundled model's, and that is not stored."""
    matches = [
        other for other in {*catalogue.entries, bundled_version()} if version and other.startswith(version)
    ]
    if len(matches) != 1:
        fault = "could be several versions" if matches else "is not stored"
        raise SkipstreamError(f"model {version!r} {fault}: see `skipstream models list`")
    return catalogue.entries.get(matches[0])


def _active_model(log: ModelLog, catalogue: Catalogue, language: str) -> Model | None:
    if entry := catalogue.active(language):
        return layout.read_model(log.table, entry.version)
    return bundled_model() if language == BUNDLED_LANGUAGE else None


def _publish(log: ModelLog, catalogue: Catalogue, model: Model, examples: str) -> None:
    chunks = layout.split(model.to_bytes())
    for checksum, chunk in chunks:
        key = layout.chunk_key(checksum)
        if log.table.get(key) != chunk:
            log.write({layout.UPLOAD: msgspec.json.encode(Upload(model.version, time.time())), key: chunk})
    entry = Entry(
        version=model.version,
        language=model.language,
        recipe=model.recipe,
        chunks=[checksum for checksum, _ in chunks],
        published=time.time(),
        scores=dict(model.card.scores),
        corrections=len(model.corrections),
        examples=examples,
    )
    catalogue.entries.pop(entry.version, None)
    catalogue.entries[entry.version] = entry
    _activate(catalogue, entry)


def _activate(catalogue: Catalogue, entry: Entry) -> None:
    earlier = catalogue.history.get(entry.language, [])
    catalogue.history[entry.language] = [
        entry.version,
        *(other for other in earlier if other != entry.version),
    ]


def _prune(catalogue: Catalogue) -> None:
    """Keep each language's active version, the one before it, and then the newest."""
    for language, history in catalogue.history.items():
        newest = [
            entry.version for entry in reversed(catalogue.entries.values()) if entry.language == language
        ]
        for version in list(dict.fromkeys(history[:2] + newest))[KEPT_VERSIONS:]:
            del catalogue.entries[version]
        history[:] = [version for version in history if version in catalogue.entries]
