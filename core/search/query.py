"""The query language: AND, OR, NOT, brackets, "phrases", a trailing * and filters such as lang:en.

>>> parse('ford (recall* OR brakes) NOT "harrison ford"').parts[1]
AnyOf(parts=(Phrase(text='recall', open_ended=True), Phrase(text='brakes', open_ended=False)))
"""

import re
from dataclasses import dataclass
from typing import NoReturn

from ..errors import SkipstreamError
from ..text.phrases import Phrase
from .filters import Filter, filter_of

MAX_LENGTH = 20_000
MAX_NESTING = 32

_DASHES = r"\-\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe63\uff0d"
_DOUBLE, _ANGLED, _SINGLE = '"“”„‟″＂', "«»‹›「」『』", "'‘’‚‛`´"
_QUOTES = _DOUBLE + _ANGLED + _SINGLE
# A single quote closes only at the end of a word, since inside one it is an apostrophe.
_QUOTED = re.compile(
    rf"(?:[{_DOUBLE}][^{_DOUBLE}]*[{_DOUBLE}]|[{_ANGLED}][^{_ANGLED}]*[{_ANGLED}]"
    rf"|[{_SINGLE}](?s:.*?)[{_SINGLE}](?!\w))\*?"
)
_MINUS = re.compile(rf"[{_DASHES}](?=[^\s){_DASHES}])")
_PIECE = re.compile(rf"[()]|{_MINUS.pattern}|{_QUOTED.pattern}|[{_QUOTES}]|[^\s(){_DOUBLE}{_ANGLED}]+")
# One star after a letter. That leaves "f*ck", "f***" and "5*" to mean themselves.
WILDCARD = re.compile(r"(?<=[^\W\d])\*(?=\s|$)")
# What other search engines would read as an operator.
_FOREIGN_OPERATOR = re.compile(
    rf"""[{_DASHES}&+/].* | .*(\||&&|,$|;$|[^\W\d][,;?]\w|[~^][\d.]*$|[][{{}}]).* | [!~=<>]\w.*
    | XOR | AROUND | (O?NEAR|W|PRE)/\d+f? | NEAR | [A-Za-z_.]+[:=]\S+""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class Not:
    part: "Query"


Query = Phrase | Filter | AllOf | AnyOf | Not


def parse(text: str) -> Query:
    """NOT binds tightest, then AND, which may be left out, then OR."""
    if len(text) > MAX_LENGTH:
        raise SkipstreamError(f"the query has {len(text):,} characters, and the limit is {MAX_LENGTH:,}")
    parser = _Parser(text)
    query = parser.any_of(0)
    if parser.next:
        parser.fail("this ) closes no bracket")
    return query


def parse_term(term: str) -> Phrase | Filter:
    """An entry of `terms` or `exclude`: a filter, or words that need no quotes and may have them."""
    if _QUOTED.fullmatch(term) and term[-1] != "*" and term[1:-1].strip():
        return Phrase(term[1:-1])
    return (re.fullmatch(r"\w+:\S+", term) and filter_of(term)) or Phrase(term)


def phrases_in(query: Query) -> list[Phrase]:
    if isinstance(query, Phrase):
        return [query]
    if isinstance(query, Filter):
        return []
    parts = (query.part,) if isinstance(query, Not) else query.parts
    return [phrase for part in parts for phrase in phrases_in(part)]


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._pieces = text, _PIECE.finditer(text)
        self.next, self._at = "", 0
        self._advance()

    def fail(self, cause: str) -> NoReturn:
        place = f"at character {self._at + 1:,} of the query" if self.next else "at the end of the query"
        raise SkipstreamError(f"{place}: {cause}")

    def any_of(self, depth: int) -> Query:
        parts = [self._all_of(depth)]
        while self._take("OR"):
            parts.append(self._all_of(depth))
        return AnyOf(tuple(parts)) if len(parts) > 1 else parts[0]

    def _all_of(self, depth: int) -> Query:
        parts = [self._one(depth)]
        while self._take("AND") or self.next not in ("", ")", "OR"):
            parts.append(self._one(depth))
        return AllOf(tuple(parts)) if len(parts) > 1 else parts[0]

    def _one(self, depth: int) -> Query:
        if depth > MAX_NESTING:
            self.fail(f"brackets and NOT may be nested {MAX_NESTING} deep")
        if self._take("NOT") or (self._is_minus() and self._take(self.next)):
            return Not(self._one(depth + 1))
        if self._take("("):
            inner = self.any_of(depth + 1)
            if not self._take(")"):
                self.fail("a ) is missing")
            return inner
        phrase = self._phrase(self.next)
        self._advance()
        return phrase

    def _is_minus(self) -> bool:
        """A dash that touches what follows. In `ford - truck` it might as well be a hyphen."""
        return bool(self.next and _MINUS.match(self._text, self._at))

    def _filter(self, piece: str) -> Filter | None:
        try:
            return filter_of(piece)
        except SkipstreamError as error:
            self.fail(str(error))

    def _phrase(self, piece: str) -> Phrase | Filter:
        if piece in ("", ")", "AND", "OR"):
            self.fail("a word or a phrase is missing" + (f" before {piece}" if piece else ""))
        if piece[0] in _QUOTES:
            quoted = piece.removesuffix("*")
            if len(quoted) < 2:
                self.fail("this quote is not closed")
            piece = quoted[1:-1].strip() + piece[len(quoted) :]
        elif piece.upper() in ("AND", "OR", "NOT"):
            self.fail(f"write {piece.upper()} in capitals, or put it in quotes to look for the word")
        elif found := self._filter(piece):
            return found
        elif "://" not in piece and _FOREIGN_OPERATOR.fullmatch(piece):
            self.fail(f"join words with AND, OR or NOT, or put {piece[:40]} in quotes to look for it")
        elif "*" in piece.removesuffix("*"):
            self.fail("a * can only end a word. To look for a star itself, use quotes")
        elif piece.endswith("*"):
            return Phrase(piece[:-1], open_ended=True)
        if WILDCARD.search(piece.removesuffix("*")):
            self.fail("a * can only end a phrase")
        return Phrase(piece[:-1], open_ended=True) if WILDCARD.search(piece) else Phrase(piece)

    def _take(self, piece: str) -> bool:
        found = self.next == piece
        if found:
            self._advance()
        return found

    def _advance(self) -> None:
        match = next(self._pieces, None)
        self.next, self._at = (match[0], match.start()) if match else ("", 0)
