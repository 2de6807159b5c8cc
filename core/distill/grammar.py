"""A context-free grammar whose symbols have a polarity, so that a pattern is written once for both.

    adj+ = good | great
    adj- = bad | awful
    changed* = it used to be {adj~} but [now|today|] it is {adj*}

A rule for `changed*` makes `changed+` and `changed-`. In it `*` is the same polarity and `~` the other.
Square brackets hold choices, and further rules for a symbol add to its choices.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterable

from ..errors import SkipstreamError

_INNERMOST_CHOICE = re.compile(r"\[([^][]*)]")
_SYMBOL = re.compile(r"\{([^{}]*)}")


class Grammar:
    def __init__(self, rules: Iterable[str], seed: int = 0) -> None:
        self._random = random.Random(seed).random
        # Each choice is literal text and symbols, by turns.
        self._choices: defaultdict[str, list[list[str]]] = defaultdict(list)
        for rule in rules:
            if rule.strip() and not rule.startswith("#"):
                self._add_rule(rule)

    def add(self, symbol: str, texts: Iterable[str]) -> None:
        """Choices that are taken as they stand."""
        self._choices[symbol] += [[text] for text in texts]

    def draw(self, symbol: str, count: int) -> list[str]:
        return [self._expand(symbol) for _ in range(count)]

    def _add_rule(self, rule: str) -> None:
        symbol, equals, body = rule.partition(" =")
        if not equals:
            raise SkipstreamError(f"a rule of the grammar has no ' =': {rule[:60]!r}")
        if symbol.endswith("*"):
            for same, other in ("+-", "-+"):
                self._add_rule(
                    f"{symbol[:-1]}{same} ={body.replace('*}', same + '}').replace('~}', other + '}')}"
                )
            return
        while (flatter := _INNERMOST_CHOICE.sub(self._name_choice, body)) != body:
            body = flatter
        self._choices[symbol] += [_SYMBOL.split(choice.strip()) for choice in body.split("|")]

    def _name_choice(self, brackets: re.Match[str]) -> str:
        symbol = str(len(self._choices))
        self._choices[symbol] = [_SYMBOL.split(choice) for choice in brackets[1].split("|")]
        return f"{{{symbol}}}"

    def _expand(self, symbol: str) -> str:
        choices = self._choices.get(symbol)
        if not choices:
            raise SkipstreamError(f"the grammar has no rule for {symbol!r}")
        parts = choices[int(self._random() * len(choices))]
        if len(parts) == 1:
            return parts[0]
        parts = parts.copy()
        parts[1::2] = map(self._expand, parts[1::2])
        return "".join(parts)
