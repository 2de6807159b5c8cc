"""Publishing, activating, rolling back and shadowing models. Jobs that do so at the same time take turns."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import msgspec
from kafka.errors import KafkaError

from ...core.errors import SkipstreamError
from ...core.model import Model, bundled_model, bundled_version
from ...lexicons.glosses import glossed_languages
from ..kafka.connection import Connection, patiently
from ..kafka.topics import ensure_topics
from ..schemas import Catalogue, Entry, Upload
from . import history, layout
from .log import ModelLog

BUNDLED_LANGUAGE = "en"
_SEE_THE_LIST = ": see `skipstream models list`"

Result = TypeVar("Result")


class Registry:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def catalogue(self) -> Catalogue:
        return self._read(lambda _, catalogue: catalogue)

    def active_model(self, language: str) -> Model | None:
        """What the workers use for a language, which may be the English model's part for it."""
        return self._read(lambda log, catalogue: _active_model(log, catalogue, language))

    def model(self, version: str) -> Model:
        """A stored version, or the bundled model. The version's first characters are enough."""
        return self._read(lambda log, catalogue: _model(log, catalogue, version))

    def publish(self, model: Model) -> Entry | None:
        """Store a model and make it the active one of its language. Returns the version that it replaces."""

        def edit(log: ModelLog, catalogue: Catalogue) -> Entry | None:
            replaced = catalogue.active(model.language)
            history.activate(catalogue, _store(log, catalogue, model))
            return replaced

        return self._change(edit)

    def revise(
        self,
        language: str,
        revision: Callable[[Model | None], Model],
        examples: str = "",
        is_correction: bool = False,
    ) -> Model:
        """Publish what `revision` makes of the active model. No other job can come between the two."""

        def edit(log: ModelLog, catalogue: Catalogue) -> Model:
            active, entry = _active_model(log, catalogue, language), catalogue.active(language)
            model = revision(active)
            if not active or model.version != active.version:
                base = ((entry and entry.base) or active.version) if active and is_correction else ""
                source = examples or (entry.examples if entry else "")
                history.activate(catalogue, _store(log, catalogue, model, source, base))
            return model

        return self._change(edit)

    def activate(self, version: str, replacing: str | None = None) -> Model:
        """Make a stored version, or the bundled model, active. The version's first characters are enough."""

        def edit(log: ModelLog, catalogue: Catalogue) -> Model:
            model = _model(log, catalogue, version)
            _require_active(catalogue, model.language, replacing)
            history.activate(catalogue, catalogue.entries.get(model.version) or _store(log, catalogue, model))
            return model

        return self._change(edit)

    def rollback(self, language: str | None = None, replacing: str | None = None) -> tuple[str, Model | None]:
        """Undo the last change of the active version. Gives the language, and its model from now on."""

        def edit(log: ModelLog, catalogue: Catalogue) -> tuple[str, Model | None]:
            languages = sorted(other for other, versions in catalogue.history.items() if versions)
            if language is None and len(languages) > 1:
                raise SkipstreamError(f"say which to roll back: --language {' or '.join(languages)}")
            chosen = language or next(iter(languages), BUNDLED_LANGUAGE)
            _require_active(catalogue, chosen, replacing)
            if chosen not in languages:
                raise SkipstreamError(f"nothing to roll back: no published model is active for {chosen!r}")
            del catalogue.history[chosen][0]
            version = active_version(catalogue, chosen)
            return chosen, _model(log, catalogue, version) if version else None

        return self._change(edit)

    def shadow(self, model: Model) -> None:
        """Store a model, and have the workers try it beside the active one of its language."""

        def edit(log: ModelLog, catalogue: Catalogue) -> None:
            active = active_version(catalogue, model.language)
            if active is None:
                raise SkipstreamError(
                    f"no model is active for {model.language!r} to compare with: publish it"
                )
            if active == model.version:
                raise SkipstreamError(f"{active} is the active model, so there is nothing to compare")
            if model.version not in catalogue.entries:
                _store(log, catalogue, model)
            catalogue.history.setdefault(model.language, [])
            catalogue.shadow[model.language] = model.version

        self._change(edit)

    def end_shadows(self, language: str | None = None) -> list[str]:
        """Of one language or of all. Returns the versions, which stay stored."""

        def edit(_: ModelLog, catalogue: Catalogue) -> list[str]:
            return [catalogue.shadow.pop(each) for each in list(catalogue.shadow) if language in (None, each)]

        return self._change(edit)

    @contextmanager
    def _log(self) -> Iterator[ModelLog]:
        ensure_topics(self._connection, "models")
        with self._connection.consumer() as consumer:
            yield ModelLog(consumer, self._connection.topic("models"))

    def _read(self, look: Callable[[ModelLog, Catalogue], Result]) -> Result:
        def job() -> Result:
            with self._log() as log:
                return look(log, log.catalogue())

        return patiently(job)

    def _change(self, edit: Callable[[ModelLog, Catalogue], Result]) -> Result:
        """Edit the catalogue; then write it, and delete whatever it no longer needs."""

        def job() -> Result:
            with self._log() as log, self._connection.producer() as producer, log.turn(producer):
                result = edit(log, catalogue := log.catalogue())
                history.prune(catalogue)
                log.holder()
                value = msgspec.json.encode(catalogue)
                try:
                    log.write({layout.CATALOGUE: value, layout.SPARE_CATALOGUE: value})
                except KafkaError as error:  # not to be tried again: a rollback could go back twice
                    raise SkipstreamError(
                        f"Kafka did not confirm the change ({error})", in_terminal=_SEE_THE_LIST
                    ) from error
                with suppress(KafkaError):  # the change stands, and the next job will tidy up
                    upload = [layout.UPLOAD] if layout.UPLOAD in log.table else []
                    log.write(dict.fromkeys([*log.leftovers(catalogue), *upload]))
                return result

        return patiently(job)


