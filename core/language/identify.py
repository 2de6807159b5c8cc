"""Naive Bayes over the scanner's words. A word that the table lacks is scored by its script."""

from typing import Any

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from ...lexicons.native.intrinsics import choose, load, store, widen
from ...lexicons.native.keytable import find_all
from ..text.characters import CODE_MASK, WORD
from ..text.tokens import TokenArrays, Tokens, key_of
from .borrowing import is_unfamiliar, only_borrows
from .table import BLOCK_SHIFT, ENGLISH, WIDTH, load_table

_HASH, _DOLLAR = key_of("#"), key_of("$")
_MAX_TOKENS, _MAX_LETTERS = 120, 20  # of a text and of a word; with these limits, sums fit in 16 bits


def identify(tokens: Tokens, priors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The likeliest language of each text, given its row of `priors`. A text at row -1 is not read."""
    _, vocabulary, words, blocks, margins = load_table()
    found, ambiguous = np.full(len(rows), ENGLISH, np.uint8), np.empty(len(rows), np.int64)
    ids, unknown = find_all(vocabulary, tokens.keys), np.empty(_MAX_TOKENS + 1, np.uint64)
    if count := _find_ambiguous(tokens.arrays, ids, margins, priors, rows, unknown, ambiguous):
        totals = np.empty(WIDTH, np.int16)
        _identify(tokens.arrays, ids, words, blocks, priors, rows, ambiguous[:count], unknown, totals, found)
    return found


@kernel
def _row(table: np.ndarray, row: Any) -> Any:
    return widen(load(table, row * WIDTH, WIDTH), np.int16)


@kernel
def _add_scripts(scores: Any, letters: np.ndarray, start: Any, end: Any, blocks: np.ndarray) -> Any:
    for position in range(start, min(end, start + _MAX_LETTERS)):
        code = letters[at(position)] & CODE_MASK
        if code >= 0x80 and end - start > 1:  # a lone letter may be part of a face, as in (ツ)
            scores = scores + _row(blocks, min(code >> BLOCK_SHIFT, len(blocks) - 1))
    return scores


@kernel
def _best(scores: Any, totals: np.ndarray) -> int:
    store(totals, 0, scores)
    highest, language = totals[0], 0
    for other in range(len(totals)):
        highest = max(highest, totals[other])
    while totals[language] < highest:
        language += 1
    return language


@kernel
def _is_plainly_english(
    tokens: TokenArrays, text: int, ids: np.ndarray, margins: np.ndarray, margin: int, unknown: np.ndarray
) -> bool:
    """Whether English would win even if each word's likeliest other language were one rival."""
    start, unknowns = tokens.offsets[text], 0
    for token in range(at(start), at(min(tokens.offsets[text + 1], start + _MAX_TOKENS))):
        word, is_word = ids[token], tokens.kinds[token] == WORD
        margin += signed(margins[word]) * is_word
        unknown[at(unknowns)] = token
        unknowns += is_word & (word == 0)
    seen = 0
    for place in range(unknowns):  # a script other than ASCII is evidence too
        for position in range(tokens.spans[unknown[place], 2], tokens.spans[unknown[place], 3]):
            seen |= tokens.letters[position]
    return margin >= 0 and seen & CODE_MASK < 0x80


@kernel
def _find_ambiguous(
    tokens: TokenArrays,
    ids: np.ndarray,
    margins: np.ndarray,
    priors: np.ndarray,
    rows: np.ndarray,
    unknown: np.ndarray,
    ambiguous: np.ndarray,
) -> int:
    """Note the texts that are to be read and are not plainly English, and return how many they are."""
    count, last_row, margin = 0, -1, 0
    for text in range(len(rows)):
        if rows[text] < 0:
            continue
        if rows[text] != last_row:
            last_row, margin = rows[text], 2**15
            for rival in range(ENGLISH + 1, WIDTH):
                margin = min(margin, priors[last_row, ENGLISH] - priors[last_row, rival])
        ambiguous[count] = text
        count += not _is_plainly_english(tokens, text, ids, margins, margin, unknown)
    return count


@kernel
def _identify(
    tokens: TokenArrays,
    ids: np.ndarray,
    words: np.ndarray,
    blocks: np.ndarray,
    priors: np.ndarray,
    rows: np.ndarray,
    texts: np.ndarray,
    unknown: np.ndarray,
    totals: np.ndarray,
    found: np.ndarray,
) -> None:
    offsets, keys, kinds, spans, letters = tokens
    no_evidence = len(words) - 1
    for text in texts:
        scores = load(priors, rows[text] * WIDTH, WIDTH)
        unknowns = previous = at(0)
        # Nothing here branches on the text: which words are known is too hard to guess.
        for token in range(at(offsets[text]), at(min(offsets[text + 1], offsets[text] + _MAX_TOKENS))):
            word, is_word = np.int64(ids[token]), kinds[token] == WORD
            is_tag = (previous == _HASH) | (previous == _DOLLAR)  # joined words and tickers are no sign
            scores = scores + _row(words, choose(is_word & ((word > 0) | (not is_tag)), word, no_evidence))
            unknown[unknowns], previous = token, keys[token]
            unknowns += at(is_word & (word == 0))
        for position in range(unknowns):
            token = unknown[position]
            scores = _add_scripts(
                scores, letters, np.int64(spans[token, 2]), np.int64(spans[token, 3]), blocks
            )
        found[text] = best = _best(scores, totals)
        expects_english = best != ENGLISH and priors[rows[text], ENGLISH] > priors[rows[text], best]
        if expects_english and only_borrows(tokens, text, ids, words, best):
            found[text] = ENGLISH
        elif (
            expects_english and priors[rows[text], best] > 0 and is_unfamiliar(tokens, text, ids, words, best)
        ):
            found[text] = WIDTH - 1
