"""Naive Bayes over the scanner's words. A word that the table lacks is scored by its script."""

from typing import Any, NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, kernel, signed
from ...lexicons.native.intrinsics import blend, choose, load, lowest_bit, prefetch, store, total, widen
from ...lexicons.native.keytable import KeyTable, find_all
from ..text.characters import CODE_MASK, WORD
from ..text.people import phrase_start
from ..text.tokens import LANES, TokenArrays, Tokens, key_of, note_tokens, prefetch_ahead
from .borrowing import is_unfamiliar, only_borrows
from .table import BLOCK_SHIFT, ENGLISH, STEPS_PER_NAT, UNLISTED, WIDTH, group_phrases, load_table

_HASH, _DOLLAR = key_of("#"), key_of("$")
_MOSTLY_FOREIGN = 0.15  # with this share of a batch's tokens unlisted, few of its texts are plainly English
_SURELY = 10 * STEPS_PER_NAT  # how much likelier than an unknown language one must be, to need no second look
_LOOK_AHEAD = 32
_MAX_TOKENS, _MAX_LETTERS = 120, 20  # of a text and of a word; with these limits, sums fit in 16 bits


class Priors(NamedTuple):
    """A row for each kind of text."""

    scores: np.ndarray  # a column for each language
    leads: np.ndarray  # of English over the best other

    @classmethod
    def of(cls, scores: np.ndarray) -> "Priors":
        return cls(scores, scores[:, ENGLISH] - scores[:, ENGLISH + 1 :].max(axis=1))


def identify(tokens: Tokens, priors: Priors, rows: np.ndarray) -> np.ndarray:
    """The likeliest language of each text, given its row of `priors`."""
    _, vocabulary, words, blocks, margins = load_table()
    found, texts = np.full(len(rows), ENGLISH, np.uint8), _ambiguous(tokens, priors.leads, rows)
    if len(texts):
        own = tokens.take(texts) if len(texts) < len(rows) else tokens
        room = np.empty(_MAX_TOKENS + 1, np.uint64), np.empty(WIDTH, np.int16)
        ids = find_all(vocabulary, own.keys)
        _discount_groups(ids, own.arrays, margins, *group_phrases())
        _identify(own.arrays, ids, words, blocks, priors.scores, rows, texts, *room, found)
    return found


def _ambiguous(tokens: Tokens, leads: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """All but the texts that are English even if each word's likeliest other language were one rival."""
    table = load_table()
    _, ids, by_id = tokens.look_up or (None, find_all(table.vocabulary, tokens.keys), table.margins)
    margins, unlisted = np.empty(len(ids) + LANES, np.int8), np.empty(len(ids), np.int64)
    unlisted = unlisted[: _read_margins(margins, unlisted, tokens.kinds, ids, by_id)]
    if len(unlisted) > _MOSTLY_FOREIGN * len(ids):
        return np.arange(len(rows))
    if len(unlisted):
        own_ids = find_all(table.vocabulary, tokens.keys[unlisted])
        _mend_margins(margins, unlisted, own_ids, tokens.arrays, table.margins, table.words)
    ambiguous = np.empty(len(rows), np.int64)
    return ambiguous[: _note_ambiguous(ambiguous, tokens.offsets, margins, leads, rows)]


@kernel
def _discount_groups(
    ids: np.ndarray, tokens: TokenArrays, margins: np.ndarray, phrases: KeyTable, ends_phrase: np.ndarray
) -> None:
    """The "el" of "El Salvador" is no sign of Spanish: whom a post is about must not change its language."""
    text = 0
    for token in range(len(ids)):
        if ends_phrase[ids[token]]:
            while tokens.offsets[text + 1] <= token:
                text += 1
            for inside in range(phrase_start(tokens, token, tokens.offsets[text], phrases), token + 1):
                if margins[ids[inside]] < 0:
                    ids[inside] = len(margins) - 1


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
    highest = totals[0]
    for other in range(WIDTH):
        highest = choose(totals[other] > highest, totals[other], highest)
    return lowest_bit(scores == highest)


@kernel
def _read_margins(
    margins: np.ndarray, unlisted: np.ndarray, kinds: np.ndarray, ids: np.ndarray, by_id: np.ndarray
) -> int:
    """Note the words that are UNLISTED, and return how many they are."""
    for token in range(len(ids)):
        margins[token] = by_id[ids[token]]
    count = 0
    for token in range(len(ids)):
        margins[token] *= kinds[token] == WORD
    for first in range(0, len(ids), LANES):
        count = note_tokens(unlisted, count, first, len(ids), load(margins, first, LANES) == UNLISTED)
    return count


@kernel
def _mend_margins(
    margins: np.ndarray,
    unlisted: np.ndarray,
    ids: np.ndarray,
    tokens: TokenArrays,
    by_id: np.ndarray,
    words: np.ndarray,
) -> None:
    """Give those words their margins, by their `ids` in the table. One in another script stays UNLISTED."""
    unknown = 0
    for rival in range(ENGLISH + 1, WIDTH):
        unknown = min(unknown, words[0, ENGLISH] - words[0, rival])
    for place in range(len(unlisted)):
        prefetch_ahead(tokens.keys, tokens.spans, tokens.letters, unlisted, place, len(unlisted) - 1)
        token, seen = at(unlisted[place]), 0
        for position in range(tokens.spans[token, 2], tokens.spans[token, 3]):
            seen |= tokens.letters[position]
        margin = choose(seen & CODE_MASK < 0x80, unknown, UNLISTED)
        margins[token] = choose(ids[place] > 0, signed(by_id[ids[place]]), margin)


@kernel
def _note_ambiguous(
    ambiguous: np.ndarray, offsets: np.ndarray, margins: np.ndarray, leads: np.ndarray, rows: np.ndarray
) -> int:
    count = 0
    for text in range(len(rows)):
        block, length = load(margins, offsets[text], LANES), offsets[text + 1] - offsets[text]
        own = blend(~(-1 << min(length, LANES - 1)), block, block & 0)
        ambiguous[at(count)] = text
        count += (
            (leads[rows[text]] + total(widen(own, np.int16)) < 0)
            | ((own == UNLISTED) != 0)
            | (length >= LANES)
        )
    return count


@kernel
def _identify(
    tokens: TokenArrays,
    ids: np.ndarray,
    words: np.ndarray,
    blocks: np.ndarray,
    priors: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
    unknown: np.ndarray,
    totals: np.ndarray,
    found: np.ndarray,
) -> None:
    """`tokens` has the texts at these `places` of `rows` and `found`."""
    offsets, keys, kinds, spans, letters = tokens
    no_evidence = len(words) - 1
    for text, place in enumerate(places):
        scores = load(priors, rows[place] * WIDTH, WIDTH)
        unknowns = previous = at(0)
        # Nothing here branches on the text: which words are known is too hard to guess.
        for token in range(at(offsets[text]), at(min(offsets[text + 1], offsets[text] + _MAX_TOKENS))):
            coming = min(token + at(_LOOK_AHEAD), at(len(ids) - 1))
            prefetch(words, signed(ids[coming]) * WIDTH)
            prefetch(letters, signed(spans[coming, 2]))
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
        found[place] = best = _best(scores, totals)
        expects_english = best != ENGLISH and priors[rows[place], ENGLISH] > priors[rows[place], best]
        if expects_english and only_borrows(tokens, text, ids, words, best):
            found[place] = ENGLISH
        elif expects_english and priors[rows[place], best] > 0 and totals[best] < totals[-1] + _SURELY:
            found[place] = WIDTH - 1 if is_unfamiliar(tokens, text, ids, words, best) else best
