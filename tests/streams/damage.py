"""Publishes that go wrong. Each takes a connection, and a sound model to make the faulty one from."""

import hashlib
import time
from types import SimpleNamespace

import msgspec
import numpy as np

from skipstream.core import modelfile
from skipstream.streams.models import layout
from skipstream.streams.models.registry import Registry
from tests.streams.cluster import send


def cut_off(connection, model):
    """What a publisher leaves when it was killed after one chunk, a lease ago."""
    checksum, chunk = layout.split(model.to_bytes())[0]
    died = time.time() - layout.LEASE_SECONDS - 1
    left = {
        layout.TICKET + b"dead": b"waiting",
        layout.UPLOAD: msgspec.json.encode(layout.Upload(model.version, died)),
        layout.chunk_key(checksum): chunk,
    }
    with connection.producer() as producer:
        for key, value in left.items():
            producer.send(connection.topic("models"), value, key, timestamp_ms=int(died * 1000)).get()


def bad_checksum(connection, model):
    file = bytearray(model.to_bytes())
    file[-1] ^= 1
    _publish_unchecked(connection, model, bytes(file))


def unknown_format(connection, model):
    file = model.to_bytes()
    signature = len(b"skipstream model")
    _publish_unchecked(connection, model, file[:signature] + b"\x63" + file[signature + 1 :])


def out_of_range(connection, model):
    """A file whose checksum is right, and whose signed integers are all the largest there is."""
    header, arrays = modelfile.decode(model.to_bytes())
    for name, array in arrays.items():
        if array.dtype.kind == "i":
            arrays[name] = np.full_like(array, np.iinfo(array.dtype).max)
    _publish_unchecked(connection, model, modelfile.encode(header, arrays))


def corrupt_chunk(connection, model):
    """Overwrite the first chunk of a model that is already stored."""
    checksum, chunk = layout.split(model.to_bytes())[0]
    send(connection, "models", [chunk[::-1]], [layout.chunk_key(checksum)])


def _publish_unchecked(connection, model, file):
    version = hashlib.sha256(file).hexdigest()[:12]
    known = {name: getattr(model, name) for name in ("language", "recipe", "card", "corrections")}
    Registry(connection).publish(SimpleNamespace(version=version, to_bytes=lambda: file, **known))