def active_version(catalogue: Catalogue, language: str) -> str | None:
    if entry := catalogue.active(language):
        return entry.version
    if english := catalogue.active(BUNDLED_LANGUAGE):
        return english.version if language in english.glossed else None
    return bundled_version() if language in (BUNDLED_LANGUAGE, *glossed_languages()) else None


def _require_active(catalogue: Catalogue, language: str, replacing: str | None) -> None:
    """A change that names the version it replaces is made once, however many times or people ask for it."""
    if replacing is not None and replacing != (active_version(catalogue, language) or ""):
        raise SkipstreamError("the model in use has just changed, so nothing was done")


def _model(log: ModelLog, catalogue: Catalogue, version: str) -> Model:
    """The one version that starts like this."""
    matches = [
        other for other in {*catalogue.entries, bundled_version()} if version and other.startswith(version)
    ]
    if len(matches) != 1:
        fault = "could be several versions" if matches else "is not stored"
        raise SkipstreamError(f"model {version!r} {fault}", in_terminal=_SEE_THE_LIST)
    return layout.read_model(log.table, matches[0]) if matches[0] in catalogue.entries else bundled_model()


def _active_model(log: ModelLog, catalogue: Catalogue, language: str) -> Model | None:
    version = active_version(catalogue, language)
    model = _model(log, catalogue, version) if version else None
    return model.with_languages([language]) if model and model.language != language else model


def _store(log: ModelLog, catalogue: Catalogue, model: Model, examples: str = "", base: str = "") -> Entry:
    if file := layout.demo_file(model.version):
        model.save(file)
    chunks = [] if file else layout.split(model.to_bytes())
    for checksum, chunk in chunks:
        key = layout.chunk_key(checksum)
        if log.table.get(key) != chunk:
            log.write({layout.UPLOAD: msgspec.json.encode(Upload(model.version, time.time())), key: chunk})
    earlier = catalogue.entries.pop(model.version, None)
    catalogue.entries[model.version] = entry = Entry(
        version=model.version,
        language=model.language,
        recipe=model.recipe,
        chunks=[checksum for checksum, _ in chunks],
        published=time.time(),
        scores=dict(model.card.scores),
        corrections=len(model.corrections),
        examples=examples,
        glossed=list(model.header.glosses),
        # Taking a correction back can give the model itself again, and that is then no correction.
        base="" if base == model.version or (earlier and not earlier.base) else base,
    )
    return entry
