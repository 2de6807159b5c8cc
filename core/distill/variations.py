"""New texts made from old ones, for the teacher to label.

A student learns only what its pool shows it. Variations show it each word many times, in short texts,
in hashtags and under negation. They need not keep their meaning, since the teacher labels them afresh.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...lexicons.stem.opinions import read_valences
from ...lexicons.stem.wordlists import CONTRACTED_NEGATIONS, INTENSIFIERS, NEGATIONS
from ..text.characters import EMOJI, kind_of
from .emoji_words import EXPRESSIVE_EMOJI

_JOINTS = ("but", "and", ".", ",", "!", "...", "-", "though", "because")
_NEGATIONS = (
    *sorted(NEGATIONS),
    *CONTRACTED_NEGATIONS,
    *(f"not {degree}" for degree in sorted(INTENSIFIERS)),
    *("no", "not") * 10,
)
_SUBJECTS = ("", "", "", "it", "it's", "I", "I have", "this", "that", "the service", "we", "they", "so far")
_TAILS = ("", "", "", ".", "!", "at all", "here", "today", "yet", "with it", "this time", "anymore", "either")


class Variations:
    def __init__(self, texts: Sequence[str], words: Sequence[str], seed: int) -> None:
        self._random = random.Random(seed)
        self._texts = [split for text in texts if (split := text.split())]
        self._words = [word for word in words if not word.isupper()]
        self._emoji = [word for word in words if kind_of(word[0]) == EMOJI] or [":)"]
        valences = read_valences()
        self._opinions = [word for word in words if word in valences] or self._words
        self._is_opinion = set(self._opinions)
        self._places = defaultdict(list)
        for text in self._texts:
            for place, word in enumerate(text):
                self._places[word].append((text, place))

    def __iter__(self) -> Iterator[str]:
        steps = (
            (0.55, self._splice),
            (0.30, self._crop),
            (0.10, self._join),
            (0.55, self._substitute),
            (0.25, self._substitute),
            (0.15, self._negate),
            (0.15, self._deny),
            (0.06, self._tag),
            (0.15, self._add_emoji),
        )
        while True:
            text = original = self._random.choice(self._texts)
            while text is original:
                for chance, step in steps:
                    if self._random.random() < chance:
                        text = step(text)
            yield " ".join(text)

    def _place(self, text: list[str]) -> int:
        return self._random.randrange(len(text))

    def _pick(self, ranked: Sequence[str]) -> str:
        """Squaring favours the commoner words, and still reaches the rarest."""
        return ranked[int(self._random.random() ** 2 * len(ranked))]

    def _splice(self, text: list[str]) -> list[str]:
        """Carry on as another text does after the same word, which keeps the seam fluent."""
        place = self._place(text)
        other, other_place = self._random.choice(self._places.get(text[place]) or [(text, place)])
        return text[:place] + other[other_place:]

    def _crop(self, text: list[str]) -> list[str]:
        length = self._random.randint(1, 10)
        start = self._random.randint(0, max(0, len(text) - length))
        return text[start : start + length]

    def _join(self, text: list[str]) -> list[str]:
        return [*text, self._random.choice(_JOINTS), *self._crop(self._random.choice(self._texts))]

    def _substitute(self, text: list[str]) -> list[str]:
        place = self._place(text)
        return [*text[:place], self._pick(self._words), *text[place + 1 :]]

    def _negate(self, text: list[str]) -> list[str]:
        """Deny one of the text's own opinions, if it has any."""
        places = [place for place, word in enumerate(text) if word.lower() in self._is_opinion]
        place = self._random.choice(places) if places else self._place(text)
        return [*text[:place], self._random.choice(_NEGATIONS), *text[place:]]

    def _deny(self, text: list[str]) -> list[str]:
        """A denied opinion, such as "had no trouble at all": alone, or after a few words of the text."""
        choose = self._random.choice
        opening = choose(([], [*self._crop(text), choose(_JOINTS)]))
        denial = f"{choose(_SUBJECTS)} {choose(_NEGATIONS)} {self._pick(self._opinions)} {choose(_TAILS)}"
        return opening + denial.split()

    def _tag(self, text: list[str]) -> list[str]:
        words = self._crop(self._random.choice(self._texts))[:3]
        return [*text, "#" + "".join(word.capitalize() for word in words if word.isalpha())]

    def _add_emoji(self, text: list[str]) -> list[str]:
        emoji = self._random.choice((self._pick(self._emoji), self._random.choice(EXPRESSIVE_EMOJI)))
        place = len(text) if self._random.random() < 0.8 else self._place(text)
        return [*text[:place], emoji * self._random.choice((1, 1, 2, 3)), *text[place:]]
