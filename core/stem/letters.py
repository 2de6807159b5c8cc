"""Tests and keys for the scanner's normalised letters."""

from typing import Any

import numpy as np

from ...lexicons.native.compiled import kernel
from ...lexicons.stem.tagger import CAPITALISED, CAPITALS, LOWER
from ..text.characters import CAPITAL, CODE_MASK, KIND_SHIFT, NUMBER, WORD
from ..text.tokens import extend_key

ZERO: Any = np.int64(0)  # given a literal 0, numba compiles a function a second time


@kernel
def code_at(letters: np.ndarray, at: int) -> int:
    """The code point there, or 0 outside `letters`."""
    return letters[at] & CODE_MASK if 0 <= at < len(letters) else 0


@kernel
def is_letter(letters: np.ndarray, at: int) -> bool:
    return 0 <= at < len(letters) and letters[at] >> KIND_SHIFT == WORD


@kernel
def is_digit(letters: np.ndarray, at: int) -> bool:
    return 0 <= at < len(letters) and letters[at] >> KIND_SHIFT == NUMBER


@kernel
def is_alphanumeric(letters: np.ndarray, at: int) -> bool:
    return is_letter(letters, at) or is_digit(letters, at)


@kernel
def is_capital(letters: np.ndarray, at: int) -> bool:
    return letters[at] & CAPITAL != 0


@kernel
def extended(key: np.uint64, letters: np.ndarray, start: int, end: int) -> np.uint64:
    for at in range(start, end):
        key = extend_key(key, letters[at])
    return key


@kernel
def case_of(word: np.ndarray) -> int:
    if not is_capital(word, ZERO):
        return LOWER
    for at in range(1, len(word)):
        if ord("a") <= code_at(word, at) <= ord("z") and not is_capital(word, at):
            return CAPITALISED
    return CAPITALS if len(word) > 1 else CAPITALISED


@kernel
def starts_elongation(word: np.ndarray, at: int) -> bool:
    """The same letter more than twice. The scanner has cut longer runs to three."""
    return at + 2 < len(word) and code_at(word, at) == code_at(word, at + 1) == code_at(word, at + 2)
