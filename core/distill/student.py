"""Step two: the window lexicon learns to give the teacher's answers."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from ...lexicons.native.keytable import build_table, find_all
from ...lexicons.window import FEATURES, SPAN, UNKNOWN_ID, WIDTH
from ..labels import LABELS
from ..recipes.words import word_arrays
from ..text.batch import pack
from ..text.pieces import Vocabulary
from ..text.scanner import scan
from ..text.tokens import keys_of
from .teacher import DEVICE

_VECTOR_SIZE = 64
_MAX_WORDS = 56  # of a training text
_TEMPERATURE = 1.5
_WORD_DROPOUT = 0.02
_TAP_LIMIT = 2047  # 64 products of a tap and a byte then sum exactly in float32


class Student(nn.Module):
    """The float form of `WindowLexicon`, under a last layer that only training needs."""

    def __init__(self, teacher_vectors: np.ndarray) -> None:
        super().__init__()
        known = torch.as_tensor(teacher_vectors, dtype=torch.float32)
        self.register_buffer(
            "known", nn.functional.pad((known - known.mean(0)) / (known.std(0) + 1e-3), (0, 0, 1, 0))
        )
        # A rare word leans on what the teacher knows of it; a common one earns a residual of its own.
        self.projection = nn.Sequential(
            nn.Linear(known.shape[1], 512), nn.GELU(), nn.Linear(512, _VECTOR_SIZE)
        )
        self.residual = nn.Parameter(torch.zeros(len(known) + 1, _VECTOR_SIZE))
        self.window = nn.Conv1d(_VECTOR_SIZE, WIDTH, SPAN, padding=SPAN - 1)
        self.layer = nn.Linear(2 * WIDTH, FEATURES)
        self.output = nn.Linear(FEATURES, len(LABELS))

    def vectors(self, ids: torch.Tensor) -> torch.Tensor:
        return (self.projection(self.known[ids]) + self.residual[ids]) * (ids > 0)[:, None]

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        return self.output(self.features(words))

    def features(self, words: torch.Tensor) -> torch.Tensor:
        ids, places = words.unique(return_inverse=True)
        windows = self.window(nn.functional.embedding(places, self.vectors(ids)).transpose(1, 2)).relu()
        count = (words > 0).sum(1, keepdim=True) + SPAN - 1
        windows = windows * (torch.arange(windows.shape[2], device=words.device) < count)[:, None]
        pooled = torch.cat((windows.amax(2), windows.sum(2) / count.sqrt()), 1)
        return self.layer(pooled).relu()


def word_matrix(texts: Sequence[str], words: Sequence[str]) -> np.ndarray:
    """A row of word ids for each text, padded with zeros, read just as serving reads them."""
    vocabulary = Vocabulary.of(build_table(keys_of(list(words))), len(words))
    matrix, columns = np.empty((len(texts), _MAX_WORDS), np.int32), np.arange(_MAX_WORDS)
    for start in range(0, len(texts), 10_000):
        tokens = scan(pack(list(texts[start : start + 10_000])))
        begins, ids = vocabulary.read(tokens, find_all(vocabulary.table, tokens.keys))
        places = begins[:-1, None] + SPAN - 1 + columns
        matrix[start : start + 10_000] = ids[np.minimum(places, begins[1:, None])]
    return matrix


def fit(
    student: Student,
    matrix: np.ndarray,
    logits: np.ndarray,
    epochs: int,
    on_epoch: Callable[[int, float], None],
) -> None:
    """Minimise the divergence from the teacher's softened probabilities."""
    torch.set_float32_matmul_precision("high")
    student.to(DEVICE)
    words = torch.as_tensor(matrix, device=DEVICE)
    targets = (torch.as_tensor(logits, device=DEVICE) / _TEMPERATURE).softmax(1)
    batch_size = int(np.clip(len(words) // 1000, 32, 4096))
    rates = [
        {"params": student.projection.parameters(), "lr": 1e-3},
        {"params": [student.residual], "lr": 4e-3, "weight_decay": 0.1},
        {"params": nn.ModuleList([student.window, student.layer, student.output]).parameters(), "lr": 3e-3},
    ]
    optimiser = torch.optim.AdamW(rates, fused=True)
    steps = epochs * -(-len(words) // batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(20 * (step + 1) / steps, 1 - step / steps)
    )
    for epoch in range(epochs):
        total = torch.zeros((), device=DEVICE)
        for batch in torch.randperm(len(words), device=DEVICE).split(batch_size):
            ids = words[batch].long()
            ids = ids.masked_fill(
                (torch.rand(ids.shape, device=DEVICE) < _WORD_DROPOUT) & (ids > 0), UNKNOWN_ID
            )
            guesses = (student(ids) / _TEMPERATURE).log_softmax(1)
            loss = nn.functional.kl_div(guesses, targets[batch], reduction="batchmean")
            loss.backward()
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            total += loss.detach() * len(batch)
        on_epoch(epoch + 1, total.item() / len(words))


@torch.no_grad()
def lexicon_arrays(student: Student, words: Sequence[str]) -> dict[str, np.ndarray]:
    """The student in whole numbers, as `WindowLexicon` loads it."""
    vectors = student.vectors(torch.arange(1, len(words) + 1, device=DEVICE)).cpu().numpy()
    weights = {name: value.cpu().numpy() for name, value in student.named_parameters()}
    taps = weights["window.weight"].transpose(1, 2, 0)  # vector, place, unit
    # What one step of a byte is worth, for each unit.
    largest = np.abs(np.tensordot(vectors, taps, 1)).max(axis=(0, 1))
    steps = np.maximum(largest, np.abs(weights["window.bias"])) / 127
    taps = (taps / steps).reshape(len(taps), -1)
    vector_scales, tap_scales = np.abs(vectors).max(axis=1) / 127, np.abs(taps).max(axis=0) / _TAP_LIMIT
    arrays = {
        **word_arrays("window_words", list(words)),
        "window_vectors": np.rint(vectors / vector_scales[:, None]).astype(np.int8),
        "window_vector_scales": vector_scales,
        "window_taps": np.rint(taps / tap_scales).astype(np.int16),
        "window_tap_scales": tap_scales,
        "window_bias": np.rint(weights["window.bias"] / steps).astype(np.int8),
        "window_layer": weights["layer.weight"].T * np.tile(steps, 2)[:, None],
        "window_layer_bias": weights["layer.bias"],
    }
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}
