"""The network of `lexicons/toward.py` as PyTorch trains it, and its batches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from ...lexicons.toward import (
    FARTHEST,
    HIDDEN,
    INPUTS,
    MOST_WORDS,
    OPPOSITE,
    OUTPUTS,
    PLAINNESS,
    SAME,
    SUMMARY,
    TONES,
    UNITS,
    excerpt,
)
from ...lexicons.window import SPAN, UNKNOWN_ID, WIDTH
from ..model import Model
from ..recipes.features import FeatureExtractor
from ..recipes.words import word_arrays, words_in
from ..text.batch import pack
from ..text.mentions import PLACEHOLDER_KEY
from ..text.scanner import scan

BATCH = 192
_BYTE_STEP = 1 / 40  # makes a window's sum about 1
_WORD_DROPOUT, _DROPOUT = 0.08, 0.18


class Lessons(NamedTuple):
    """Masked texts, a row each."""

    words: np.ndarray  # with those that the first and last windows reach
    distances: np.ndarray
    lengths: np.ndarray
    tones: np.ndarray  # log-probabilities
    targets: np.ndarray  # each label's probability, times how much the text counts
    are_plain: np.ndarray  # NaN where that is not known

    def take(self, rows: np.ndarray) -> "Lessons":
        return Lessons._make(column[rows] for column in self)

    def batches(self, choose: np.random.Generator) -> Iterator["Lessons"]:
        """Each has texts of one length, so nothing is padded."""
        order = choose.permutation(len(self.lengths))
        alike = [order[self.lengths[order] == length] for length in np.unique(self.lengths)]
        batches = [part for rows in alike for part in np.array_split(rows, -(-len(rows) // BATCH))]
        return (self.take(batches[batch]) for batch in choose.permutation(len(batches)))


class Network(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self._extractor, self._spellings = (
            FeatureExtractor(model.arrays),
            words_in(model.arrays, "window_words"),
        )
        self._mark, self._image = len(self._extractor.windows.words), self._extractor.windows.image
        vectors = model.arrays["window_vectors"] * model.arrays["window_vector_scales"][:, None]
        self._scale = 1 / float(vectors[:5000].std())
        self._vectors = torch.tensor(np.pad(vectors[:-1] * self._scale, ((1, 1), (0, 0))))
        self.projection = nn.Linear(vectors.shape[1], INPUTS, bias=False)
        self.windows, self.distances = nn.Linear(WIDTH, INPUTS), nn.Embedding(2 * FARTHEST + 1, INPUTS)
        self.gru = nn.GRU(INPUTS, UNITS, bidirectional=True)
        self.hidden, self.outputs = nn.Linear(SUMMARY, HIDDEN), nn.Linear(HIDDEN, OUTPUTS)
        nn.init.normal_(self.distances.weight, std=0.2)

    @torch.no_grad()
    def keep_plainness_from_tone(self) -> None:
        """Else a text would seem not to be plain just where a user's model disagrees with the network."""
        self.hidden.weight[: HIDDEN // 2, -TONES:] = 0
        self.outputs.weight[PLAINNESS, HIDDEN // 2 :] = 0

    def give_own_vectors(self, words: np.ndarray, count: int) -> None:
        """The commonest of these words get a vector that is trained, on top of the lexicon's."""
        self._own_words = np.argsort(-np.bincount(words[(words > 0) & (words != self._mark)]), kind="stable")[
            :count
        ]
        self._own_rows = np.zeros(self._mark + 1, np.int64)
        self._own_rows[self._own_words] = np.arange(1, len(self._own_words) + 1)
        self.own = nn.Embedding.from_pretrained(torch.zeros(len(self._own_words) + 1, INPUTS), False, 0)

    def encode(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first three fields of `Lessons`."""
        begins, found = self._extractor.marked_words(scan(pack(texts)), PLACEHOLDER_KEY, self._mark)
        words = np.zeros((len(texts), MOST_WORDS + SPAN - 1), np.int32)
        distances, lengths = np.zeros((len(texts), MOST_WORDS), np.int8), np.zeros(len(texts), np.int64)
        for text, (begin, end) in enumerate(zip(begins.tolist(), begins[1:].tolist(), strict=False)):
            start, count = excerpt(found, begin + SPAN - 1, end, self._mark, distances[text])
            words[text, : count + SPAN - 1], lengths[text] = (
                found[start - SPAN + 2 : start + count + 1],
                count,
            )
        return words, distances, lengths

    def forward(self, batch: Lessons) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-odds of each label, and of each text being plain."""
        count = batch.lengths[0]
        words, distances = batch.words[:, : count + SPAN - 1].T, torch.tensor(batch.distances[:, :count].T)
        if self.training:
            dropped = (torch.rand(words.shape) < _WORD_DROPOUT).numpy() & (words > 0) & (words != self._mark)
            words = np.where(dropped, UNKNOWN_ID, words)
        rows = self._image.rows[np.where(words == self._mark, UNKNOWN_ID, words)].reshape(
            *words.shape, SPAN, -1
        )
        signal = sum((rows[at : at + count, :, at] for at in range(SPAN)), self._image.bias.astype(np.int16))
        words = words[SPAN - 2 : -1].astype(np.int64)
        inputs = (
            self.windows(self._dropped(torch.tensor(signal).relu() * _BYTE_STEP))
            + self.projection(self._dropped(self._vectors[words]))
            + self.own(torch.tensor(self._own_rows[words]))
            + self.distances(distances.long())
        )
        states, marks = self.gru(inputs)[0], (distances == FARTHEST)[..., None]
        summary = torch.cat(((states * marks).sum(0) / marks.sum(0).clamp(1), states.max(0).values), 1)
        tones = torch.tensor(batch.tones)
        outputs = self.outputs(self.hidden(torch.cat((self._dropped(summary), tones), 1)).relu())
        gates = outputs.sigmoid()[..., None]
        logits = outputs[:, :TONES] + gates[:, SAME] * tones + gates[:, OPPOSITE] * tones.flip(1)
        return logits, outputs[:, PLAINNESS]

    def _dropped(self, values: torch.Tensor) -> torch.Tensor:
        """The same units at every word of a text (Gal and Ghahramani, 2016)."""
        return values * nn.functional.dropout(torch.ones(values.shape[-2:]), _DROPOUT, self.training)

    def arrays(self) -> dict[str, np.ndarray]:
        """As `TowardNetwork` loads them."""
        state = {name: weights.numpy() for name, weights in self.state_dict().items()}

        def layer(name: str, scale: float = 1) -> np.ndarray:
            return np.vstack((state[name.format("weight")].T * scale, state[name.format("bias")]))

        arrays = {
            "projection": state["projection.weight"].T * self._scale,
            "vectors": state["own.weight"][1:].astype(np.float16),
            "windows": layer("windows.{}", _BYTE_STEP),
            "distances": state["distances.weight"],
            "from_inputs": np.stack((layer("gru.{}_ih_l0"), layer("gru.{}_ih_l0_reverse"))),
            "from_states": np.stack((layer("gru.{}_hh_l0"), layer("gru.{}_hh_l0_reverse"))),
            "hidden": layer("hidden.{}"),
            "outputs": layer("outputs.{}"),
        }
        words = word_arrays("toward_words", [self._spellings[word - 1] for word in self._own_words])
        return words | {f"toward_{name}": np.ascontiguousarray(array) for name, array in arrays.items()}
