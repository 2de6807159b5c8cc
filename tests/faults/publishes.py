"""Publishes that go wrong, written to the model topic without the registry's checks.

Each returns some words of the error that it must cause.
"""

import time

import msgspec

from skipstream.core.model import modelfile
from skipstream.streams.models import layout
from skipstream.streams.models.registry import Registry
from skipstream.streams.schemas import Entry, Upload
from tests.streams.cluster import send
from tests.streams.toy import toy_model


def cut_off(connection):
    checksum, chunk = layout.split(b"the first chunk")[0]
    upload = msgspec.json.encode(Upload("0ff0ff0ff0ff", time.time() - layout.LEASE_SECONDS))
    send(connection, "models", [upload, chunk], [layout.UPLOAD, layout.chunk_key(checksum)])
    return "was cut off"


def bad_checksum(connection):
    _activate(connection, b"a model", damage=b"!")
    return "fails its checksum"


def unknown_format(connection):
    file = bytearray(toy_model(0).to_bytes())
    file[len(b"skipstream model")] = 99
    _activate(connection, bytes(file))
    return "has format 99"


def out_of_range(connection):
    """Every checksum holds, but the ids point past the end of the largest table."""
    header, arrays = modelfile.decode(toy_model(0).to_bytes())
    table = max((name for name in arrays if arrays[name].ndim == 2), key=lambda name: len(arrays[name]))
    _activate(connection, modelfile.encode(header, arrays | {table: arrays[table][:2]}))
    return table


BAD_PUBLISHES = (bad_checksum, unknown_format, out_of_range, cut_off)


def _activate(connection, file, damage=b""):
    version, chunks = f"bad{time.time_ns() % 10**9:09}", dict(layout.split(file))
    catalogue = Registry(connection).catalogue()
    catalogue.entries[version] = Entry(version, "en", "skipgram", list(chunks), time.time())
    catalogue.history.setdefault("en", []).insert(0, version)
    records = {layout.chunk_key(checksum): chunk + damage for checksum, chunk in chunks.items()}
    records[layout.CATALOGUE] = msgspec.json.encode(catalogue)
    send(connection, "models", list(records.values()), list(records))
