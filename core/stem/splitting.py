"""Finding a tweet's words. Handles, links, dates, numbers and emoticons are counted and removed."""

from typing import Any, NamedTuple

import numpy as np

from ...lexicons.native.compiled import kernel
from ...lexicons.native.keytable import KeyTable, find
from ..text.characters import EMOJI, KIND_SHIFT
from ..text.segment import Pieces
from ..text.tokens import EMPTY_KEY, extend_key
from .hashtags import split_hashtag
from .letters import ZERO, code_at, is_alphanumeric, is_digit, is_letter
from .spelling import Speller

LONGEST_EMOTICON = 4
_APOSTROPHE, _HASH, _UNDERSCORE, _EXCLAMATION, _QUESTION = b"'#_!?"
_WITHIN_NUMBERS, _BRACKETS, _PAUSES = tuple(b".,:/-"), tuple(b"()[]"), tuple(b".,:;")


class Emoticons(NamedTuple):
    table: KeyTable
    positive: int  # ids up to this one are positive, and the rest negative


@kernel
def split_chunk(
    speller: Speller, emoticons: Emoticons, chunk: np.ndarray, pieces: Pieces, surface: Any, spans: np.ndarray
) -> int:
    """Put the words and marks of some letters with no space among them in `spans`. Returns their count."""
    count = end = ZERO
    while end < len(chunk):
        start, code = end, code_at(chunk, end)
        emoticon, end = match_emoticon(emoticons, chunk, start)
        if emoticon:
            surface.positive_emoticons += emoticon <= emoticons.positive
            surface.negative_emoticons += emoticon > emoticons.positive
            surface.written_words += 1
            continue
        end = hashtag_end(chunk, start) if code == _HASH else start
        if end > start:
            surface.hashtags += 1
            surface.written_words += 1
            for _ in range(split_hashtag(speller, chunk[start + 1 : end], pieces, spans[count:])):
                spans[count].start += start + 1
                spans[count].end += start + 1
                spans[count].hashtag = surface.hashtags
                count += 1
            continue
        if is_alphanumeric(chunk, start):
            surface.written_words += 1
            end = stop = word_end(chunk, start)
        else:
            end, stop = start + 1, start + 1
            if code in (_EXCLAMATION, _QUESTION):
                end = count_marks(chunk, start, surface)
            elif code not in _PAUSES:
                continue
        spans[count].start, spans[count].end, spans[count].hashtag = start, stop, 0
        count += 1
    return count


@kernel
def match_emoticon(emoticons: Emoticons, chunk: np.ndarray, start: int) -> tuple[int, int]:
    """The id of the longest emoticon at `start`, or 0, and its end."""
    found, found_end, key = 0, start, EMPTY_KEY
    is_word = is_letter(chunk, start) and is_letter(chunk, start + 1) and is_letter(chunk, start + 2)
    if is_word or (start > 0 and code_at(chunk, start) in _BRACKETS):  # "(see above):" does not frown
        return found, found_end
    for end in range(start + 1, min(start + LONGEST_EMOTICON, len(chunk)) + 1):
        key = extend_key(key, chunk[end - 1])
        # "re:post" has no ":p", but "yay:)more" has a smile.
        closes = chunk[end - 1] >> KIND_SHIFT == EMOJI or code_at(chunk, end - 1) in _BRACKETS
        repeats = code_at(chunk, end) == code_at(chunk, end - 1)  # :DDD and <333
        emoticon = int(find(emoticons.table, key))
        if emoticon and (closes or repeats or not is_alphanumeric(chunk, end)):
            found, found_end = emoticon, end
    while (
        found
        and is_alphanumeric(chunk, found_end)
        and code_at(chunk, found_end) == code_at(chunk, found_end - 1)
    ):
        found_end += 1
    return found, found_end


@kernel
def word_end(chunk: np.ndarray, at: int) -> int:
    """The end of something like c'mon, l8r, 3.50 or 24/12/2016."""
    while True:
        while is_alphanumeric(chunk, at):
            at += 1
        code = code_at(chunk, at)
        within_number = code in _WITHIN_NUMBERS and is_digit(chunk, at - 1) and is_digit(chunk, at + 1)
        if not (within_number or (code == _APOSTROPHE and is_letter(chunk, at + 1))):
            return at
        at += 1


@kernel
def hashtag_end(chunk: np.ndarray, start: int) -> int:
    """The end of the hashtag whose # is at `start`, or `start` if it has no letter, like #1."""
    end, has_letter = start + 1, False
    while is_alphanumeric(chunk, end) or code_at(chunk, end) == _UNDERSCORE:
        has_letter |= is_letter(chunk, end)
        end += 1
    return end if has_letter else start


@kernel
def count_marks(chunk: np.ndarray, at: int, surface: Any) -> int:
    """Count each !, ??, !? and ?! in a run of these marks, and whether it has !! in it. Returns its end."""
    multiple = False
    while code_at(chunk, at) in (_EXCLAMATION, _QUESTION):
        mark, following = code_at(chunk, at), code_at(chunk, at + 1)
        pair = following == _QUESTION or (mark == _QUESTION and following == _EXCLAMATION)
        surface.emphatic_marks += pair or mark == _EXCLAMATION
        multiple |= mark == _EXCLAMATION and _EXCLAMATION in (following, code_at(chunk, at - 1))
        at += 1 + pair
    surface.multiple_exclamations += multiple
    return at
