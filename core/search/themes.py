"""Themes: the subjects that mark some tweets against the others, and against tweets at large."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..labels import LABELS, NEGATIVE, POSITIVE
from ..text.batch import pack
from ..text.phrases import scan_phrases
from ..text.scanner import scan
from .copies import are_canned, are_original
from .query import parse, phrases_in
from .subjects import Subjects
from .topics import QueryMatcher
from .watchlist import Topic
from .words import SUBJECT, read_word, thesaurus

_PRIOR_TEXTS = 100  # of tweets at large, added to each side, so that there is always something to compare
_CANDIDATES = 200
_LEAST_KEYNESS = 4.0
_LEAST_Z_OF_A_GAIN = 2.0  # an alert with no theme is better than one that blames an everyday subject
_FEW_TEXTS = 25  # among which two make a theme
_MOST_WORDINGS = 4  # in one theme, since its name gives them all
_DOMINANT = 0.6  # a pair in this share of a word's tweets names the subject better
_DOMINANT_TROUBLE = 0.9  # a trouble is plain by itself, so it should not lose its other tweets
_OR = " / "
_SAME_STORY = 0.5  # a subject with this share of its tweets in an earlier theme adds nothing


class Theme(NamedTuple):
    phrase: str
    tweets: int  # those of the label that `query` matches, retweets included
    query: str


class _Counts(NamedTuple):
    """How many of the `size` chosen texts have each subject, and how many of the `rest`."""

    inside: np.ndarray
    size: int
    outside: np.ndarray
    rest: int
    usual: np.ndarray  # the share of tweets at large
    is_listed: np.ndarray  # in the thesaurus
    is_trouble: np.ndarray


class _Candidate(NamedTuple):
    score: float
    wordings: list[int]  # subjects
    texts: set[int]


def find_themes(
    texts: Sequence[str], labels: np.ndarray, topic: Topic | None = None, count: int = 10
) -> dict[str, list[Theme]]:
    """What a topic's negative and its positive tweets are about, the commonest first."""
    finder, found = _ThemeFinder(texts, topic, count_copies=False), {}
    for label in NEGATIVE, POSITIVE:
        themes, _ = finder.marking(
            np.asarray(labels) == label, count, partial(_keyness, label=label), _LEAST_KEYNESS
        )
        found[LABELS[label]] = sorted(themes, key=lambda theme: -theme.tweets)
    return found


def gained_themes(
    texts: Sequence[str], earlier: Sequence[str], topic: Topic | None, count: int
) -> tuple[list[str], np.ndarray]:
    """What `texts` are about that `earlier` ones were not, and how much of that each of them has.

    Copies count, since one post's retweets may be all that changed. A theme goes by its commonest wording.
    """
    finder = _ThemeFinder([*texts, *earlier], topic, count_copies=True)
    is_new = np.arange(len(texts) + len(earlier)) < len(texts)
    themes, weights = finder.marking(is_new, count, _z_scores, _LEAST_Z_OF_A_GAIN)
    return [theme.phrase.partition(_OR)[0] for theme in themes], weights[: len(texts)]


def _keyness(counts: _Counts, label: int) -> np.ndarray:
    """A subject's tweets, times the log of how much commoner it is here than elsewhere.

    Elsewhere is mostly the topic's other tweets. But those have complaints too, so tweets at large weigh in.
    """
    inside, size, outside, rest, usual, is_listed, is_trouble = counts
    if label == POSITIVE:  # where a trouble is a word like any other
        is_listed, is_trouble = is_listed & ~is_trouble, np.zeros_like(is_trouble)
    here, at_large = inside / max(size, 1), usual + 1e-4
    there = (outside + 1 + 10 * usual) / (rest + 10) if rest >= 10 else at_large
    keyness = inside * np.log((here + 1e-9) / (there ** (2 / 3) * at_large ** (1 / 3)))
    # A word that the topic's tweets have whatever their mood is its setting, as "train" is for a railway.
    overall = (inside + outside) / max(size + rest, 1)
    is_everywhere = outside > 2 + np.where(here > 0.25, 0.1, 0.15) * rest
    is_setting = (overall > 0.6) | (is_everywhere & (here < 2.5 * there))
    is_setting &= ~is_trouble | (overall > 0.9)
    # What customers are known to raise may be as common in their calm tweets. Any other word must stand out.
    stands_out = here > np.where(is_listed, 0.75, 1.2) * there
    return np.where(stands_out & ~is_setting, keyness * (1 + 0.5 * is_trouble), -np.inf)


def _z_scores(counts: _Counts) -> np.ndarray:
    """Log-odds with an informative prior, over their standard error (Monroe, Colaresi and Quinn, 2008)."""
    inside, size, outside, rest, usual, *_ = counts
    prior, sizes = _PRIOR_TEXTS * usual + 1, (size + _PRIOR_TEXTS, rest + _PRIOR_TEXTS)
    # The prior pulls a small side further, which must not make a word that all the texts share look rare.
    here, there = inside + prior, np.maximum(outside + prior, outside / (rest + 1) * sizes[1])
    log_odds = np.log(here / (sizes[0] + 1 - here)) - np.log(there / (sizes[1] + 1 - there))
    return log_odds / np.sqrt(1 / here + 1 / there)


