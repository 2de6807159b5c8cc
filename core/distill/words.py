"""Chooses the window lexicon's vocabulary."""

import re
from collections import defaultdict
from collections.abc import Sequence

import emoji
import numpy as np
import wordfreq

from ...lexicons.window import RESERVED_WORDS
from ..text.batch import pack
from ..text.characters import EMOJI, NUMBER, WORD
from ..text.scanner import scan

_CONTRACTION = re.compile(r"[a-z]+n't|(i|you|he|she|it|we|they|that|there|here|who|what|let|y|c)'[a-z]{1,3}")
_SUFFIXES = ("'s", "'d", "'ll", "'re", "'ve")
_FEWEST_USES_OF_A_NUMBER = 50
_PER_MILLION = 1e-6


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
        elif word in _SUFFIXES or _CONTRACTION.fullmatch(word):
            frequencies[word] += frequency
    ranked = sorted(
        (word for word in frequencies if word not in RESERVED_WORDS), key=lambda word: -frequencies[word]
    )
    return [*RESERVED_WORDS, *ranked][:size]
