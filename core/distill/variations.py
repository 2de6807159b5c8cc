"""New texts made from old ones, for the teacher to label.

A student learns only what its pool shows it. Variations show it each word many times, in short texts,
in hashtags and under negation. They need not keep their meaning, since the teacher labels them afresh.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from ..text.characters import EMOJI, kind_of

_JOINTS = ("but", "and", ".", ",", "!", "...", "-", "though", "because")
_NEGATIONS = ("not", "never", "no", "isn't", "wasn't", "don't", "didn't", "can't", "not very", "not so")


class Variations:
    def __init__(self, texts: Sequence[str], words: Sequence[str], seed: int) -> None:
        self._random = random.Random(seed)
        self._texts = [split for text in texts if (split := text.split())]
        self._words = [word for word in words if not word.isupper()]
        self._emoji = [word for word in words if kind_of(word[0]) == EMOJI] or [":)"]
        self._emoji_shares = list(accumulate(1 / (rank + 30) for rank in range(len(self._emoji))))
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
            (0.05, self._negate),
            (0.06, self._tag),
            (0.10, self._add_emoji),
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
        # Squaring favours the commoner words, and still reaches the rarest.
        word = self._words[int(self._random.random() ** 2 * len(self._words))]
        return [*text[:place], word, *text[place + 1 :]]

    def _negate(self, text: list[str]) -> list[str]:
        place = self._place(text)
        return [*text[:place], self._random.choice(_NEGATIONS), *text[place:]]

    def _tag(self, text: list[str]) -> list[str]:
        words = self._crop(self._random.choice(self._texts))[:3]
        return [*text, "#" + "".join(word.capitalize() for word in words if word.isalpha())]

    def _add_emoji(self, text: list[str]) -> list[str]:
        emoji = self._random.choices(self._emoji, cum_weights=self._emoji_shares)[0]
        place = len(text) if self._random.random() < 0.8 else self._place(text)
        return [*text[:place], emoji * self._random.choice((1, 1, 2, 3)), *text[place:]]