class _ThemeFinder:
    def __init__(self, texts: Sequence[str], topic: Topic | None, count_copies: bool) -> None:
        self._tokens = scan(pack(texts), for_matching=True)
        self._counted = (count_copies or are_original(self._tokens)) & ~are_canned(self._tokens)
        self._subjects = found = Subjects(self._tokens, self._counted, _own_words(topic))
        self._is_listed, self._is_trouble = (
            np.array([word.meaning in meanings for word in found.words])[found.stems[0]]
            & (found.stems[1] == 0)
            for meanings in (set(thesaurus().values()), set(thesaurus("troubles").values()))
        )

    def marking(
        self, chosen: np.ndarray, count: int, scoring: Callable[[_Counts], np.ndarray], least: float
    ) -> tuple[list[Theme], np.ndarray]:
        """The themes of the chosen texts against the rest, and how much of the first ones each text has."""
        subjects, sizes = self._subjects, [int((side & self._counted).sum()) for side in (chosen, ~chosen)]
        inside, outside = subjects.counts(chosen), subjects.counts(~chosen)
        known = subjects.usual, self._is_listed, self._is_trouble
        scores = scoring(_Counts(inside, sizes[0], outside, sizes[1], *known))
        scores[inside < (2 if sizes[0] < _FEW_TEXTS else 3)] = -np.inf
        told: list[_Candidate] = []
        names: list[list[list[str]]] = []
        said: set[str] = set()
        for candidate in self._candidates(scores, chosen):
            if candidate.score < least or len(told) == count:
                break
            if not any(self._repeats(candidate, earlier) for earlier in told):
                name = [subjects.spellings(each, chosen) for each in self._fullest(candidate, inside, scores)]
                if said.isdisjoint(words := _subject_words(name)):
                    told.append(candidate)
                    names.append(name)
                    said |= words
        queries = [any_of(spelling for wording in name for spelling in wording) for name in names]
        rows, numbers = QueryMatcher(list(map(parse, queries))).find(self._tokens)
        counts = np.bincount(numbers[chosen[rows]], minlength=len(names)).tolist()
        phrases = [_OR.join(wording[0] for wording in name) for name in names]
        return list(map(Theme, phrases, counts, queries)), np.bincount(rows, 0.5**numbers, len(chosen))

    def _candidates(self, scores: np.ndarray, chosen: np.ndarray) -> list[_Candidate]:
        """The best first. Synonyms are one candidate, if each of them marks the chosen texts by itself."""
        subjects, synonyms = self._subjects, defaultdict(list)
        for number in np.argsort(-scores, kind="stable")[: min(_CANDIDATES, (scores > 0).sum())].tolist():
            synonyms[frozenset(subjects.words[own].meaning for own in subjects.stems[:, number])].append(
                number
            )
        found = []
        for numbers in synonyms.values():
            texts = {each: subjects.texts(each, chosen) for each in numbers}
            wordings = sorted(numbers[:_MOST_WORDINGS], key=lambda each: -len(texts[each]))
            wordings = [each for each in wordings if len(texts[each]) >= 0.1 * len(texts[wordings[0]])]
            together = set().union(*(texts[each] for each in wordings))
            found.append(_Candidate(scores[wordings].sum(), wordings, together))
        return sorted(found, key=lambda candidate: -candidate.score)

    def _repeats(self, candidate: _Candidate, earlier: _Candidate) -> bool:
        """A thing does not tell its troubles, so "parcel" leaves room for "damaged"."""
        size = len(candidate.texts)
        if self._is_trouble[candidate.wordings[0]] and not self._is_trouble[earlier.wordings[0]]:
            size = max(size, len(earlier.texts))
        return len(candidate.texts & earlier.texts) >= _SAME_STORY * size

    def _fullest(self, candidate: _Candidate, inside: np.ndarray, scores: np.ndarray) -> list[int]:
        """The pair that a word mostly comes in, as "battery life" for "battery"; or else no change."""
        stems = self._subjects.stems
        word, other = stems[:, candidate.wordings[0]]
        pairs = inside * (stems == word).any(axis=0) * (stems[1] > 0) * (scores > 0)
        share = _DOMINANT_TROUBLE if self._is_trouble[candidate.wordings[0]] else _DOMINANT
        is_dominant = not other and pairs.max() >= max(2, share * len(candidate.texts))
        return [int(pairs.argmax())] if is_dominant else candidate.wordings


def any_of(spellings: Iterable[str]) -> str:
    return " OR ".join(f'"{spelling}"' for spelling in spellings)


def _subject_words(name: list[list[str]]) -> set[str]:
    words = (read_word(word, "en") for wording in name for word in wording[0].split())
    return {word.stem for word in words if word.role == SUBJECT}


def _own_words(topic: Topic | None) -> list[str]:
    """The words of a topic's terms, and each term as one word."""
    tokens = scan_phrases(phrases_in(topic.parsed()) if topic else [])
    terms = [[word.removeprefix("@") for word in tokens.terms(text)] for text in range(tokens.text_count)]
    return [word for words in terms for word in (*words, "".join(filter(str.isalnum, words)))]
