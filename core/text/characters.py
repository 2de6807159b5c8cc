"""What each character normalises to, and its kind.

The table ships as a resource, so that every worker reads a text alike whatever its Python's Unicode
version. `python -m skipstream.core.text.characters` rebuilds it.
"""

import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

SPACE, WORD, NUMBER, PUNCTUATION, EMOJI, HANDLE, LINK = range(7)
UNSPACED = 7  # only for matching: a letter of a script that puts no spaces between its words

# A "letter" is a normalised character: its kind in the top byte, a bit for a capital, and its code point.
KIND_SHIFT = 24
CAPITAL = 1 << 23
CODE_MASK = (1 << 21) - 1
TABLE_END = 0x20000  # past it lie only rare ideographs, tags and private use
MAX_LETTERS_PER_BYTE = 2

_RESOURCE = Path(__file__).parents[1] / "data" / "characters.npz"
_LOOKALIKES = str.maketrans("‘’‛ʼ´′“”„–—\u200b", "''''''\"\"\"-- ")


class Characters(NamedTuple):
    """Code point c reads as `letters[offsets[c]:offsets[c + 1]]`."""

    offsets: np.ndarray
    letters: np.ndarray


def kind_of(character: str) -> int:
    category = unicodedata.category(character)
    # The whole emoji planes, so that emoji newer than the table are emoji too.
    if category == "So" or "\U0001f000" <= character <= "\U0001faff":
        return EMOJI
    if category[0] in "LM":
        return WORD
    if category[0] == "N":
        return NUMBER
    return PUNCTUATION if category[0] in "PS" else SPACE


def fold(character: str) -> str:
    """Lower case, with styles removed and accents set apart. Empty for what only decorates an emoji."""
    character = character.translate(_LOOKALIKES)
    category = unicodedata.category(character)
    is_variant = "\ufe00" <= character <= "\ufe0f" or "\U0001f3fb" <= character <= "\U0001f3ff"
    if is_variant or category in ("Cf", "Me"):
        return ""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    is_pictured_word = category == "So" and len(folded) > 1 and folded.isalpha()  # such as ™
    if is_pictured_word or len(folded) > MAX_LETTERS_PER_BYTE * len(character.encode(errors="replace")):
        return character
    return folded


@cache
def characters() -> Characters:
    with np.load(_RESOURCE) as stored:
        offsets = np.concatenate(([0], stored["lengths"].cumsum(dtype=np.int64))).astype(np.uint32)
        return Characters(offsets, stored["steps"].cumsum(dtype=np.uint32))


def build() -> None:
    folded = [fold(chr(code)) for code in range(TABLE_END)]
    letters = np.array(
        [
            kind_of(part) << KIND_SHIFT
            | CAPITAL * unicodedata.normalize("NFKD", chr(code)).isupper()
            | ord(part)
            for code, parts in enumerate(folded)
            for part in parts
        ],
        np.uint32,
    )
    steps = np.diff(letters, prepend=np.uint32(0))  # mostly ones, which compress to nothing
    np.savez_compressed(_RESOURCE, lengths=np.array([len(text) for text in folded], np.uint8), steps=steps)


if __name__ == "__main__":
    build()
