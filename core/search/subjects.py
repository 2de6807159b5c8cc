"""The phrases of some texts that could name a subject: a word, or two that skip at most two joining words."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...lexicons.native.keytable import build_table, find_all
from ...lexicons.skipgrams import ID_BITS, MAX_WORDS
from ..text.characters import UNSPACED, WORD
from ..text.tokens import Tokens, key_of

BREAK, JOINING, VAGUE, SUBJECT = range(4)
_MOST_SKIPPED = 2
_APOSTROPHE, _HYPHEN, _T = map(key_of, "'-t")
_ENDING = re.compile(r"(?<=\w{3})(?:(?<!s)e?s|e?d(?<=ed)|ings?|ations?|e)$")


class Subjects(NamedTuple):
    """An entry for each occurrence. A phrase's key is its stems' ids, so neither order nor ending matters."""

    keys: np.ndarray
    texts: np.ndarray
    starts: np.ndarray  # its first token, as `ends` is its last
    ends: np.ndarray
    words: list[list[str]]  # the words that have each stem, by its id


def stem(word: str) -> str:
    """Enough to bring "cancel", "cancelled" and "cancellations" together."""
    return re.sub(r"(?<=\w{2})(\w)\1$", r"\1", _ENDING.sub("", re.sub("ie[sd]$", "y", word)))


@cache
def _roles() -> dict[str, int]:
    lists = tomllib.loads(Path(__file__).with_name("theme-words.toml").read_text())
    roles = {"joining": JOINING, "vague": VAGUE, "feelings": BREAK}
    return {word: role for name, role in roles.items() for word in lists[name].split()}


def find_subjects(tokens: Tokens, counted: np.ndarray, own_words: Iterable[str]) -> Subjects:
    """In the `counted` texts, which are scanned `for_matching`. No subject has one of `own_words`."""
    owners = np.repeat(np.arange(tokens.text_count), np.diff(tokens.offsets))
    places = np.flatnonzero((tokens.kinds == WORD) & counted[owners])
    distinct, counts = np.unique(tokens.keys[places], return_counts=True)
    table = build_table(distinct[counts > 1][:MAX_WORDS])
    words = find_all(table, tokens.keys) * counted[owners]
    examples = np.zeros(min((counts > 1).sum(), MAX_WORDS) + 1, np.int64)
    examples[words] = np.arange(len(words))

    own = set(map(stem, own_words))
    stems: dict[str, list[str]] = {"": []}
    ids, roles, stem_ids = {"": 0}, [BREAK], [0]
    for word in map(tokens.term, examples[1:].tolist()):
        base = stem(word)
        role = BREAK if base in own else _roles().get(word, _usual_role(word))
        if role >= VAGUE:
            stems.setdefault(base, []).append(word)
        roles.append(role)
        stem_ids.append(ids.setdefault(base, len(ids)) if role >= VAGUE else 0)
    token_roles, token_stems = np.array(roles)[words], np.array(stem_ids, np.int64)[words]
    token_roles[(tokens.keys == _APOSTROPHE) | (tokens.keys == _HYPHEN)] = JOINING
    before_nt = (tokens.keys[1:-1] == _APOSTROPHE) & (tokens.keys[2:] == _T)  # as "won" is in "won't"
    token_roles[:-2][before_nt] = JOINING

    singles, kept = np.flatnonzero(token_roles == SUBJECT), np.flatnonzero(token_roles != JOINING)
    left, right = kept[:-1], kept[1:]
    paired = (right - left <= _MOST_SKIPPED + 1) & (owners[left] == owners[right])
    paired &= (token_roles[left] + token_roles[right] > 2 * VAGUE) & (token_stems[left] != token_stems[right])
    left, right = left[paired], right[paired]
    low, high = np.sort([token_stems[left], token_stems[right]], axis=0)
    starts = np.concatenate((singles, left))
    keys = np.concatenate((token_stems[singles], low << ID_BITS | high))
    return Subjects(keys, owners[starts], starts, np.concatenate((singles, right)), list(stems.values()))


def _usual_role(word: str) -> int:
    if word[0].isdigit():
        return JOINING
    return SUBJECT if len(word) > 1 + word.isascii() else BREAK


def distinct_texts(tokens: Tokens) -> np.ndarray:
    """Whether each text is the first with its words. A retweet, with its own handles and links, is not."""
    said = np.isin(tokens.kinds, (WORD, UNSPACED)) & (tokens.keys != key_of("rt"))
    mixed = tokens.keys * np.uint64(0x9FB21C651E98DF25)
    sums = np.concatenate((np.zeros(1, np.uint64), ((mixed ^ mixed >> np.uint64(29)) * said).cumsum()))
    first = np.zeros(tokens.text_count, bool)
    first[np.unique(np.diff(sums[tokens.offsets]), return_index=True)[1]] = True
    return first
