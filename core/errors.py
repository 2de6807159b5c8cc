"""The root exception, and its kinds."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from ..lexicons.errors import LexiconError


class SkipstreamError(Exception):
    """Something a user can put right. The message is one line that names the cause.

    `in_terminal` ends the message with advice on commands and options. A page shows only `plain`.
    """

    def __init__(self, plain: str = "", *, in_terminal: str = "") -> None:
        super().__init__(plain + in_terminal)
        self.plain = plain


class ModelError(SkipstreamError):
    """A model that is damaged, or that this release cannot read."""


@contextmanager
def lexicon_errors_as(kind: type[SkipstreamError]) -> Iterator[None]:
    """Around calls into `lexicons`, which lies below this package and cannot raise its errors."""
    try:
        yield
    except LexiconError as error:
        raise kind(str(error)) from error


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that only an optional extra installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise SkipstreamError(
            f'{error.name} is not installed: run pip install ".[{extra}]" in the skipstream checkout'
        ) from error
