"""Splitting hashtags into words: a dictionary word, else camel case, else segmentation."""

import numpy as np

from ...lexicons.native.compiled import kernel
from ...lexicons.native.keytable import find
from ..text.segment import Pieces, segment
from ..text.tokens import EMPTY_KEY
from .letters import ZERO, extended, is_capital, is_letter, starts_elongation
from .spelling import Speller, shorten
from .words import UNKNOWN


@kernel
def split_hashtag(speller: Speller, hashtag: np.ndarray, pieces: Pieces, spans: np.ndarray) -> int:
    """Put the words of a hashtag, less its #, in `spans`. Returns their count."""
    if find(speller.terms, extended(EMPTY_KEY, hashtag, ZERO, len(hashtag))):
        return _add(spans, ZERO, ZERO, len(hashtag))
    count = start = ZERO
    for end in range(len(hashtag) + 1):
        if is_letter(hashtag, end):
            continue
        if end > start:  # digits and underscores divide words
            count = _split_letters(speller, hashtag[:end], start, pieces, spans, count)
        start = end + 1
    return count


@kernel
def _split_letters(
    speller: Speller, letters: np.ndarray, begin: int, pieces: Pieces, spans: np.ndarray, count: int
) -> int:
    start, elongations = begin, ZERO
    for at in range(begin, len(letters)):
        elongations += starts_elongation(letters, at)
        if at > begin and _opens_camel_word(letters, at):
            count, start = _add(spans, count, start, at), at
    if start > begin or shorten(speller, letters[begin:], elongations) != UNKNOWN:
        return _add(spans, count, start, len(letters))
    for piece in range(segment(letters[begin:], speller.terms, speller.costs, pieces)):
        end = begin + pieces.ends[piece]
        if pieces.ids[piece]:  # letters that no word covers are discarded
            count = _add(spans, count, start, end)
        start = end
    return count


@kernel
def _opens_camel_word(letters: np.ndarray, at: int) -> bool:
    """The W of HelloWorld, or the R of NASARocks."""
    next_is_small = at + 1 < len(letters) and not is_capital(letters, at + 1)
    return is_capital(letters, at) and (next_is_small or not is_capital(letters, at - 1))


@kernel
def _add(spans: np.ndarray, count: int, start: int, end: int) -> int:
    spans[count].start, spans[count].end = start, end
    return count + 1
