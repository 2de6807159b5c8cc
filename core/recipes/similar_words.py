"""Which words are alike, so that a label on "surges" also teaches "surged" and "jumps".

What is learnt about a similarity is added to the row of each word that has it, so scoring pays nothing.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, hstack

from .base import Arrays
from .words import words_in

COMMON_WORDS = 20_000  # of the window lexicon. Each gets a row, whether or not a training tweet has it
_STEM_LETTERS = 4
_LANDMARKS = slice(200, 5000, 3)  # by rank: common words, past the function words
_NEAR = 0.3  # a cosine
_BLOCK = 128  # words whose cosines with the landmarks fit in the processor's cache
# The prior standard deviation of the weights for each kind of similarity.
_STEM, _DIRECTION, _NEIGHBOURS = 1.4, 1.0, 1.0


class Similarities(NamedTuple):
    sparse: csr_matrix  # a word's first letters, and the common words that it is near
    directions: np.ndarray  # of its vector


def similarities(arrays: Arrays, ids: np.ndarray) -> Similarities:
    """A row for each of these word ids. That of id 0 is empty."""
    words = ["", *words_in(arrays, "window_words"), *words_in(arrays, "more_words")]
    vectors = arrays["window_vectors"][:COMMON_WORDS] * arrays["window_vector_scales"][:COMMON_WORDS, None]
    near, directions = _by_meaning(vectors.tobytes(), len(vectors))
    common = np.where(ids <= len(vectors), ids, 0)
    stems = _by_stem([words[word] for word in ids.tolist()])
    return Similarities(hstack((stems, near[common]), format="csr", dtype=np.float32), directions[common])


def _by_stem(words: list[str]) -> csr_matrix:
    stems: dict[str, int] = {}
    stemmed = [place for place, word in enumerate(words) if len(word) >= _STEM_LETTERS - 1 and word.isalpha()]
    columns = [stems.setdefault(words[place][:_STEM_LETTERS], len(stems)) for place in stemmed]
    return csr_matrix((np.full(len(stemmed), _STEM), (stemmed, columns)), (len(words), len(stems)))


@lru_cache(maxsize=1)  # cross-validation trains on the same lexicon again and again
def _by_meaning(vector_bytes: bytes, count: int) -> Similarities:
    """Row i is for the word with id i."""
    directions = _whitened_directions(np.frombuffer(vector_bytes, np.float32).reshape(count, -1))
    landmarks = directions[_LANDMARKS] if count > _LANDMARKS.start else directions
    places, excesses = [], []
    for start in range(0, count, _BLOCK):
        cosines = (directions[start : start + _BLOCK] @ landmarks.T).ravel()
        near = np.flatnonzero(cosines > _NEAR)
        places.append(near + start * len(landmarks))
        excesses.append(cosines[near] - _NEAR)
    (rows, columns), excess = np.divmod(np.concatenate(places), len(landmarks)), np.concatenate(excesses)
    rarity, lengths = np.log(rows + 2) / np.log(1000), np.sqrt(np.bincount(rows, excess**2))[rows]
    return Similarities(
        csr_matrix(
            (_NEIGHBOURS * rarity * excess / lengths, (rows + 1, columns)), (count + 1, len(landmarks))
        ),
        np.pad(_DIRECTION * directions, ((1, 0), (0, 0))),
    )


def _whitened_directions(vectors: np.ndarray) -> np.ndarray:
    """Without whitening, similar vectors would mostly share their sentiment, which the model knows."""
    centred = vectors - vectors.mean(axis=0, dtype=float)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    varying = variances > 1e-9 * variances.max()
    whitened = centred @ (axes[:, varying] / np.sqrt(variances[varying]))
    return (whitened / np.linalg.norm(whitened, axis=1, keepdims=True)).astype(np.float32)
