"""The ways in which a user names a model."""

import re
from pathlib import Path

from ...core.model import Model, load_model
from ..kafka.connection import Connection
from .corrections import required
from .registry import Registry


def model_named(name: str, connection: Connection, language: str) -> Model:
    """A file; else `bundled`, `active` for the language, or a stored version. Those two need Kafka."""
    if not Path(name).exists():
        if name == "bundled":
            return load_model()
        if name == "active":
            return required(Registry(connection).active_model(language), language)
        if re.fullmatch("[0-9a-f]{1,12}", name):
            return Registry(connection).model(name)
    return load_model(name)
