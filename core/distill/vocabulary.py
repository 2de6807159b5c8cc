"""Chooses the window lexicon's vocabulary."""

from collections import defaultdict
from collections.abc import Sequence

import emoji
import numpy as np
import wordfreq

from ...lexicons.native.keytable import by_frequency
from ...lexicons.window import RESERVED_WORDS
from ..recipes.words import spell, word_arrays
from ..text.batch import pack
from ..text.characters import CAPITAL, EMOJI, NUMBER, WORD
from ..text.people import bundled_list, group_terms
from ..text.scanner import scan

_PRONOUNS = "i you he she it we they that there here who what let y c"  # as in "y'all" and "c'mon"
_SUFFIXES = ("'s", "'d", "'ll", "'re", "'ve")
_FEWEST_USES_OF_A_NUMBER = 50
_PER_MILLION = 1e-6
_RARE = 0.05 * _PER_MILLION
_SHORTEST_PIECE = 3


def _has_pronoun(contraction: str) -> bool:
    return contraction.partition("'")[0] in _PRONOUNS.split()


def choose_words(texts: Sequence[str], size: int) -> list[str]:
    """The commonest terms of a pool and of English at large, with every emoji. Commonest first."""
    tokens = scan(pack(list(texts)))
    _, firsts, counts = np.unique(tokens.keys, return_index=True, return_counts=True)
    frequencies: defaultdict[str, float] = defaultdict(float)
    for token, count in zip(firsts.tolist(), counts.tolist(), strict=True):
        if count >= (_FEWEST_USES_OF_A_NUMBER if tokens.kinds[token] == NUMBER else 2):
            frequencies[tokens.term(token)] += count / len(tokens.keys)

    english = wordfreq.get_frequency_dict("en")
    known = {word: english[word] for word in wordfreq.top_n_list("en", size)}
    known |= dict.fromkeys(sorted(emoji.EMOJI_DATA), _PER_MILLION) | dict.fromkeys(_SUFFIXES, _PER_MILLION)
    tokens = scan(pack(list(known)))
    for index, (word, frequency) in enumerate(known.items()):
        token, end = tokens.offsets[index : index + 2]
        if end - token == 1 and tokens.kinds[token] in (WORD, EMOJI):
            frequencies[tokens.term(token)] += frequency
        elif word in _SUFFIXES or word.endswith("n't") or (end - token == 3 and _has_pronoun(word)):
            frequencies[word] += frequency
    ranked = sorted(
        (word for word in frequencies if word not in RESERVED_WORDS), key=lambda word: -frequencies[word]
    )
    return without_joined_groups([*RESERVED_WORDS, *ranked][:size])


def without_joined_groups(words: Sequence[str]) -> list[str]:
    """The words, less hashtags such as "gaypride". Those must be split, to read as "jewishpride" does."""
    groups, known = set(group_terms(bundled_list())), set(words)

    def is_joined(word: str) -> bool:
        cuts = ((word[:cut], word[cut:]) for cut in range(_SHORTEST_PIECE, len(word) - _SHORTEST_PIECE + 1))
        joined = any(not groups.isdisjoint(pieces) and known.issuperset(pieces) for pieces in cuts)
        return joined and word not in groups and wordfreq.word_frequency(word, "en") < _RARE

    return [word for word in words if not is_joined(word)]


def missing_words(texts: Sequence[str], words: Sequence[str]) -> list[str]:
    """The terms that `words` lacks and the texts use twice, names aside."""
    tokens = scan(pack(list(texts)))
    capitalised = tokens.letters[tokens.spans[:, 2]] & CAPITAL > 0
    keys = by_frequency(tokens.keys[~capitalised], 2)
    return spell(keys[~np.isin(keys, word_arrays("words", list(words))["words"])], tokens)
