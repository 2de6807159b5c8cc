"""A window lexicon's weights as floats, which training changes, and as the whole numbers that are served."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...lexicons.window import SPAN, WIDTH
from ..recipes.base import Arrays
from ..recipes.words import word_arrays

_TAP_LIMIT = 2047  # 64 products of a tap and a byte then sum exactly in float32
_BYTE_STEP = 1 / 40  # makes a window's sum about 1, as learning rates expect


class Weights(NamedTuple):
    vectors: np.ndarray  # word, vector
    taps: np.ndarray  # vector, place, unit
    bias: np.ndarray
    layer: np.ndarray  # pooled unit, feature
    layer_bias: np.ndarray

    @classmethod
    def stored(cls, arrays: Arrays) -> "Weights":
        return cls(
            arrays["window_vectors"] * arrays["window_vector_scales"][:, None],
            (arrays["window_taps"] * arrays["window_tap_scales"] * _BYTE_STEP).reshape(-1, SPAN, WIDTH),
            arrays["window_bias"].astype(np.float32) * _BYTE_STEP,
            arrays["window_layer"] / _BYTE_STEP,
            arrays["window_layer_bias"],
        )

    def arrays(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        """The weights in whole numbers, as `WindowLexicon` loads them."""
        # What one step of a byte is worth, for each unit.
        largest = np.abs(np.tensordot(self.vectors, self.taps, 1)).max(axis=(0, 1))
        steps = np.maximum(largest, np.abs(self.bias)) / 127
        taps = (self.taps / steps).reshape(len(self.taps), -1)
        vector_scales = np.abs(self.vectors).max(axis=1) / 127
        tap_scales = np.abs(taps).max(axis=0) / _TAP_LIMIT
        arrays = {
            **word_arrays("window_words", list(words)),
            "window_vectors": np.rint(self.vectors / vector_scales[:, None]).astype(np.int8),
            "window_vector_scales": vector_scales,
            "window_taps": np.rint(taps / tap_scales).astype(np.int16),
            "window_tap_scales": tap_scales,
            "window_bias": np.rint(self.bias / steps).astype(np.int8),
            "window_layer": self.layer * np.tile(steps, 2)[:, None],
            "window_layer_bias": self.layer_bias,
        }
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}
