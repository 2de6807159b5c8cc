"""The scanner's output, and the keys that stand for terms."""

from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import at, compiled, kernel
from ...lexicons.native.intrinsics import lowest_bit, prefetch
from ...lexicons.native.keytable import KeyTable, find_all
from .batch import TextBatch
from .characters import CAPITAL, CODE_MASK

LANES = 64  # tokens that are tested at once
EMPTY_KEY = np.uint64(0)
_MULTIPLIER = np.uint64(0x9FB21C651E98DF25)
_WIDE_MULTIPLIER = np.uint64(0xC2B2AE3D27D4EB4F)


class TokenArrays(NamedTuple):
    """`Tokens` without their batch, for compiled loops."""

    offsets: np.ndarray
    keys: np.ndarray
    kinds: np.ndarray
    spans: np.ndarray
    letters: np.ndarray


class LookUp(NamedTuple):
    """Each token's id in a model's vocabulary, found once for the language check and the model's lexicons."""

    table: KeyTable
    ids: np.ndarray
    margins: np.ndarray  # by id: how surely the word is English


class Tokens(NamedTuple):
    """The tokens of a batch of texts. Those of text i are `offsets[i]:offsets[i + 1]`."""

    batch: TextBatch
    offsets: np.ndarray  # int64
    keys: np.ndarray  # uint64: `key_of` the normalised term
    kinds: np.ndarray  # uint8: WORD, NUMBER, PUNCTUATION, EMOJI, HANDLE or LINK
    spans: np.ndarray  # uint32 rows: start and end in `batch.data`, then start and end in `letters`
    letters: np.ndarray  # uint32: the normalised texts
    look_up: LookUp | None = None

    @property
    def text_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def are_empty(self) -> np.ndarray:
        return self.offsets[1:] == self.offsets[:-1]

    @property
    def arrays(self) -> TokenArrays:
        return TokenArrays(*self[1:-1])

    def ids_in(self, table: KeyTable) -> np.ndarray:
        """Each token's id, or 0. The array may be shared."""
        return (
            self.look_up.ids if self.look_up and self.look_up.table is table else find_all(table, self.keys)
        )

    def take(self, texts: np.ndarray) -> "Tokens":
        """Those of these texts, as the scanner gave them."""
        data, starts, ends = self.batch
        return Tokens(TextBatch(data, starts[texts], ends[texts]), *_gather(self.arrays, texts))

    def terms(self, text: int = 0) -> list[str]:
        """The normalised tokens of one text."""
        return [self.term(token) for token in range(self.offsets[text], self.offsets[text + 1])]

    def term(self, token: int) -> str:
        _, _, start, end = self.spans[token]
        return (self.letters[start:end] & CODE_MASK).tobytes().decode("utf-32-le")

    def source(self, token: int) -> str:
        """A token as its author typed it."""
        return self.batch.source(*self.spans[token, :2])


@kernel
def extend_key(key: np.uint64, letter: int) -> np.uint64:
    """The key of a term that is one letter longer. Models store keys, so this can never change.

    Up to eight ASCII letters are their own key. Anything more is scrambled in, as in a CRC.
    """
    code = np.uint64(letter & CODE_MASK)
    fallen_out = key >> np.uint64(56)
    return key << np.uint64(8) ^ fallen_out * _MULTIPLIER ^ (code if code < 128 else code * _WIDE_MULTIPLIER)


@kernel
def is_tripled(letters: np.ndarray, start: int) -> bool:
    """Whether the three letters from `start` are the same, case aside."""
    middle = letters[np.uint64(start + 1)]
    return ((letters[np.uint64(start)] ^ middle) | (middle ^ letters[np.uint64(start + 2)])) & CODE_MASK == 0


@kernel
def is_capitalised(letters: np.ndarray, start: int, end: int) -> bool:
    """Whether a word is written as a name is: "Joy", and neither "joy" nor "JOY"."""
    return end - start > 1 and letters[start] & ~letters[end - 1] & CAPITAL != 0


@kernel
def note_tokens(noted: np.ndarray, count: int, first: int, end: int, bits: int) -> int:
    """Add the tokens from `first` that have their bit set, as far as `end`. Returns the new count."""
    while bits and first + lowest_bit(bits) < end:
        noted[at(count)] = first + lowest_bit(bits)
        count, bits = count + 1, bits & bits - 1
    return count


