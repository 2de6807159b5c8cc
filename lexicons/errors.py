"""The root exception. It lives in the lowest layer so that every layer can raise it."""

from importlib import import_module
from types import ModuleType


class SkipstreamError(Exception):
    """Something a user can put right. The message is one line that names the cause."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that only an optional extra installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise SkipstreamError(
            f'{error.name} is not installed: run pip install ".[{extra}]" in the skipstream checkout'
        ) from error
