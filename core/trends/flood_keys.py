"""What the rule for floods knows of a post: who wrote it, which words it has, and when it was written."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...lexicons.native.compiled import at, kernel
from ...lexicons.native.intrinsics import choose
from ..batch import to_numpy, to_texts
from ..payloads import epoch_seconds
from ..text.batch import TextBatch
from ..text.characters import HANDLE, LINK, NUMBER, WORD
from ..text.tokens import EMPTY_KEY, TokenArrays, Tokens, extend_key, extend_phrase_key, key_of

ACCOUNT, WORDING, HALF_HOUR = range(3)  # the columns of a post's keys; 0 stands for none
RETWEET = 1  # the lowest bit of an account's key
LEAST_WORDS, WORDS_OF_A_LINK = 8, 3  # many people type the same few words of their own accord
_HALF_HOUR_SECONDS = 1_800
_TO_THE_MINUTE = len("2027-01-02T10:00")
_LOWER_CASE, _LAST_LETTER = 0x20, np.uint64(0xFF)
_HASH, _RT = key_of("#"), key_of("rt")
# Exports give these names to many people.
_NOBODY = tuple(
    key_of("".join(chr(ord(letter) | _LOWER_CASE) for letter in name))
    for name in ("", "-", "[deleted]", "a google user", "anonymous", "n/a", "none", "null", "unknown")
)


def flood_keys(posts: pa.RecordBatch, tokens: Tokens, millis: np.ndarray) -> np.ndarray:
    """A row of uint32 for each post. `millis` is the Unix time of those that do not say their own.

    A post's own time comes first, so that a file has the same floods however fast it is replayed.
    """
    keys, seconds = np.empty((len(posts), 3), np.uint32), millis // 1000
    if posts["created_at"].null_count < len(posts):
        minutes = pc.binary_slice(posts["created_at"].view(pa.binary()), 0, _TO_THE_MINUTE)
        minutes = minutes.dictionary_encode(null_encoding="encode")
        distinct = [own and own.decode(errors="ignore") for own in minutes.dictionary.to_pylist()]
        written = epoch_seconds(distinct)[to_numpy(minutes.indices)]
        seconds = np.where(written > 0, written, seconds).astype(np.int64)
    keys[:, HALF_HOUR] = seconds // _HALF_HOUR_SECONDS
    _fill(keys, tokens.arrays, to_texts(posts["author"]), to_numpy(posts["retweet"]))
    return keys


def signatures(keys: np.ndarray) -> np.ndarray:
    """One number for each post's account and wording."""
    return keys[:, ACCOUNT].astype(np.int64) << 32 | keys[:, WORDING]


@kernel
def _fill(keys: np.ndarray, tokens: TokenArrays, authors: TextBatch, retweets: np.ndarray) -> None:
    for post in range(len(keys)):
        first, stop, name = tokens.offsets[post], tokens.offsets[post + 1], EMPTY_KEY
        is_retweet = retweets[post] or (
            stop - first > 1 and tokens.keys[first] == _RT and tokens.kinds[first + 1] == HANDLE
        )
        for place in range(at(authors.starts[post]), at(authors.ends[post])):
            name = extend_key(name, authors.data[place] | _LOWER_CASE)
        account = np.uint32(extend_phrase_key(EMPTY_KEY, name)) & ~RETWEET | is_retweet
        keys[post, ACCOUNT] = 0 if name in _NOBODY or not keys[post, HALF_HOUR] else account
        keys[post, WORDING] = 0 if is_retweet else _wording(tokens, first, stop)


@kernel
def _wording(tokens: TokenArrays, first: int, stop: int) -> np.uint32:
    """Copies may differ in handles, links, hashtags, emoji, punctuation, and anything that has a digit."""
    key, words, has_link, is_spoilt = EMPTY_KEY, 0, False, False
    for token in range(at(first), at(stop)):
        kind, after = tokens.kinds[token], min(token + at(1), at(stop - 1))
        is_joined = tokens.spans[after, 2] == tokens.spans[token, 3]
        is_word = (kind == WORD) & ~is_spoilt & ~(is_joined & (tokens.kinds[after] == NUMBER))
        is_spoilt = is_joined & ((kind == NUMBER) | (tokens.keys[token] & _LAST_LETTER == _HASH))
        key = choose(is_word, extend_phrase_key(key, tokens.keys[token]), key)
        words, has_link = words + is_word, has_link | (kind == LINK)
    return np.uint32(key if words + WORDS_OF_A_LINK * has_link >= LEAST_WORDS else EMPTY_KEY)
