"""The phrases of some texts that could name a subject: a word, or two that skip at most two joining words."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

import numpy as np

from ...lexicons.glosses import glossed_languages
from ...lexicons.skipgrams import ID_BITS, MAX_WORDS
from ..language import choose_by_words
from ..text.characters import HANDLE, WORD
from ..text.phrases import PhraseMatcher
from ..text.scanner import scan
from ..text.tokens import Tokens, key_of, keys_of
from .copies import text_of_tokens
from .words import BREAK, JOINING, SUBJECT, VAGUE, Word, read_word, stem, thesaurus

_MOST_SKIPPED = 2
_MOST_SPELLINGS = 40
_FEW_WORDS = 3_000  # beyond which a word that occurs once is not worth reading
_ADDRESSED = 0.05  # a handle in this share of the texts is whom they are about, so its name is no subject
_LEADING = ("on", "in", "at", "off", "out")  # as in "on board"
_NOTHING = Word(BREAK, "", "", 1.0)
_DOMAINS = ["com", "co", "org", "net", "gov", "edu", "io", "ly"]


class Occurrences:
    """Which texts have each of `count` numbered things, given pairs of a text and a number."""

    def __init__(self, texts: np.ndarray, numbers: np.ndarray, count: int) -> None:
        _, self._order = np.unique(numbers.astype(np.int64) << 32 | texts, return_index=True)
        self._numbers, self._texts = numbers[self._order], texts[self._order]
        self._offsets = self._numbers.searchsorted(np.arange(count + 1))

    def counts(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen texts have each thing."""
        return np.bincount(self._numbers, chosen[self._texts], len(self._offsets) - 1)

    def texts(self, number: int, chosen: np.ndarray) -> set[int]:
        own = self._texts[slice(*self._offsets[number : number + 2])]
        return set(own[chosen[own]].tolist())


