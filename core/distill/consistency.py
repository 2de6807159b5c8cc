"""Step three: the student learns to give a text the features that it gives the text with emoji in words.

A text with no emoji is its own target, which keeps the student from drifting on those.
"""

import copy
from collections.abc import Sequence
from itertools import islice

import torch

from .emoji_words import spelled_out
from .student import Student, word_matrix
from .teacher import DEVICE
from .variations import Variations

_BATCH = 512


def train_consistency(student: Student, texts: Sequence[str], words: Sequence[str], epochs: int = 2) -> None:
    """It trains on the texts, and on those of as many variations as have emoji to spell out."""
    made = islice(Variations(texts, words, seed=0), len(texts))
    examples = [*texts, *(text for text in made if spelled_out(text) != text)]
    shown, meant = (
        torch.as_tensor(word_matrix(version, words), device=DEVICE)
        for version in (examples, [spelled_out(text) for text in examples])
    )
    earlier = copy.deepcopy(student).requires_grad_(False)
    # Each batch has texts of about one length, since padding costs as much as words do.
    lengths = torch.maximum((shown > 0).sum(1), (meant > 0).sum(1)).clamp(min=1)
    batches = lengths.argsort(stable=True).split(_BATCH)
    shared = [*student.window.parameters(), *student.layer.parameters()]
    rates = [{"params": [student.residual], "lr": 2e-3}, {"params": shared, "lr": 3e-4}]
    optimiser = torch.optim.AdamW(rates, weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, epochs * len(batches))
    for _ in range(epochs):
        for index in torch.randperm(len(batches)).tolist():
            batch = batches[index]
            length = int(lengths[batch].max())
            target = earlier.features(meant[batch, :length].long())
            torch.nn.functional.mse_loss(student.features(shown[batch, :length].long()), target).backward()
            optimiser.step()
            schedule.step()
            student.zero_grad()
