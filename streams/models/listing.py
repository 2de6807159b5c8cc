"""Which versions are stored, and which workers serve them."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import msgspec

from ...core.errors import SkipstreamError
from ...core.model import bundled_model
from ...core.training.examples import MIN_TWEETS
from ..kafka.connection import Connection
from ..kafka.groups import live_workers
from ..schemas import Catalogue, Feedback
from .check import check
from .registry import BUNDLED_LANGUAGE, Registry
from .review_records import read_latest

_ON_STREAM = "tweets", "accuracy", "share_error"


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


def stored_versions(catalogue: Catalogue) -> dict[str, Version]:
    """Newest first. The bundled model is listed as English's oldest version."""
    bundled = bundled_model()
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
    return versions


def list_versions(connection: Connection) -> list[Version]:
    """By language, with the workers that serve each, and the active ones' scores on the stream."""
    registry = Registry(connection)
    versions = stored_versions(registry.catalogue())
    for report in live_workers(connection):
        for language, version in report.models.items():
            versions.setdefault(version, Version(version, "not stored", language)).workers.append(
                report.worker
            )
    feedback = cache(lambda: read_latest(connection, "feedback", Feedback)[0])
    for listed in versions.values():
        with suppress(SkipstreamError):  # a faulty model, or no right to the labels, must not hide the list
            if listed.state == "active" and len(feedback()) >= MIN_TWEETS:
                found = check(registry.model(listed.version), feedback())
                listed.on_stream = {name: getattr(found, name) for name in _ON_STREAM if found}
    return sorted(versions.values(), key=lambda version: version.language)