class Subjects(Occurrences):
    """Those of the `counted` texts, which are scanned `for_matching`. None has one of `own_words`.

    Neither the order nor the endings of a subject's words matter.
    """

    def __init__(self, tokens: Tokens, counted: np.ndarray, own_words: Iterable[str]) -> None:
        self._tokens, owners = tokens, text_of_tokens(tokens)
        self.words = [_NOTHING]  # one for each stem
        self._ids: dict[str, int] = {}
        own = {stem(word) for word in (*own_words, *_addressees(tokens))}
        roles, stems = self._read(np.flatnonzero((tokens.kinds == WORD) & counted[owners]), owners, own)
        _mark_punctuation(tokens, roles)
        found = self._set_phrases(roles, counted, own), *_words_and_pairs(roles, stems, owners)
        keys, starts, ends = np.concatenate(found, axis=1)
        distinct, numbers = np.unique(keys, return_inverse=True)
        self.stems = np.stack((distinct & 2**ID_BITS - 1, distinct >> ID_BITS))  # the second is 0 for a word
        self.usual = np.array([word.usual for word in self.words])[self.stems].prod(axis=0).clip(max=0.5)
        super().__init__(owners[starts], numbers, len(distinct))
        self._starts, self._ends = starts[self._order], ends[self._order]

    def spellings(self, number: int, chosen: np.ndarray) -> list[str]:
        """How the chosen texts spell a subject, in lower case, the commonest first."""
        tokens, own = self._tokens, np.arange(*self._offsets[number : number + 2])
        own = own[chosen[self._texts[own]]]
        starts, ends = self._starts[own], self._ends[own]
        before = tokens.keys[starts - 1] * (starts > tokens.offsets[self._texts[own]]) * (starts == ends)
        for word in _LEADING:
            if (is_led := before == key_of(word)).mean() > 0.8:
                starts, ends = starts[is_led] - 1, ends[is_led]
                break
        prints = sum(
            tokens.keys[np.minimum(starts + step, ends)] * np.uint64(2 * step + 1) for step in range(4)
        )
        _, firsts, counts = np.unique(prints, return_index=True, return_counts=True)
        spellings = Counter[str]()
        for first, count in zip(firsts, counts.tolist(), strict=True):
            typed = tokens.batch.source(tokens.spans[starts[first], 0], tokens.spans[ends[first], 1])
            spellings[" ".join(typed.lower().split())] += count
        return [spelling for spelling, _ in spellings.most_common(_MOST_SPELLINGS)]

    def _id(self, word: Word) -> int:
        if word.stem not in self._ids:
            self._ids[word.stem] = len(self.words)
            self.words.append(word)
        elif word.usual > self.words[self._ids[word.stem]].usual:
            self.words[self._ids[word.stem]] = word
        return self._ids[word.stem]

    def _read(self, places: np.ndarray, owners: np.ndarray, own: set[str]) -> np.ndarray:
        """Each token's role and stem. A word is read in the language of most of the texts that have it."""
        tokens, languages = self._tokens, ("en", *glossed_languages())
        spoken = choose_by_words(scan(tokens.batch), languages).clip(0)
        _, firsts, numbers, counts = np.unique(tokens.keys[places], True, True, True)
        votes = np.bincount(
            numbers * len(languages) + spoken[owners[places]], None, len(firsts) * len(languages)
        )
        read_in = votes.reshape(-1, len(languages)).argmax(axis=1)
        readings = np.zeros((2, len(firsts)), np.int64)
        for number in np.flatnonzero(counts > (len(counts) > _FEW_WORDS))[: MAX_WORDS // 2].tolist():
            term = tokens.term(places[firsts[number]])
            word = read_word(term, languages[read_in[number]])
            if word.role == JOINING:
                readings[0, number] = JOINING
            elif word.role != BREAK and own.isdisjoint((term, word.stem)):
                readings[:, number] = word.role, self._id(word)
        found = np.zeros((2, len(tokens.keys)), np.int64)
        found[:, places] = readings[:, numbers]
        return found

    def _set_phrases(self, roles: np.ndarray, counted: np.ndarray, own: set[str]) -> np.ndarray:
        """The keys, starts and ends of the thesaurus's phrases, whose words then stand for nothing else."""
        phrases, matcher = _set_phrases()
        ids = [self._id(read_word(each, "en")) * own.isdisjoint(map(stem, each.split())) for each in phrases]
        matches = matcher.find(self._tokens)
        keys = np.array(ids)[matches.phrases] * counted[matches.texts]
        starts = self._tokens.spans[:, 0].searchsorted(matches.starts)
        ends = self._tokens.spans[:, 1].searchsorted(matches.ends)
        roles[starts[keys > 0]] = roles[ends[keys > 0]] = BREAK
        return np.stack((keys, starts, ends))[:, keys > 0]


@cache
def _set_phrases() -> tuple[list[str], PhraseMatcher]:
    phrases = [entry for entry in thesaurus() if " " in entry]
    return phrases, PhraseMatcher(phrases)


def _addressees(tokens: Tokens) -> list[str]:
    places = np.flatnonzero(tokens.kinds == HANDLE)
    _, firsts, counts = np.unique(tokens.keys[places], return_index=True, return_counts=True)
    return [tokens.term(place)[1:] for place in places[firsts[counts > 1 + _ADDRESSED * tokens.text_count]]]


def _mark_punctuation(tokens: Tokens, roles: np.ndarray) -> None:
    keys = np.pad(tokens.keys, 3)

    def has(step: int, terms: Iterable[str]) -> np.ndarray:
        """Whether the token `step` places after each is one of these."""
        return np.logical_or.reduce([keys[3 + step :][: len(roles)] == key for key in keys_of(list(terms))])

    roles[has(0, "'-") | (has(1, "'") & has(2, "t"))] = JOINING  # as "won" is in "won't"
    roles[has(1, ".") & has(2, _DOMAINS)] = BREAK
    for before, after in (1, 1), (1, 2), (2, 1):  # placeholders, such as [deleted] and <Media omitted>
        roles[has(-before, "[<{") & has(after, "]>}")] = BREAK


def _words_and_pairs(
    roles: np.ndarray, stems: np.ndarray, owners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of the two, rows of keys, first tokens and last tokens."""
    singles, kept = np.flatnonzero(roles == SUBJECT), np.flatnonzero(roles != JOINING)
    left, right = kept[:-1], kept[1:]
    paired = (right - left <= _MOST_SKIPPED + 1) & (owners[left] == owners[right])
    paired &= (roles[left] + roles[right] > 2 * VAGUE) & (stems[left] != stems[right])
    left, right = left[paired], right[paired]
    low, high = np.sort([stems[left], stems[right]], axis=0)
    return np.stack((stems[singles], singles, singles)), np.stack((low << ID_BITS | high, left, right))
