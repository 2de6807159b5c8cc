"""Themes: the subjects that mark some tweets against the others.

A subject is ranked by its log-odds with an informative prior, over their standard error (Monroe, Colaresi and
Quinn, 2008). The prior is how often tweets at large use its words.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...lexicons.skipgrams import ID_BITS, terms_of
from ...lexicons.stem.words import read_word_counts
from ..labels import LABELS, NEGATIVE, POSITIVE
from ..text.batch import pack
from ..text.phrases import scan_phrases
from ..text.scanner import scan
from ..text.tokens import Tokens, key_of
from .query import parse, phrases_in
from .subjects import distinct_texts, find_subjects
from .topics import QueryMatcher
from .watchlist import Topic

_PRIOR_TEXTS = 100  # of tweets at large, added to each side, so that there is always something to compare
_LEAST_Z = 1.0
_LEAST_Z_OF_A_GAIN = 2.0  # an alert with no theme is better than one that blames an everyday subject
_CANDIDATES = 150
_WORDS_IN_A_TWEET = 16
_DOMINANT = 0.4  # a pair in this share of a word's tweets names the subject better
_SAME_STORY = 0.5  # a subject with this share of its tweets in an earlier theme adds nothing
_MOST_SPELLINGS = 40
_LEADING = {"on", "in", "at", "off", "out"}  # as in "on hold"


class Theme(NamedTuple):
    phrase: str
    tweets: int  # those of the label that `query` matches, retweets included
    query: str


def find_themes(
    texts: Sequence[str], labels: np.ndarray, topic: Topic | None = None, count: int = 10
) -> dict[str, list[Theme]]:
    """What a topic's negative and its positive tweets are about, the most telling first."""
    finder = _ThemeFinder(texts, topic, count_copies=False)
    return {
        LABELS[label]: finder.marking(np.asarray(labels) == label, count, _LEAST_Z)[0]
        for label in (NEGATIVE, POSITIVE)
    }


def gained_themes(
    texts: Sequence[str], earlier: Sequence[str], topic: Topic | None, count: int
) -> tuple[list[Theme], np.ndarray]:
    """What `texts` are about that `earlier` ones were not, and how much of that each of them has.

    Copies count, since one post's retweets may be all that changed.
    """
    finder = _ThemeFinder([*texts, *earlier], topic, count_copies=True)
    is_new = np.arange(len(texts) + len(earlier)) < len(texts)
    themes, weights = finder.marking(is_new, count, _LEAST_Z_OF_A_GAIN)
    return themes, weights[: len(texts)]


