"""The window lexicon: what a transformer knows about sentiment, distilled into table look-ups.

Each word has a vector. A window of four words, the span of a 2-skip-bigram, gives
`relu(bias + Σ tap[j] · vector[word j])`. A text is summed up by the maximum and the length-scaled sum of
its windows, and one small layer turns those into its features. On loading, each `tap · vector` is folded
into a table of bytes, so a window costs four row additions.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from .arrays import checked
from .errors import LexiconError
from .native.compiled import kernel
from .native.intrinsics import load, maximum, prefetch, splat, store, widen

BUNDLED_WINDOW_LEXICON = Path(__file__).parent / "data" / "window.safetensors"
SPAN = 4
WIDTH = 64
FEATURES = 32
# Every vocabulary opens with these. Id 0 is the edge of a text.
RESERVED_WORDS = ("UNKNOWN", "NUMBER", "'")
UNKNOWN_ID, NUMBER_ID, APOSTROPHE_ID, FIRST_PLAIN_WORD = 1, 2, 3, 4

_ROW = SPAN * WIDTH
_WINDOWS_PER_SUM = 48  # their 16-bit sum cannot overflow: 48 * (SPAN + 1) * 128 < 2**15
_LOOK_AHEAD = 32
_CACHE_LINE = 64


class Image(NamedTuple):
    rows: np.ndarray  # int8: for each word, what it adds to a window at each of its places
    bias: np.ndarray
    layer: np.ndarray
    layer_bias: np.ndarray


def read_window_lexicon(path: str | Path) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load(Path(path).read_bytes())
    except safetensors.SafetensorError as error:
        raise LexiconError(f"{path}: not a window lexicon: {error}") from error


class WindowLexicon:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.words = checked(arrays, "window_words", np.uint64, None)
        if len(self.words) < len(RESERVED_WORDS):
            raise LexiconError("the window lexicon has no words")
        vectors = checked(arrays, "window_vectors", np.int8, len(self.words), None)
        layer = aligned_zeros(2 * WIDTH, FEATURES, np.float32)
        layer[:] = checked(arrays, "window_layer", np.float32, 2 * WIDTH, FEATURES)
        self.image = Image(
            _fold(
                vectors,
                checked(arrays, "window_vector_scales", np.float32, len(self.words)),
                checked(arrays, "window_taps", np.int16, vectors.shape[1], _ROW),
                checked(arrays, "window_tap_scales", np.float32, _ROW),
            ),
            checked(arrays, "window_bias", np.int8, WIDTH),
            layer,
            checked(arrays, "window_layer_bias", np.float32, FEATURES),
        )

    def features(self, begins: np.ndarray, words: np.ndarray) -> np.ndarray:
        """A row for each text. Before, between and after the texts, `words` has SPAN - 1 zeros.

        `begins[i]` is where the zeros before text i begin.
        """
        features = np.empty((len(begins) - 1, FEATURES), np.float32)
        _fill(features, begins, words, self.image, np.empty((2, 2 * WIDTH), np.float32))
        return features


def aligned_zeros(rows: int, columns: int, dtype: type) -> np.ndarray:
    """An array that starts on a cache line, so that no vector read from it straddles two."""
    room = np.zeros(rows * columns * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start - _CACHE_LINE].view(dtype).reshape(rows, columns)


def _fold(
    vectors: np.ndarray, vector_scales: np.ndarray, taps: np.ndarray, tap_scales: np.ndarray
) -> np.ndarray:
    rows = aligned_zeros(len(vectors) + 1, _ROW, np.int8)
    whole_taps = taps.astype(np.float32)
    for start in range(0, len(vectors), 512):
        block = slice(start, start + 512)
        # Whole numbers small enough that float32 holds their sums exactly: every BLAS gives the same table.
        products = vectors[block].astype(np.float32) @ whole_taps
        products *= vector_scales[block, None]
        products *= tap_scales
        rows[1:][block] = np.rint(products, out=products).clip(-127, 127, out=products)
    return rows


@kernel
def window_at(image: Image, words: np.ndarray, start: int) -> np.ndarray:
    """The units of the window that opens at `start`."""
    signal = widen(load(image.bias, 0, WIDTH), np.int16)
    for place in range(SPAN):
        row = np.int64(words[np.uint64(start + place)]) * _ROW
        signal = signal + widen(load(image.rows, row + place * WIDTH, WIDTH), np.int16)
    return maximum(signal, splat(np.int16(0), WIDTH))


@kernel
def _pool(image: Image, words: np.ndarray, start: int, end: int, pooled: np.ndarray) -> None:
    """The maximum and the scaled sum of the windows that open at `start` to `end`."""
    bias = widen(load(image.bias, 0, WIDTH), np.int16)
    zero = highest = splat(np.int16(0), WIDTH)
    store(pooled, WIDTH, splat(np.float32(0), WIDTH))
    scale = splat(np.float32(1) / np.sqrt(np.float32(end - start)), WIDTH)
    for part in range(start, end, _WINDOWS_PER_SUM):
        total = zero
        for window in range(part, min(part + _WINDOWS_PER_SUM, end)):
            coming = np.int64(words[np.uint64(min(window + _LOOK_AHEAD, len(words) - 1))]) * _ROW
            signal = bias
            for place in range(SPAN):
                prefetch(image.rows, coming + place * WIDTH)
                row = np.int64(words[np.uint64(window + place)]) * _ROW
                signal = signal + widen(load(image.rows, row + place * WIDTH, WIDTH), np.int16)
            signal = maximum(signal, zero)
            highest, total = maximum(highest, signal), total + signal
        store(pooled, WIDTH, load(pooled, WIDTH, WIDTH) + widen(total, np.float32) * scale)
    store(pooled, 0, widen(highest, np.float32))


@kernel
def _fill(
    features: np.ndarray, begins: np.ndarray, words: np.ndarray, image: Image, pooled: np.ndarray
) -> None:
    """Two texts at a time, so that each row of the layer is read once for both."""
    zero, bias = splat(np.float32(0), FEATURES), load(image.layer_bias, 0, FEATURES)
    for text in range(0, len(features), 2):
        second = min(text + 1, len(features) - 1)
        _pool(image, words, begins[text], begins[text + 1], pooled[0])
        _pool(image, words, begins[second], begins[second + 1], pooled[1])
        maxima, sums, second_maxima, second_sums = bias, zero, bias, zero
        for unit in range(WIDTH):
            for_maximum = load(image.layer, unit * FEATURES, FEATURES)
            for_sum = load(image.layer, (WIDTH + unit) * FEATURES, FEATURES)
            maxima, sums = maxima + for_maximum * pooled[0, unit], sums + for_sum * pooled[0, WIDTH + unit]
            second_maxima = second_maxima + for_maximum * pooled[1, unit]
            second_sums = second_sums + for_sum * pooled[1, WIDTH + unit]
        store(features, text * FEATURES, maximum(maxima + sums, zero))
        store(features, second * FEATURES, maximum(second_maxima + second_sums, zero))
