"""Edits to a catalogue: what is active, what a rollback returns to, and which versions stay stored."""

from itertools import groupby

from ..schemas import Catalogue, Entry

KEPT_VERSIONS = 5  # of each language, published or retrained
KEPT_CORRECTIONS = 20  # besides those. A correction shares most of its chunks with its model.
_KEPT_STEPS = 200


def activate(catalogue: Catalogue, entry: Entry) -> None:
    """A version may stand in the history twice, so that each rollback undoes exactly one change."""
    catalogue.history.setdefault(entry.language, []).insert(0, entry.version)


def prune(catalogue: Catalogue) -> None:
    for language, history in catalogue.history.items():
        newest = [entry for entry in reversed(catalogue.entries.values()) if entry.language == language]
        served = [catalogue.entries[version] for version in history if version in catalogue.entries]
        # The model under a correction counts as served when the correction was.
        models = [entry.base or entry.version for entry in served]
        corrections = [entry.version for entry in served if entry.base]
        kept = {
            *_choose(models, [entry.version for entry in newest if not entry.base], KEPT_VERSIONS),
            *_choose(corrections, [entry.version for entry in newest if entry.base], KEPT_CORRECTIONS),
            catalogue.shadow.get(language),
        }
        for entry in newest:
            if entry.version not in kept:
                del catalogue.entries[entry.version]
        steps = [version for version, _ in groupby(filter(catalogue.entries.__contains__, history))]
        older = dict.fromkeys(
            version for version in steps[_KEPT_STEPS:] if version not in steps[:_KEPT_STEPS]
        )
        history[:] = [*steps[:_KEPT_STEPS], *older]
        if catalogue.shadow.get(language) in history[:1]:  # its trial is over
            del catalogue.shadow[language]


def _choose(served: list[str], newest: list[str], count: int) -> list[str]:
    """Those that a rollback needs first, but with room for the newest, which may have been rolled back."""
    served = list(dict.fromkeys(served))
    return list(dict.fromkeys([*served[: count - 1], *newest[:1], *served, *newest]))[:count]
