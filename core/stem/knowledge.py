"""Gathers a model's word knowledge into arrays, when it is trained. `vocabulary.py` reads them back."""

import math
import re
from collections.abc import Iterable

import numpy as np

from ...lexicons.native.keytable import by_frequency
from ...lexicons.stem import dictionary, sentiwordnet, wordlists
from ...lexicons.stem.opinions import read_valences
from ...lexicons.stem.tagger import read_weights
from ...lexicons.stem.words import read_word_counts
from ..recipes.words import spell
from ..text.batch import pack
from ..text.characters import CAPITAL, WORD
from ..text.scanner import scan
from ..text.tokens import Tokens, key_of
from .spelling import LONGEST, SHORTEST
from .vocabulary import term_arrays
from .words import DIMINISHER, INTENSIFIER, NEGATION, PLAIN, RESERVED

MOST_TRAINING_WORDS = 100_000
MOST_SUGGESTIONS = 100  # asked of enchant, for the training set's commonest misspellings
COMMON = 10  # uses that make a word a likely correction
STRONGEST_LEANING = 0.4  # so that no unrated word makes a tweet polar by itself
VERY_COMMON = 1000  # uses that make one or two letters a word within a hashtag
_ELONGATION = re.compile(r"(.)\1\1")


def gather_knowledge(tokens: Tokens) -> dict[str, np.ndarray]:
    written = _lower_case_words(tokens)
    replacements = wordlists.read_replacements() | {":": ",", ";": ","}
    words = _dictionary_words(written, replacements)
    misspelt = [word for word in written if word not in words and word not in replacements]
    replacements |= _corrections([word for word in misspelt if len(word) >= SHORTEST], words)

    ranked = sorted(words - replacements.keys() - set(RESERVED), key=lambda word: (-_uses(word), word))
    terms = [*RESERVED, *ranked, *replacements]
    ids = {term: index for index, term in enumerate(terms)}
    formal = [[ids[word] for word in replacements.get(term, term).split()] for term in terms]
    valences = read_valences()
    tagger = read_weights(terms)
    return {
        **term_arrays(terms),
        "costs": np.array([_cost(term) for term in terms], np.float32),
        "correction_targets": np.array([len(RESERVED) + sum(_uses(word) >= COMMON for word in ranked)]),
        "formal_words": np.array([word for each in formal for word in each], np.int32),
        "formal_lengths": np.array([len(each) for each in formal], np.uint8),
        "triples": np.array([_triples(term) for term in terms], np.uint8),
        "roles": np.array([_role(term) for term in terms], np.uint8),
        "valences": np.array([round(100 * valences.get(term, _leaning(term))) for term in terms], np.int16),
        "positive_emoticons": _emoticon_keys("positive"),
        "negative_emoticons": _emoticon_keys("negative"),
        **{f"tagger_{name}": array for name, array in tagger._asdict().items()},
    }


def _lower_case_words(tokens: Tokens) -> list[str]:
    """The words that the training set has without a capital, the commonest first."""
    places = np.flatnonzero(tokens.kinds == WORD)
    places = places[tokens.letters[tokens.spans[places, 2]] & CAPITAL == 0]
    # A word that follows a #, an apostrophe or a digit with no space is part of a longer token.
    starts, ends = tokens.spans[:, 2].astype(np.int64), tokens.spans[:, 3]
    places = places[starts[places] != np.roll(ends, 1)[places]]
    commonest = by_frequency(tokens.keys[places])[:MOST_TRAINING_WORDS]
    return [word for word in spell(commonest, tokens) if word.isascii() and len(word) <= LONGEST]


def _dictionary_words(written: list[str], replacements: dict[str, str]) -> set[str]:
    """Enchant cannot list its words, so it judges those of tweets and of SentiWordNet."""
    polar = (word for (word, _), scores in sentiwordnet.read_sentiwordnet().items() if any(scores))
    candidates = {*written, *read_word_counts(), *polar}
    accepted = {word for word in candidates if dictionary.is_word(word) and not _ELONGATION.search(word)}
    return accepted | set(read_valences()) | set(" ".join(replacements.values()).split())


def _corrections(misspelt: Iterable[str], words: set[str]) -> dict[str, str]:
    """Enchant's best alternative for each, if tweets use that far more than the misspelling."""
    corrections = {}
    for word in [word for word in misspelt if not _ELONGATION.search(word)][:MOST_SUGGESTIONS]:
        known = [alternative for alternative in dictionary.suggestions(word)[:3] if alternative in words]
        best = max(known, key=_uses, default=word)
        corrections[word] = best if _uses(best) >= max(COMMON, 3 * _uses(word)) else "<unknown>"
    return corrections


def _uses(word: str) -> int:
    usage = read_word_counts().get(word)
    return usage.uses if usage else 1


def _leaning(word: str) -> float:
    usage = read_word_counts().get(word)
    return max(-STRONGEST_LEANING, min(usage.leaning, STRONGEST_LEANING)) if usage else 0


def _cost(term: str) -> float:
    """Minus the log of a term's share of about ten million words."""
    is_fragment = (len(term) <= 2 and _uses(term) < VERY_COMMON) or (len(term) == 1 and term not in "aiu")
    return 100.0 if is_fragment else math.log(1e7 / _uses(term))


def _triples(term: str) -> list[tuple[int, int, int]]:
    scores = (sentiwordnet.look_up(term, part) for part in sentiwordnet.PARTS_OF_SPEECH)
    return [(each[0], 100 - sum(each), each[1]) if each else (0, 0, 0) for each in scores]


def _role(term: str) -> int:
    if term in wordlists.NEGATIONS:
        return NEGATION
    if term in wordlists.INTENSIFIERS:
        return INTENSIFIER
    return DIMINISHER if term in wordlists.DIMINISHERS else PLAIN


def _emoticon_keys(polarity: str) -> np.ndarray:
    tokens = scan(pack([emoticon for emoticon, own in wordlists.read_emoticons().items() if own == polarity]))
    return np.unique([key_of("".join(tokens.terms(text))) for text in range(tokens.text_count)])
