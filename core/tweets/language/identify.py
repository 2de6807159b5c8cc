"""Naive Bayes over the scanner's words. A word that the table lacks speaks through its script."""

import numpy as np

from ....lexicons.compiled import compiled
from ....lexicons.keytable import find
from ...text.characters import CODE_MASK, WORD
from ...text.tokens import Tokens, key_of
from .table import BLOCK_SHIFT, WIDTH, load_table

_MARKS_OF_TAGS = (key_of("#"), key_of("$"))
_MAX_TOKENS = 120  # plenty to tell by, and few enough for 16-bit sums
_MAX_LETTERS = 500
at = np.uint64  # an unsigned index spares each access the test for a negative one


def identify(tokens: Tokens, head_starts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The likeliest language of each text, given its row of `head_starts`. A text at row -1 is not read."""
    table = load_table()
    return _identify(*tokens[1:6], table.index, table.words, table.blocks, head_starts, rows)


@compiled
def _identify(
    first: np.ndarray,
    keys: np.ndarray,
    kinds: np.ndarray,
    spans: np.ndarray,
    letters: np.ndarray,
    index: np.ndarray,
    words: np.ndarray,
    blocks: np.ndarray,
    head_starts: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    found = np.zeros(len(rows), np.uint8)
    scores, known, unknown = np.empty(WIDTH, np.int16), np.empty(_MAX_TOKENS + 1, np.uint32), np.empty(_MAX_TOKENS + 1, np.uint64)
    for text in range(len(rows)):
        if rows[text] < 0:
            continue
        # Words are listed first, with no branch, so that their look-ups overlap.
        count = unknowns = previous = at(0)
        for token in range(at(first[text]), at(min(first[text + 1], first[text] + _MAX_TOKENS))):
            word, is_word = find(index, keys[token]), kinds[token] == WORD
            is_tag = (previous == _MARKS_OF_TAGS[0]) | (previous == _MARKS_OF_TAGS[1])
            known[count], unknown[unknowns], previous = word, token, keys[token]
            count += at(is_word & ((word > 0) | (not is_tag)))
            unknowns += at(is_word & (word == 0))
        for language in range(WIDTH):
            scores[language] = head_starts[at(rows[text]), language]
        for word in known[:count]:
            for language in range(WIDTH):
                scores[language] += words[word, language]
        allowance = _MAX_LETTERS
        for token in unknown[:unknowns]:
            start, end = spans[token, 2], spans[token, 3]
            for position in range(start, end):
                code = letters[position] & CODE_MASK
                if code >= 0x80 and end - start > 1 and allowance:
                    allowance -= 1
                    for language in range(WIDTH):
                        scores[language] += blocks[at(min(code >> BLOCK_SHIFT, len(blocks) - 1)), language]
        best = np.int32(-(2**31))
        for language in range(WIDTH):
            best = max(best, np.int32(scores[language] * 64 + (63 - language)))
        found[text] = 63 - (best & 63)
    return found
