"""Reads words for who someone is as one unknown word, so that no model can hold them for or against anyone.

"Gay", "Muslims", "African-American", "hard of hearing" and "Jamal" all read alike, and as a name that the
vocabulary lacks does. The list gives each term a role:

- `group`, `name`: unknown. So is a group's plural, its stretched form, and its phrase with hyphens.
- `capitalised name`: unknown where it is written and placed as a name is, as in "Joy is here".
- `title`: the capitalised word after it is unknown, as in "Mrs Best".
- `contraction`: what follows the apostrophe in "Sam's" or "C'mon". Any other capitalised word with an
  apostrophe inside is a name, such as "Baha'i" or "O'Brien", and is unknown.
- `same`: the words of one line are one word, as "he" and "she" must be, and so "a" and "an".
"""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...lexicons.errors import LexiconError
from ...lexicons.native.compiled import at, kernel
from ...lexicons.native.intrinsics import load, store
from ...lexicons.native.keytable import KeyTable, build_table, by_frequency, find, find_all
from ...lexicons.window import UNKNOWN_ID
from .batch import pack
from .characters import CAPITAL, WORD
from .scanner import scan
from .tokens import (
    EMPTY_KEY,
    LANES,
    TokenArrays,
    Tokens,
    extend_phrase_key,
    is_capitalised,
    key_of,
    keys_of,
    note_tokens,
    prefetch_ahead,
)

_DATA = Path(__file__).parents[1] / "data"
_REPLACED, _ENDS_NAME, _CAPITALISED_NAME, _TITLE, _ENDS_PHRASE, _NOT_AFTER_NAME = 1, 2, 4, 8, 16, 32
_NEXT_SHIFT = 6  # a mark's top two bits say which of the first two roles matters in the token after it
_ROLE_SHIFT, _ID_MASK = 24, 2**24 - 1
_NEEDS_CONTEXT = _CAPITALISED_NAME | _TITLE | _ENDS_PHRASE
_FLAGS = {"capitalised name": _CAPITALISED_NAME, "title": _TITLE, "not after a name": _NOT_AFTER_NAME}
_LONGEST_PHRASE = 5  # tokens
_HYPHEN, _COMMA, _FULL_STOP, _APOSTROPHE = (key_of(mark) for mark in "-,.'")


def bundled_list() -> str:
    return "".join((_DATA / name).read_text("utf-8") for name in ("people.txt", "first-names.txt"))


def lines_by_role(listed: str) -> defaultdict[str, list[list[str]]]:
    roles = defaultdict(list)
    for line in listed.splitlines():
        if line and not line.startswith("#"):
            role, _, terms = line.partition(": ")
            roles[role].append(terms.split(", "))
    return roles


def group_terms(listed: str) -> list[str]:
    terms = [term for line in lines_by_role(listed)["group"] for term in line]
    terms += [term.replace(" ", "-") for term in terms if " " in term]
    return terms + [term + ending for term in terms for ending in ("s", 2 * term[-1:])]


