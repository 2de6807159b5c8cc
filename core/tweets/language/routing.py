"""Chooses each tweet's model by its language tag."""

import numpy as np

from ...text.scanner import Tokens


def choose_readers(tags: list[str | None], tokens: Tokens, languages: tuple[str, ...]) -> np.ndarray:
    """For each tweet, the index of its language in `languages`, or -1."""
    readers = {language: index for index, language in enumerate(languages)}
    return np.array([readers.get(tag[:2], -1) if tag else 0 for tag in tags], np.int8)