class _ThemeFinder:
    def __init__(self, texts: Sequence[str], topic: Topic | None, count_copies: bool) -> None:
        self._tokens = scan(pack(texts), for_matching=True)
        self._counted = distinct_texts(self._tokens) | count_copies
        self._subjects = found = find_subjects(self._tokens, self._counted, _own_words(topic))
        self._keys, numbers = np.unique(found.keys, return_inverse=True)
        # Occurrences by subject, each once for a text.
        _, self._order = np.unique(numbers * len(texts) + found.texts, return_index=True)
        self._numbers, self._texts = numbers[self._order], found.texts[self._order]
        self._offsets = self._numbers.searchsorted(np.arange(len(self._keys) + 1))
        rates = np.array([1, *map(_usual_rate, found.words[1:])])
        self._usual = rates[self._keys >> ID_BITS] * rates[self._keys & 2**ID_BITS - 1]

    def marking(self, chosen: np.ndarray, count: int, least_z: float) -> tuple[list[Theme], np.ndarray]:
        """The themes of the chosen texts against the rest, and how much of the first ones each text has."""
        inside = np.bincount(self._numbers, chosen[self._texts], len(self._keys))
        z = self._z_scores(inside, int((chosen & self._counted).sum()))
        named: list[tuple[str, str]] = []
        told: list[set[int]] = []
        for number in np.argsort(-z, kind="stable")[:_CANDIDATES]:
            if z[number] < least_z or len(named) == count:
                break
            places = self._places(number, chosen)
            texts = set(self._subjects.texts[places].tolist())
            if not any(len(texts & earlier) >= _SAME_STORY * len(texts) for earlier in told):
                named.append(self._name(self._places(self._fullest(number, inside), chosen), places))
                told.append(texts)
        rows, themes = QueryMatcher([parse(query) for _, query in named]).find(self._tokens)
        counts = np.bincount(themes[chosen[rows]], minlength=len(named)).tolist()
        found = [Theme(phrase, tweets, query) for (phrase, query), tweets in zip(named, counts, strict=True)]
        return found, np.bincount(rows, 0.5**themes, len(chosen))

    def _z_scores(self, inside: np.ndarray, size: int) -> np.ndarray:
        prior = _PRIOR_TEXTS * self._usual + 0.5
        outside, rest = np.diff(self._offsets) - inside, self._counted.sum() - size
        sizes = size + _PRIOR_TEXTS, rest + _PRIOR_TEXTS
        # The prior pulls a small side further, which must not make a word that all the texts share look rare.
        here, there = inside + prior, np.maximum(outside + prior, outside / (rest + 1) * sizes[1])
        log_odds = np.log(here / (sizes[0] + 1 - here)) - np.log(there / (sizes[1] + 1 - there))
        return np.where(inside > 1, log_odds / np.sqrt(1 / here + 1 / there), 0)

    def _places(self, number: int, chosen: np.ndarray) -> np.ndarray:
        own = slice(*self._offsets[number : number + 2])
        return self._order[own][chosen[self._texts[own]]]

    def _fullest(self, number: int, inside: np.ndarray) -> int:
        """The pair that a word mostly comes in, as "customer service" for "service"; or else itself."""
        key = self._keys[number]
        if len(terms_of(int(key))) > 1:
            return number
        pairs = inside * ((self._keys >> ID_BITS == key) | ((self._keys & 2**ID_BITS - 1) == key))
        pairs[number] = 0
        return int(pairs.argmax()) if pairs.max() >= max(2, _DOMINANT * inside[number]) else number

    def _name(self, shown: np.ndarray, places: np.ndarray) -> tuple[str, str]:
        """How the occurrences in `shown` mostly read, and a query for those in `places`."""
        starts, ends = self._subjects.starts, self._subjects.ends
        spellings = _spellings(self._tokens, starts[places], ends[places]).most_common(_MOST_SPELLINGS)
        phrase = _spellings(self._tokens, starts[shown], ends[shown]).most_common(1)[0][0]
        if " " not in phrase:
            before = self._tokens.keys[starts[shown] - 1]
            leading = [word for word in _LEADING if (before == key_of(word)).mean() > 0.6]
            phrase = " ".join([*leading, phrase])
        return phrase, " OR ".join(f'"{spelling}"' for spelling, _ in spellings)


def _spellings(tokens: Tokens, starts: np.ndarray, ends: np.ndarray) -> Counter[str]:
    """These runs of tokens as they were typed, in lower case."""
    lengths, spellings = ends - starts, Counter[str]()
    prints = sum(
        tokens.keys[starts + np.minimum(step, lengths)] * np.uint64(2 * step + 1) for step in range(4)
    )
    _, firsts, counts = np.unique(prints, return_index=True, return_counts=True)
    for first, count in zip(firsts, counts.tolist(), strict=True):
        typed = tokens.batch.source(tokens.spans[starts[first], 0], tokens.spans[ends[first], 1])
        spellings[" ".join(typed.lower().split())] += count
    return spellings


def _own_words(topic: Topic | None) -> list[str]:
    tokens = scan_phrases(phrases_in(topic.parsed()) if topic else [])
    return [tokens.term(token).removeprefix("@") for token in range(len(tokens.keys))]


def _usual_rate(words: list[str]) -> float:
    """The share of tweets at large that have one of these words."""
    counts = read_word_counts()
    return min(0.5, sum(counts[word].uses for word in words if word in counts) / _tweets_counted())


@cache
def _tweets_counted() -> float:
    return sum(usage.uses for usage in read_word_counts().values()) / _WORDS_IN_A_TWEET
