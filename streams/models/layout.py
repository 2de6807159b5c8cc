"""The keys and values of the model topic, which is also the changelog of every worker's table.

A model file travels as chunks, each under its own checksum. One record, the catalogue, lists the versions
and says which are active. It is written after the chunks, so a model takes effect whole or not at all.
"""

import hashlib
import os
from pathlib import Path
from typing import Protocol

import msgspec

from ...core.errors import ModelError
from ...core.model import Model, load_model
from ..schemas import CATALOGUE_FORMAT, Catalogue, Upload

CHUNK_BYTES = 512 << 10  # Kafka's default limit on a request is 1 MB
CATALOGUE = b"catalogue"
SPARE_CATALOGUE = b"spare-catalogue"  # a copy, which compaction keeps if junk replaces the catalogue
CHUNK = b"chunk/"
UPLOAD = b"upload"
TICKET = b"ticket/"
DEMO_FOLDER = "SKIPSTREAM_DEMO_FOLDER"  # a variable of the environment
LEASE_SECONDS = 15  # how long a job that is changing the topic may stay silent before it counts as dead


class Table(Protocol):
    def get(self, key: bytes, /) -> bytes | None: ...


class _Stamp(msgspec.Struct):
    format: int


class _Parts(msgspec.Struct):
    """Every job writes both, so a catalogue that lacks one is damaged, and not empty."""

    entries: msgspec.Raw
    history: msgspec.Raw


class UnknownFormatError(ModelError):
    """A later release wrote the topic."""


def chunk_key(checksum: str) -> bytes:
    return CHUNK + checksum.encode()


def demo_file(version: str) -> Path | None:
    """The demo's broker has no room for a model's chunks, so its processes share the file itself."""
    folder = os.environ.get(DEMO_FOLDER)
    return Path(folder, f"{version}.model") if folder else None


def split(file: bytes) -> list[tuple[str, bytes]]:
    """The chunks of a model file, each after its checksum."""
    chunks = (file[start : start + CHUNK_BYTES] for start in range(0, len(file), CHUNK_BYTES))
    return [(hashlib.sha256(chunk).hexdigest(), chunk) for chunk in chunks]


def read_catalogue(table: Table) -> Catalogue:
    value = table.get(CATALOGUE)
    if value is None and table.get(SPARE_CATALOGUE):
        raise ModelError("the model topic's catalogue is damaged: it was deleted")
    return Catalogue() if value is None else decode_catalogue(value)


def decode_catalogue(value: bytes) -> Catalogue:
    try:
        found = msgspec.json.decode(value, type=_Stamp).format
        if found != CATALOGUE_FORMAT:
            raise UnknownFormatError(
                f"the model topic has format {found}, and this release reads {CATALOGUE_FORMAT}"
            )
        msgspec.json.decode(value, type=_Parts)
        return msgspec.json.decode(value, type=Catalogue)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"the model topic's catalogue is damaged: {error}") from error


class Mended:
    """A table with its spare catalogue in place of a damaged one."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, key: bytes, /) -> bytes | None:
        return self._table.get(SPARE_CATALOGUE if key == CATALOGUE else key)


def version_history(table: Table) -> dict[str, list[str]]:
    """For each language, the active version and then those that were active before it."""
    return {language: versions for language, versions in read_catalogue(table).history.items() if versions}


def read_model(table: Table, version: str) -> Model:
    """Assemble a stored model and check it."""
    entry = read_catalogue(table).entries.get(version)
    if entry is None:
        raise ModelError(f"model {version} is not in the model topic")
    if file := demo_file(version):
        return load_model(file)
    chunks = []
    for number, checksum in enumerate(entry.chunks, 1):
        chunk = table.get(chunk_key(checksum))
        if chunk is None or hashlib.sha256(chunk).hexdigest() != checksum:
            fault = "is missing" if chunk is None else "fails its checksum"
            raise ModelError(f"chunk {number} of {len(entry.chunks)} of model {version} {fault}")
        chunks.append(chunk)
    model = Model(b"".join(chunks))
    if (model.version, model.language) != (version, entry.language):
        raise ModelError(f"the chunks of model {version} hold another model, {model.version}")
    return model


def cut_off_publish(table: Table, now: float) -> Upload | None:
    """The upload whose publisher died, if there is one. The next change to the topic clears it."""
    try:
        upload = msgspec.json.decode(table.get(UPLOAD) or b"", type=Upload)
    except (ValueError, RecursionError):
        return None
    return upload if now - upload.time > LEASE_SECONDS else None
