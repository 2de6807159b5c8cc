"""A second look at texts that seem foreign: English with names, hashtags or a borrowed phrase is English.

Naive Bayes counts "nasi goreng ayam" as three signs against "delicious", and it is one dish.
"""

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from ..text.characters import CODE_MASK, WORD
from ..text.tokens import TokenArrays, is_capitalised, key_of
from .table import ENGLISH, GERMAN, STEPS_PER_NAT

_HASH = key_of("#")
_PLAINLY = 2 * STEPS_PER_NAT  # how much likelier than in the rival language an English word must be
_BORROWED_WORDS = 3  # in one phrase, beside one English word; beside more, one more
_STRANGE = 3 * STEPS_PER_NAT  # how much less likely than in its own language a strange word is
_LONG_WORD, _MOST_STRANGE = (
    6,
    1.5,
)  # the letters that a word counts for at most; strange ones to each familiar
_UNSPACED_SCRIPTS, _LETTERS_PER_WORD = 0x2E80, 3


@kernel
def _is_name(tokens: TokenArrays, token: int, end: int) -> bool:
    is_word = token < end and tokens.kinds[token] == WORD
    return is_word and is_capitalised(tokens.letters, tokens.spans[token, 2], tokens.spans[token, 3])


@kernel
def _length_in_words(tokens: TokenArrays, token: int) -> int:
    start, end = signed(tokens.spans[token, 2]), signed(tokens.spans[token, 3])
    unspaced = tokens.letters[end - 1] & CODE_MASK >= _UNSPACED_SCRIPTS
    return -((start - end) // _LETTERS_PER_WORD) if unspaced else 1


@kernel
def only_borrows(tokens: TokenArrays, text: int, ids: np.ndarray, words: np.ndarray, rival: int) -> bool:
    """Whether English words outnumber the foreign ones, once names, hashtags and one phrase are left out."""
    english = foreign = phrase = longest = 0
    opens, first, end = True, tokens.offsets[text], tokens.offsets[text + 1]
    has_english = False
    for token in range(at(first), at(end)):  # most have none, and this loop does not branch
        word = ids[token]
        has_english |= (word > 0) & (words[word, ENGLISH] == 0) & (words[word, rival] <= -_PLAINLY)
    for token in range(first, end if has_english else first):
        if tokens.kinds[token] != WORD or (token > first and tokens.keys[token - 1] == _HASH):
            continue
        inside_name = token > first and _is_name(tokens, token - 1, end) and _is_name(tokens, token + 1, end)
        is_short = tokens.spans[token, 3] - tokens.spans[token, 2] <= 3
        scores = words[ids[token]]
        is_english = ids[token] > 0 and scores[ENGLISH] == 0 and scores[rival] <= -_PLAINLY
        is_name = _is_name(tokens, token, end) or (inside_name and is_short and not is_english)
        is_noun = (
            rival == GERMAN and scores[GERMAN] == 0 and scores[ENGLISH] <= -_PLAINLY
        )  # it has a capital too
        if is_name and not opens and not is_noun:
            continue
        opens = False
        if is_english:
            english, phrase = english + 1, 0
        elif ids[token] == 0 or scores[rival] > scores[ENGLISH]:
            length = _length_in_words(tokens, token)
            foreign, phrase = foreign + length, phrase + length
            longest = max(longest, phrase)
    return foreign - min(longest, _BORROWED_WORDS + (english > 1)) < english


@kernel
def is_unfamiliar(tokens: TokenArrays, text: int, ids: np.ndarray, words: np.ndarray, language: int) -> bool:
    """Whether most words are strange to a language, names and hashtags aside.

    A language that the table lacks shares short words with some other: Swahili's "ni" is Spanish too.
    """
    strange = familiar = 0
    first, end = tokens.offsets[text], tokens.offsets[text + 1]
    for token in range(first, end):
        if tokens.kinds[token] != WORD or (token > first and tokens.keys[token - 1] == _HASH):
            continue
        length = min(signed(tokens.spans[token, 3] - tokens.spans[token, 2]), _LONG_WORD)
        if ids[token] and max(words[ids[token], language], words[ids[token], ENGLISH]) >= -_STRANGE:
            familiar += length
        elif token == first or not _is_name(tokens, token, end):
            strange += length
    return strange > 2 * _LONG_WORD and strange > _MOST_STRANGE * familiar
