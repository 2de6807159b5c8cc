"""The window lexicon's pooling with its gradient, compiled, so that a CPU can train it.

As in serving, the taps are folded into each word once, and texts lie end to end with no padding.
"""

from typing import Any

import numpy as np
import torch

from ...lexicons.native.compiled import compiled
from ...lexicons.native.intrinsics import load, maximum, splat, store
from ...lexicons.window import SPAN, WIDTH


class Pooling(torch.autograd.Function):
    """From each word's rows (word, place, unit) to each text's maxima and scaled sums of its windows."""

    @staticmethod
    def forward(
        context: Any, rows: torch.Tensor, bias: torch.Tensor, begins: np.ndarray, words: np.ndarray
    ) -> torch.Tensor:
        windows, pooled = _pool(rows.detach().numpy().ravel(), bias.detach().numpy(), begins, words)
        context.kept = windows, pooled, begins, words, len(rows)
        return torch.from_numpy(pooled)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple:
        to_rows = torch.from_numpy(_spread(gradient.contiguous().numpy(), *context.kept))
        return to_rows, to_rows[:, 0].sum(0), None, None


@compiled
def _pool(
    rows: np.ndarray, bias: np.ndarray, begins: np.ndarray, words: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    windows = np.empty(begins[-1] * WIDTH, np.float32)
    pooled = np.empty((len(begins) - 1, 2 * WIDTH), np.float32)
    zero = splat(np.float32(0), WIDTH)
    for text in range(len(pooled)):
        highest = total = zero
        for window in range(begins[text], begins[text + 1]):
            signal = load(bias, 0, WIDTH)
            for place in range(SPAN):
                signal = signal + load(rows, (words[window + place] * SPAN + place) * WIDTH, WIDTH)
            signal = maximum(signal, zero)
            store(windows, window * WIDTH, signal)
            highest, total = maximum(highest, signal), total + signal
        scale = splat(np.float32((begins[text + 1] - begins[text]) ** -0.5), WIDTH)
        store(pooled, 2 * text * WIDTH, highest)
        store(pooled, (2 * text + 1) * WIDTH, total * scale)
    return windows.reshape(-1, WIDTH), pooled


@compiled
def _spread(
    gradient: np.ndarray,
    windows: np.ndarray,
    pooled: np.ndarray,
    begins: np.ndarray,
    words: np.ndarray,
    word_count: int,
) -> np.ndarray:
    to_rows, to_window = np.zeros((word_count, SPAN, WIDTH), np.float32), np.empty(WIDTH, np.float32)
    for text in range(len(pooled)):
        scale = np.float32((begins[text + 1] - begins[text]) ** -0.5)
        for window in range(begins[text], begins[text + 1]):
            for unit in range(WIDTH):
                signal = windows[window, unit]
                as_highest = gradient[text, unit] * np.float32(signal == pooled[text, unit])
                to_window[unit] = (as_highest + gradient[text, WIDTH + unit] * scale) * np.float32(signal > 0)
            for place in range(SPAN):
                row = (words[window + place] * SPAN + place) * WIDTH
                store(to_rows, row, load(to_rows, row, WIDTH) + load(to_window, 0, WIDTH))
    return to_rows