class People(NamedTuple):
    """A vocabulary's table, with the listed words that it lacks at its end, and what each id reads as."""

    table: KeyTable
    canonical: np.ndarray
    entries: np.ndarray  # what each id reads as, with its roles in the top byte
    phrases: KeyTable  # of their tokens, last first

    @classmethod
    def of(cls, words: np.ndarray, listed: str) -> "People":
        roles = lines_by_role(listed)
        unknown = scan(pack(group_terms(listed) + [name for line in roles["name"] for name in line]))
        lengths = np.diff(unknown.offsets)
        if not ((lengths > 0) & (lengths <= _LONGEST_PHRASE)).all():
            raise LexiconError("the model's list of words for people has a term of the wrong length")
        last_words = unknown.keys[unknown.offsets[1:] - 1]
        # The "a" of "Shi'a" is too common to check everywhere. `_ENDS_NAME` checks it after an apostrophe.
        ends_phrase = (lengths > 1) & (unknown.keys[unknown.offsets[1:] - lengths.clip(max=2)] != _APOSTROPHE)
        flagged = {flag: _keys_in(roles[role]) for role, flag in _FLAGS.items()}
        flagged[_ENDS_PHRASE], contractions = last_words[ends_phrase], _keys_in(roles["contraction"])
        alike = [_word_keys(line) for line in roles["same"]]
        listed_words = by_frequency(np.concatenate((last_words, *flagged.values(), *alike, contractions)))
        table = build_table(np.concatenate((words, listed_words[~_among(listed_words, words)])))

        own = np.arange(find_all(table, listed_words).max(initial=len(words)) + 1, dtype=np.uint32)
        canonical = np.where(own <= len(words), own, np.uint32(UNKNOWN_ID))
        for ids in (find_all(table, keys) for keys in alike):
            canonical[ids] = canonical[ids.min()]
        canonical[find_all(table, last_words[lengths == 1])] = UNKNOWN_ID
        flags = (canonical != own) * np.uint32(_REPLACED)
        if len(contractions):  # an older model's list has none, and it keeps its answers
            flags |= _ENDS_NAME
            flags[find_all(table, contractions)] ^= _ENDS_NAME
        for flag, keys in flagged.items():
            flags[find_all(table, keys)] |= flag
        for mark, next_role in ("-", _REPLACED), ("'", _ENDS_NAME):
            flags[find_all(table, keys_of([mark]))] |= next_role << _NEXT_SHIFT
        return cls(table, canonical, canonical | flags << _ROLE_SHIFT, phrase_table(unknown))

    def ids(self, tokens: Tokens) -> np.ndarray:
        """Each token's id, which is UNKNOWN_ID if it says who someone is."""
        count = len(tokens.keys)
        ids, entries = np.empty((2, count + LANES + 1), np.uint32)
        _replace(ids, tokens.ids_in(self.table), entries, tokens.arrays, self, np.empty(count, np.int64))
        return ids[:count]


def phrase_table(terms: Tokens) -> KeyTable:
    """Those of more than one token, for `phrase_start`."""
    phrases = np.full(terms.text_count, EMPTY_KEY)
    _phrase_keys(phrases, terms.offsets, terms.keys)
    return build_table(by_frequency(phrases[np.diff(terms.offsets) > 1]))


def _keys_in(lines: list[list[str]]) -> np.ndarray:
    return keys_of([term for line in lines for term in line])


def _among(keys: np.ndarray, words: np.ndarray) -> np.ndarray:
    """`np.isin`, which would take a tenth of the time that a model takes to load."""
    found = np.zeros(len(keys) + 1, bool)
    found[find_all(build_table(keys), words)] = True
    return found[1:]


def _word_keys(words: list[str]) -> np.ndarray:
    """A contraction is one word to a vocabulary, and three tokens to the scanner."""
    tokens = scan(pack(words))
    return keys_of(["".join(tokens.terms(word)) for word in range(len(words))])


@kernel
def _phrase_keys(phrases: np.ndarray, offsets: np.ndarray, keys: np.ndarray) -> None:
    for phrase in range(len(phrases)):
        for token in range(offsets[phrase + 1] - 1, offsets[phrase] - 1, -1):
            phrases[phrase] = extend_phrase_key(phrases[phrase], keys[token])


@kernel
def phrase_start(text: TokenArrays, token: int, first: int, phrases: KeyTable) -> int:
    """Where the longest listed phrase that ends at `token` starts, or the place after it if none does."""
    key, start = EMPTY_KEY, token + 1
    for earlier in range(token, max(first - 1, token - _LONGEST_PHRASE), -1):
        key = extend_phrase_key(key, text.keys[at(earlier)])
        if find(phrases, key):
            start = earlier
    return start


@kernel
def _is_capitalised(text: TokenArrays, token: int) -> bool:
    return is_capitalised(text.letters, text.spans[token, 2], text.spans[token, 3])


