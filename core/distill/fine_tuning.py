"""Teaches a distilled window lexicon the English that its teachers misread, on a CPU.

Each step mixes three kinds of text. The pool keeps the lexicon right on what people write, the grammar
gives the regular patterns, and the written posts show the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy, normalize

from ...lexicons.window import UNKNOWN_ID
from ..recipes.base import Progress
from .network import Minibatch, Network, WordVectors
from .weights import Weights
from .word_ids import WordIds

_FROM_POOL, _FROM_PATTERNS, _FROM_POSTS = 368, 100, 44  # texts a step
_RATE, _VECTOR_RATE, _WARM_UP = 3e-3, 1e-2, 0.05
_SUBSTITUTED, _DROPPED = 0.1, 0.05  # shares of a post's words
_NEIGHBOURS = 8
_SUBSTITUTES = slice(200, 30_000)  # by rank: neither the words of grammar nor the rare ones
_PERTURBATION = 0.45
_POOL_WEIGHT = 6  # a lower weight gains a little on the posts, and loses much on what people write


class Dataset(NamedTuple):
    texts: WordIds
    targets: np.ndarray  # a probability for each label
    chances: np.ndarray | None = None  # of drawing each text

    def draw(self, random: np.random.Generator, steps: int, count: int) -> np.ndarray:
        return random.choice(len(self.targets), (steps, count), p=self.chances).astype(np.int32)


def _neighbours(vectors: np.ndarray, texts: WordIds) -> np.ndarray:
    """For each id, those that may stand in for it: the nearest in meaning, or else itself."""
    neighbours = np.tile(np.arange(len(vectors) + 1)[:, None], _NEIGHBOURS)
    directions, used = normalize(torch.tensor(vectors)), np.unique(texts.words).astype(np.int64)
    is_new = (vectors[used - 1] == vectors[UNKNOWN_ID - 1]).all(axis=1)
    for ids in np.array_split(used[(used > _SUBSTITUTES.start) & ~is_new], 20):
        nearest = (directions[ids - 1] @ directions[_SUBSTITUTES].T).topk(_NEIGHBOURS + 1).indices
        neighbours[ids] = nearest[:, 1:].numpy() + _SUBSTITUTES.start + 1
    return neighbours


def _varied(posts: WordIds, neighbours: np.ndarray, random: np.random.Generator) -> WordIds:
    words, chance = posts.words, random.random(len(posts.words))
    words = np.where(
        chance < _SUBSTITUTED, neighbours[words, random.integers(_NEIGHBOURS, size=len(words))], words
    )
    return WordIds(posts.begins, np.where((chance > 1 - _DROPPED) & (words > 0), UNKNOWN_ID, words))


def _adversarial_loss(
    network: Network, vectors: torch.Tensor, posts: Minibatch, targets: torch.Tensor
) -> torch.Tensor:
    """The loss once each word has moved the way that most misleads (Miyato, Dai and Goodfellow 2017).

    There are few posts, and without this the network learns them by their incidental words.
    """
    probe = vectors.detach().requires_grad_()
    (gradient,) = torch.autograd.grad(cross_entropy(network(probe, posts), targets), probe)
    gradient[0] = 0
    return cross_entropy(network(vectors + _PERTURBATION * normalize(gradient), posts), targets)


def fine_tune(
    start: Weights, output: np.ndarray, datasets: Sequence[Dataset], steps: int, progress: Progress
) -> Weights:
    """`datasets` are the pool, the patterns and the posts. `output` is the last layer to start from."""
    random = np.random.default_rng(0)
    network, words = Network(start, output), WordVectors(start.vectors)
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, fused=True)
    counts = _FROM_POOL, _FROM_PATTERNS, _FROM_POSTS
    drawn = [kind.draw(random, steps, count) for kind, count in zip(datasets, counts, strict=True)]
    neighbours = _neighbours(start.vectors, datasets[-1].texts)
    for step, chosen in enumerate(zip(*drawn, strict=True)):
        pool, patterns, posts = (kind.texts.take(own) for kind, own in zip(datasets, chosen, strict=True))
        targets = torch.tensor(
            np.vstack([kind.targets[own] for kind, own in zip(datasets, chosen, strict=True)])
        )
        posts = _varied(posts, neighbours, random)
        batch, posts_alone = Minibatch.of(WordIds.joined([pool, patterns, posts])), Minibatch.of(posts)

        vectors = words.of(batch)
        losses = cross_entropy(network(vectors, batch), targets, reduction="none")
        own_vectors = vectors.index_select(0, torch.searchsorted(batch.ids, posts_alone.ids))
        adversarial = _adversarial_loss(network, own_vectors, posts_alone, targets[-_FROM_POSTS:])
        total = (
            _POOL_WEIGHT * losses[:_FROM_POOL].sum() + losses[_FROM_POOL:].sum() + _FROM_POSTS * adversarial
        )
        (total / len(targets)).backward()

        share = min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
        optimiser.param_groups[0]["lr"] = _RATE * share
        optimiser.step()
        optimiser.zero_grad()
        words.step(batch, vectors.grad, _VECTOR_RATE * share)
        if step % 100 == 0:
            progress("Teaching", step / steps)
    return network.weights(words)
