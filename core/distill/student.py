"""Step two: the window lexicon learns to give the teacher's answers."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from ...lexicons.window import FEATURES, SPAN, UNKNOWN_ID, WIDTH
from ..labels import LABELS
from .teacher import DEVICE
from .weights import Weights
from .word_ids import WordIds

_VECTOR_SIZE = 64
_MAX_WORDS = 56  # of a training text
_TEMPERATURE = 1.5
_WORD_DROPOUT = 0.02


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
    begins, ids = WordIds.encode(texts, words)
    matrix = np.empty((len(texts), _MAX_WORDS), np.int32)
    for column in range(_MAX_WORDS):
        matrix[:, column] = ids[np.minimum(begins[:-1] + SPAN - 1 + column, begins[1:])]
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
    taps, layer = weights["window.weight"].transpose(1, 2, 0), weights["layer.weight"].T
    return Weights(vectors, taps, weights["window.bias"], layer, weights["layer.bias"]).arrays(words)
