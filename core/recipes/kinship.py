"""Which words are alike, so that a label on "surges" also teaches "surged" and "jumps".

What is learnt about a likeness is added to the row of each word that has it, so scoring pays nothing.
"""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_matrix, hstack, vstack
from sklearn.preprocessing import normalize

from .base import Arrays
from .words import words_in

COMMON_WORDS = 20_000  # of the window lexicon. Each gets a row, whether or not a training tweet has it
_STEM_LETTERS = 4
_LANDMARKS = slice(200, 5000, 3)  # by rank: common words, past the function words
_NEAR = 0.3  # a cosine
# How freely each kind of likeness may carry a lesson: the standard deviation of its weights.
_STEM, _DIRECTION, _NEIGHBOURS = 1.4, 1.0, 1.0


def likenesses(arrays: Arrays) -> csr_matrix:
    """A row for each word id, from 0: its first letters, its vector, and the common words that it is near."""
    words = ["", *words_in(arrays, "window_words"), *words_in(arrays, "more_words")]
    stems: dict[str, int] = {}
    stemmed = [place for place, word in enumerate(words) if len(word) >= _STEM_LETTERS - 1 and word.isalpha()]
    columns = [stems.setdefault(words[place][:_STEM_LETTERS], len(stems)) for place in stemmed]
    spelling = csr_matrix((np.full(len(stemmed), _STEM), (stemmed, columns)), (len(words), len(stems)))
    vectors = (arrays["window_vectors"] * arrays["window_vector_scales"][:, None])[:COMMON_WORDS]
    meaning = _by_meaning(vectors.tobytes(), len(vectors)).copy()
    meaning.resize(len(words), meaning.shape[1])
    return hstack((spelling, meaning), format="csr")


@lru_cache(maxsize=1)  # cross-validation trains on the same lexicon again and again
def _by_meaning(vector_bytes: bytes, count: int) -> csr_matrix:
    vectors = np.frombuffer(vector_bytes, np.float32).reshape(count, -1)
    # Whitened, or sentiment would be most of what two vectors share, and the model knows that already.
    directions = normalize(np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False).U)
    landmarks = directions[_LANDMARKS] if count > _LANDMARKS.start else directions
    blocks = np.array_split(directions, count // 1000 + 1)
    near = normalize(vstack([csr_matrix(np.maximum(block @ landmarks.T - _NEAR, 0)) for block in blocks]))
    rarity = np.log(np.arange(2, count + 2))[:, None] / np.log(1000)
    known = hstack((csr_matrix(directions * _DIRECTION), near.multiply(rarity * _NEIGHBOURS)))
    return vstack((csr_matrix((1, known.shape[1])), known), format="csr")
