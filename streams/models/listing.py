"""Which versions are stored, and which workers serve them."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec

from ...core.errors import SkipstreamError
from ...core.model import bundled_model
from ..kafka.connection import Connection
from ..kafka.groups import live_workers
from .check import check_active
from .registry import BUNDLED_LANGUAGE, Registry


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


def list_versions(connection: Connection) -> list[Version]:
    """Newest first within each language. The bundled model is listed as English's oldest version."""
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
    for report in live_workers(connection):
        for language, version in report.models.items():
            versions.setdefault(version, Version(version, "not stored", language)).workers.append(
                report.worker
            )
    for listed in versions.values():
        with suppress(SkipstreamError):  # a faulty model, or no right to the labels, must not hide the list
            if listed.state == "active" and (found := check_active(connection, listed.language)):
                listed.on_stream = {
                    name: getattr(found, name) for name in ("tweets", "accuracy", "share_error")
                }
    return sorted(versions.values(), key=lambda version: version.language)