@kernel
def _stands_as_name(text: TokenArrays, token: int, first: int, end: int, role_of_next: int) -> bool:
    """Any word has a capital when it opens a sentence, so there the next word decides."""
    if token > first and (text.kinds[token - 1] == WORD or text.keys[token - 1] == _COMMA):
        return True
    if token + 1 == end or role_of_next & _NOT_AFTER_NAME:
        return False
    return text.kinds[token + 1] == WORD or text.keys[token + 1] in (_APOSTROPHE, _COMMA)


@kernel
def _joins_a_name(text: TokenArrays, apostrophe: int) -> bool:
    """Whether an apostrophe lies inside a word that begins with a capital."""
    spans, before, after = text.spans, apostrophe - 1, apostrophe + 1
    is_inside = spans[before, 3] == spans[apostrophe, 2] and spans[apostrophe, 3] == spans[after, 2]
    is_word = text.kinds[before] == WORD and text.kinds[after] == WORD
    return is_inside and is_word and text.letters[spans[before, 2]] & CAPITAL != 0


@kernel
def _apply_role(
    ids: np.ndarray,
    text: TokenArrays,
    token: int,
    first: int,
    end: int,
    entries: np.ndarray,
    phrases: KeyTable,
) -> int:
    """Returns the place of the surname that the token is the title of, or -1."""
    role, start, surname = entries[token + 1] >> _ROLE_SHIFT, token, -1
    after_apostrophe = role & _ENDS_NAME != 0 and token - 2 >= first and text.keys[token - 1] == _APOSTROPHE
    if role & _ENDS_PHRASE or after_apostrophe:
        start = phrase_start(text, token, first, phrases)
        if after_apostrophe and _joins_a_name(text, token - 1):
            start = min(start, token - 2)
        for inside in range(start, token + 1):
            ids[inside] = UNKNOWN_ID
        start = min(start, token)
    if role & _CAPITALISED_NAME and _is_capitalised(text, token):
        role_of_next = entries[min(token + 2, end)] >> _ROLE_SHIFT
        if _stands_as_name(text, token, first, end, role_of_next):
            ids[token] = UNKNOWN_ID
    if role & _TITLE and token + 1 < end:
        abbreviated = text.keys[token + 1] == _FULL_STOP and text.spans[token, 3] - text.spans[token, 2] <= 3
        after = token + 1 + abbreviated
        if after < end and _is_capitalised(text, token) and _is_capitalised(text, after):
            ids[after], surname = UNKNOWN_ID, after
    if start - 2 >= first and text.keys[start - 1] == _HYPHEN and ids[start - 2] == ids[token] == UNKNOWN_ID:
        ids[start - 1] = UNKNOWN_ID
    return surname


@kernel
def _have(entries: np.ndarray, first: int, roles: int) -> int:
    """A bit for each of the next entries: whether it has one of the roles."""
    return ~(load(entries, first, LANES) & (roles << _ROLE_SHIFT) == 0)


@kernel
def _replace(
    ids: np.ndarray,
    found: np.ndarray,
    entries: np.ndarray,
    text: TokenArrays,
    people: People,
    noted: np.ndarray,
) -> None:
    """Replace the words that were `found`, and then look at the few whose neighbours matter."""
    entries[0] = count = 0  # each token's is one place on, so the first has one before it
    for token in range(len(found)):
        entries[token + 1] = people.entries[found[token]]
    for first in range(0, len(found), LANES):
        store(ids, first, load(entries, first + 1, LANES) & _ID_MASK)
        bits = _have(entries, first + 1, _NEEDS_CONTEXT)
        for role in (_REPLACED, _ENDS_NAME):
            bits |= _have(entries, first, role << _NEXT_SHIFT) & _have(entries, first + 1, role)
        count = note_tokens(noted, count, first, len(found), bits)
    index, surname = 0, -1
    for place in range(count):
        prefetch_ahead(text.keys, text.spans, text.letters, noted, place, count - 1)
        token = noted[place]
        while text.offsets[at(index + 1)] <= token:
            index += 1
        if token != surname:
            surname = max(
                surname,
                _apply_role(
                    ids, text, token, text.offsets[index], text.offsets[index + 1], entries, people.phrases
                ),
            )
