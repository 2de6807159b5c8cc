"""What preprocessing hands to feature extraction."""

from typing import NamedTuple

import numpy as np

# Every vocabulary begins with these, so that compiled code can name them.
_MARKS = ("<edge>", "<unknown>", ".", ",", "!", "?")
RESERVED = (*_MARKS, "not", "but", "a", "bit", "little", "can", "wait")
_, UNKNOWN, FULL_STOP, COMMA, _, QUESTION = range(len(_MARKS))
NOT, BUT, A, BIT, LITTLE, CAN, WAIT = range(len(_MARKS), len(RESERVED))

PLAIN, NEGATION, INTENSIFIER, DIMINISHER = range(4)

SPAN = np.dtype([("start", np.int32), ("end", np.int32), ("hashtag", np.int32)])
"""A word or punctuation mark as it was written, among the scanner's letters."""

WORD = np.dtype(
    [
        ("id", np.int32),  # in the vocabulary
        ("hashtag", np.int32),  # the number of its hashtag in the tweet, from 1, or 0 outside one
        ("case", np.uint8),  # the tagger's LOWER, CAPITALISED or CAPITALS
        ("elongated", np.bool_),
        ("replaced", np.bool_),  # it was written as slang or a contraction
        ("opens_clause", np.bool_),  # punctuation stood before it
        ("tag", np.uint8),
        # Feature extraction fills in the rest.
        ("role", np.uint8),
        ("neg", np.float32),
        ("neu", np.float32),
        ("pos", np.float32),
        ("valence", np.float32),
    ],
    align=True,
)

_COUNTED = ["positive_emoticons", "negative_emoticons", "elongated", "upper", "hashtags"]
_COUNTED += ["emphatic_marks", "multiple_exclamations", "written_words", "sentences"]
SURFACE = np.dtype([(name, np.int32) for name in _COUNTED])
"""What is counted in a tweet before preprocessing removes it."""


class Preprocessed(NamedTuple):
    words: np.ndarray  # WORD records of all tweets
    offsets: np.ndarray  # tweet i has words[offsets[i] : offsets[i + 1]]
    surfaces: np.ndarray  # a SURFACE record per tweet