@kernel
def prefetch_ahead(
    keys: np.ndarray, spans: np.ndarray, letters: np.ndarray, noted: np.ndarray, place: int, last: int
) -> None:
    """Call this at each `place` of some noted tokens, so that the coming ones are in the cache in time."""
    later, sooner = noted[at(min(place + 12, last))], noted[at(min(place + 5, last))]
    for token in (later - 1, later + 1):
        prefetch(keys, token)
        prefetch(spans, 4 * token)
    prefetch(letters, spans[at(sooner), 2])
    prefetch(letters, spans[at(sooner), 3] + 2)


@kernel
def extend_phrase_key(phrase: np.uint64, key: np.uint64) -> np.uint64:
    """The key of a run of tokens that is one token longer."""
    phrase = (phrase ^ key) * _MULTIPLIER
    return phrase ^ phrase >> np.uint64(32)


def key_of(term: str) -> np.uint64:
    """The key of a term that is already normalised. It compiles nothing, so a constant can use it."""
    key = EMPTY_KEY
    with np.errstate(over="ignore"):
        for character in term:
            key = extend_key.py_func(key, ord(character))  # type: ignore[attr-defined]
    return key


def keys_of(terms: list[str]) -> np.ndarray:
    """`key_of` each."""
    letters = np.frombuffer("".join(terms).encode("utf-32-le"), np.uint32)
    keys = np.empty(len(terms), np.uint64)
    _spell_keys(keys, letters, np.fromiter(map(len, terms), np.int64, len(terms)))
    return keys


@kernel
def _spell_keys(keys: np.ndarray, letters: np.ndarray, lengths: np.ndarray) -> None:
    start = 0
    for term in range(len(keys)):
        key = EMPTY_KEY
        for index in range(start, start + lengths[term]):
            key = extend_key(key, letters[index])
        keys[term], start = key, start + lengths[term]


def fingerprints(tokens: Tokens, texts: np.ndarray | None = None) -> np.ndarray:
    """A 32-bit hash of each normalised text, or of these."""
    return _fingerprints(
        tokens.offsets, tokens.keys, np.arange(tokens.text_count) if texts is None else texts
    )


@compiled
def _fingerprints(offsets: np.ndarray, keys: np.ndarray, texts: np.ndarray) -> np.ndarray:
    prints = np.empty(len(texts), np.uint32)
    for place in range(len(texts)):
        text, key = texts[place], EMPTY_KEY
        for token in range(offsets[text], offsets[text + 1]):
            key = extend_phrase_key(key, keys[token])
        prints[place] = key
    return prints


@compiled
def _gather(tokens: TokenArrays, texts: np.ndarray) -> TokenArrays:
    """Each text's letters come with the two before them, which tell a hashtag or a stretched word."""
    offsets, spans = np.zeros(len(texts) + 1, np.int64), tokens.spans
    bounds = np.zeros((len(texts), 2), np.int64)
    for row, text in enumerate(texts):
        first, end = tokens.offsets[text], tokens.offsets[text + 1]
        offsets[row + 1] = offsets[row] + end - first
        if end > first:
            bounds[row, 0], bounds[row, 1] = spans[first, 2] - 2, spans[end - 1, 3]
    count, letters = offsets[-1], np.empty((bounds[:, 1] - bounds[:, 0]).sum(), np.uint32)
    taken = TokenArrays(
        offsets,
        np.empty(count, np.uint64),
        np.empty(count, np.uint8),
        np.empty((count, 4), np.uint32),
        letters,
    )
    written = 0
    for row, text in enumerate(texts):
        start, size = bounds[row, 0], bounds[row, 1] - bounds[row, 0]
        for letter in range(size):
            letters[at(written + letter)] = tokens.letters[at(start + letter)]
        for place in range(at(offsets[row]), at(offsets[row + 1])):
            token = at(tokens.offsets[text] - offsets[row]) + place
            taken.keys[place], taken.kinds[place] = tokens.keys[token], tokens.kinds[token]
            for column in range(4):
                taken.spans[place, column] = spans[token, column] + (written - start) * (column >= 2)
        written += size
    return taken
