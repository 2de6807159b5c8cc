"""Which versions are stored, and which workers serve them."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from ...core.errors import SkipstreamError
from ...core.model import bundled_model
from ..kafka.connection import Connection, patiently
from ..kafka.reader import read_topic
from ..kafka.topics import ensure_topics
from ..schemas import SILENT_SECONDS, decode
from .registry import BUNDLED_LANGUAGE, Registry

if TYPE_CHECKING:
    from ...core.training.evaluation import Scores


class Version(msgspec.Struct):
    version: str
    state: str  # "active", "shadow", "previous", "stored" or "not stored"
    language: str
    recipe: str | None = None
    published: float | None = None  # None for the bundled model
    scores: Mapping[str, float] = {}
    corrections: int = 0
    workers: list[str] = []
    on_stream: Mapping[str, float] = {}  # of an active model, on the labels that people gave random tweets


def list_versions(
    connection: Connection, check: "Callable[[Connection, str], Scores | None] | None" = None
) -> list[Version]:
    """Newest first within each language. The bundled model is listed as English's oldest version.

    `check` scores a language's active model on the stream.
    """
    catalogue, bundled = Registry(connection).catalogue(), bundled_model()
    versions = {
        entry.version: Version(
            entry.version,
            "stored",
            entry.language,
            entry.recipe,
            entry.published,
            entry.scores,
            entry.corrections,
        )
        for entry in reversed(catalogue.entries.values())
    }
    versions.setdefault(
        bundled.version,
        Version(bundled.version, "stored", bundled.language, bundled.recipe, None, bundled.card.scores),
    )
    english = list(dict.fromkeys([*catalogue.history.get(BUNDLED_LANGUAGE, []), bundled.version]))
    for history in (catalogue.history | {BUNDLED_LANGUAGE: english}).values():
        for version, state in zip(history, ("active", "previous"), strict=False):
            versions.setdefault(version, Version(version, state, "?")).state = state
    for version in versions.keys() & catalogue.shadow.values():
        versions[version].state = "shadow"
    for (language, version), workers in patiently(lambda: _serving_workers(connection)).items():
        versions.setdefault(version, Version(version, "not stored", language)).workers = workers
    for listed in versions.values():
        with suppress(SkipstreamError):  # a faulty model, or no right to the labels, must not hide the list
            if check and listed.state == "active" and (found := check(connection, listed.language)):
                listed.on_stream = {
                    name: getattr(found, name) for name in ("tweets", "accuracy", "share_error")
                }
    return sorted(versions.values(), key=lambda version: version.language)


def _serving_workers(connection: Connection) -> dict[tuple[str, str], list[str]]:
    """The live workers' names, by the language and version that they serve."""
    ensure_topics(connection, "metrics")
    records = read_topic(connection, "metrics", since=time.time() - SILENT_SECONDS)
    latest = {report.worker: report for record in records if (report := decode("metrics", record.value))}
    workers = defaultdict(list)
    for name, report in sorted(latest.items()):
        for model in () if report.stopped else report.models.items():
            workers[model].append(name)
    return workers
