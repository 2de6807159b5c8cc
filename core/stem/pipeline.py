"""The steps of section 2, in order: split, canonicalise, tag, and eliminate punctuation."""

from typing import Any, NamedTuple

import numpy as np

from ...lexicons.native.compiled import kernel
from ...lexicons.native.keytable import find
from ...lexicons.stem.tagger import CAPITALS, LOWER, Tagger, tag
from ..text.characters import HANDLE
from ..text.segment import Pieces, room_for_pieces
from ..text.tokens import EMPTY_KEY, Tokens
from .letters import ZERO, case_of, code_at, extended, is_digit, starts_elongation
from .spelling import Speller, correct, shorten
from .splitting import Emoticons, split_chunk
from .words import COMMA, FULL_STOP, QUESTION, SPAN, SURFACE, UNKNOWN, WORD, Preprocessed


class Replacements(NamedTuple):
    """Term t stands for `words[offsets[t]:offsets[t + 1]]`: itself, unless it is slang or misspelt.

    It never stands for more words than it has letters, plus one.
    """

    offsets: np.ndarray
    words: np.ndarray


class Preprocessor(NamedTuple):
    speller: Speller
    emoticons: Emoticons
    replacements: Replacements
    tagger: Tagger

    def preprocess(self, tokens: Tokens) -> Preprocessed:
        tweets, letters = tokens.text_count, tokens.letters
        spans, span_offsets = np.empty(len(letters), SPAN), np.zeros(tweets + 1, np.int64)
        words, surfaces = np.empty(2 * len(letters), WORD), np.zeros(tweets, SURFACE)
        result = Preprocessed(words, np.zeros_like(span_offsets), surfaces)
        scanned, pieces = (tokens.offsets, tokens.kinds, tokens.spans, letters), room_for_pieces(len(letters))
        split(self.speller, self.emoticons, scanned, pieces, spans, span_offsets, result)
        canonicalise(self.speller, self.replacements, letters, spans, span_offsets, result)
        tag_and_drop_punctuation(self.tagger, result)
        return result._replace(words=words[: result.offsets[-1]])


@kernel
def split(
    speller: Speller,
    emoticons: Emoticons,
    scanned: tuple,
    pieces: Pieces,
    spans: np.ndarray,
    span_offsets: np.ndarray,
    result: Preprocessed,
) -> None:
    """Join the scanner's tokens where nothing divides them, and find the words in each such chunk."""
    offsets, kinds, places, letters = scanned
    count = 0
    for tweet in range(len(result.surfaces)):
        surface, token = result.surfaces[tweet], offsets[tweet]
        while token < offsets[tweet + 1]:
            start, end = places[token, 2], places[token, 3]
            token += 1
            if kinds[token - 1] >= HANDLE:  # a handle or a link
                surface.written_words += 1
                continue
            while token < offsets[tweet + 1] and kinds[token] < HANDLE and places[token, 2] == end:
                end = places[token, 3]
                token += 1
            found = split_chunk(speller, emoticons, letters[start:end], pieces, surface, spans[count:])
            for _ in range(found):
                spans[count].start += start
                spans[count].end += start
                count += 1
        span_offsets[tweet + 1] = count


@kernel
def canonicalise(
    speller: Speller,
    replacements: Replacements,
    letters: np.ndarray,
    spans: np.ndarray,
    span_offsets: np.ndarray,
    result: Preprocessed,
) -> None:
    """Replace each written word by the dictionary words that it stands for."""
    count = 0
    for tweet in range(len(result.surfaces)):
        for span in spans[span_offsets[tweet] : span_offsets[tweet + 1]]:
            written = letters[span.start : span.end]
            case, elongations = case_of(written), ZERO
            for at in range(len(written) - 2):
                elongations += starts_elongation(written, at) and not is_digit(written, at)
            term = recognise(speller, written, case, elongations)
            if not term:
                continue
            result.surfaces[tweet].upper += case == CAPITALS
            result.surfaces[tweet].elongated += elongations > 0
            for at in range(replacements.offsets[term], replacements.offsets[term + 1]):
                word = result.words[count]
                word.id, word.hashtag = replacements.words[at], span.hashtag
                word.case, word.elongated = case, elongations > 0
                word.replaced = word.id != term
                count += 1
        result.offsets[tweet + 1] = count


@kernel
def recognise(speller: Speller, written: np.ndarray, case: int, elongations: int) -> int:
    """The term that was meant, or UNKNOWN; or 0 for a number or a date, which is removed."""
    key = extended(EMPTY_KEY, written, ZERO, len(written))
    term = int(find(speller.terms, key))
    if term or is_digit(written, ZERO):
        return term
    if len(written) > 2 and code_at(written, len(written) - 2) == ord("'"):  # a possessive
        written = written[:-2]
        key = extended(EMPTY_KEY, written, ZERO, len(written))
        term = int(find(speller.terms, key))
        if term:
            return term
    if elongations:
        return shorten(speller, written, elongations)
    # A word with a capital is more often a name than a slip: Messi is not messy, nor UKIP skip.
    return correct(speller, written, key) if case == LOWER else UNKNOWN


@kernel
def tag_and_drop_punctuation(tagger: Tagger, result: Preprocessed) -> None:
    start = kept = 0
    for tweet in range(len(result.surfaces)):
        words = result.words[start : result.offsets[tweet + 1]]
        tag(tagger, words["id"], words["case"], words["tag"])
        start += len(words)
        kept += drop_punctuation(words, result.surfaces[tweet], result.words[kept:])
        result.offsets[tweet + 1] = kept


@kernel
def drop_punctuation(words: np.ndarray, surface: Any, kept: np.ndarray) -> int:
    """Move the words to `kept`, noting where clauses and sentences open. Returns their count."""
    count, opens_clause, opens_sentence = 0, True, True
    for word in words:
        if FULL_STOP <= word.id <= QUESTION:
            opens_clause, opens_sentence = True, opens_sentence or word.id != COMMA
            continue
        word.opens_clause = opens_clause
        surface.sentences += opens_sentence
        kept[count] = word
        count, opens_clause, opens_sentence = count + 1, False, False
    return count
