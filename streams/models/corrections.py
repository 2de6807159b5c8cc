"""Correcting a term for all workers. Each correction is a new version of the active model."""

from ...core.errors import SkipstreamError
from ...core.model import Model
from ...core.text.batch import pack
from ...core.text.scanner import scan
from .registry import Registry

MAX_TERM_LENGTH = 280


def correct(registry: Registry, language: str, term: str, label: str | None) -> Model:
    """Publish a version in which `term` carries `label`; with None, one in which it is not corrected."""
    term = " ".join(term.split())
    if not 0 < len(term) <= MAX_TERM_LENGTH:
        raise SkipstreamError(f"a term has from 1 to {MAX_TERM_LENGTH} characters")
    reading = _reading(term)

    def revision(active: Model | None) -> Model:
        model = required(active, language)
        others = {other: value for other, value in model.corrections.items() if _reading(other) != reading}
        if label is None and others == model.corrections:
            raise SkipstreamError(f"{term!r} has no correction: see `skipstream lexicon list`")
        return model.with_corrections(others | ({term: label} if label else {}))

    return registry.revise(language, revision, is_correction=True)


def required(active: Model | None, language: str) -> Model:
    if active is None:
        raise SkipstreamError(f"no model is active for the language {language!r}")
    return active


def _reading(term: str) -> list[int]:
    """What the term matches: the same for "Sick" and "sick"."""
    return list(scan(pack([term]), for_matching=True).keys)
