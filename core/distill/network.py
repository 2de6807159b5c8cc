"""A window lexicon that a CPU can go on training: a step touches only the words of its batch."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from ...lexicons.window import SPAN, WIDTH
from .pooling import Pooling
from .weights import Weights
from .word_ids import WordIds

_DECAY = 0.01  # of a word's mean squared gradient, at each use


class Minibatch(NamedTuple):
    """Texts whose words are numbered by their places in `ids`."""

    ids: torch.Tensor
    begins: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, texts: WordIds) -> "Minibatch":
        used = np.zeros(int(texts.words.max()) + 1, bool)
        used[texts.words] = True
        ids, places = np.flatnonzero(used), np.empty(len(used), np.int64)
        places[ids] = np.arange(len(ids))
        return cls(torch.from_numpy(ids), texts.begins, places[texts.words])


class Network(nn.Module):
    """The weights that all words share, under a last layer that only training needs."""

    def __init__(self, weights: Weights, output: np.ndarray) -> None:
        """`output` has a row for each feature, and then the bias."""
        super().__init__()
        arrays = weights.taps.reshape(-1, SPAN * WIDTH), *weights[2:], output[:-1], output[-1]
        self.taps, self.bias, self.layer, self.layer_bias, self.output, self.output_bias = (
            nn.Parameter(torch.tensor(array, dtype=torch.float32)) for array in arrays
        )

    def forward(self, vectors: torch.Tensor, batch: Minibatch) -> torch.Tensor:
        rows = (vectors @ self.taps).view(-1, SPAN, WIDTH)
        pooled = Pooling.apply(rows, self.bias, batch.begins, batch.words)
        return (pooled @ self.layer + self.layer_bias).relu() @ self.output + self.output_bias

    def weights(self, vectors: "WordVectors") -> Weights:
        shared = self.taps.view(-1, SPAN, WIDTH), self.bias, self.layer, self.layer_bias
        return Weights(*(tensor.detach().numpy() for tensor in (vectors.table[1:], *shared)))


class WordVectors:
    """The vectors, row 0 for the edge of a text, and RMSProp with one scale a word."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.table = nn.functional.pad(torch.tensor(vectors), (0, 0, 1, 0))
        self._squares, self._uses = torch.zeros(2, len(self.table))

    def of(self, batch: Minibatch) -> torch.Tensor:
        return self.table.index_select(0, batch.ids).requires_grad_()

    def step(self, batch: Minibatch, gradient: torch.Tensor, rate: float) -> None:
        ids, gradient = batch.ids[1:], gradient[1:]
        self._uses[ids] = uses = self._uses[ids] + 1
        squares = self._squares[ids].lerp(gradient.square().mean(1), (1 / uses).clamp(min=_DECAY))
        self._squares[ids] = squares
        self.table.index_add_(0, ids, gradient * (-rate / (squares.sqrt() + 1e-7))[:, None])
