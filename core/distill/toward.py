"""Trains the network that reads sentiment toward a topic. It takes a few minutes on one core."""

import random
import re
from collections.abc import Callable
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
from scipy.special import softmax

from ...lexicons.stem.tables import read_lines
from ..files import read_examples
from ..model import Model, bundled_model
from ..recipes.base import Progress
from ..recipes.linear import one_hot
from ..recipes.toward import checksum, log_tones
from ..text.mentions import PLACEHOLDER
from ..training.examples import text_keys
from ..training.train import train
from .pool import read_pool
from .toward_network import BATCH, Lessons, Network
from .toward_set import QUIETLY, Composer, Pair, named, read_public, read_written, with_masks

# Where a name could stand in a text of the pool: as the one account addressed, or as a thing that is owned.
_ADDRESSEE = re.compile(r"^@user(?= [^@]*$)")
_POSSESSION = re.compile(
    r"(?:(?<=\bmy )|(?<=\bthis )|(?<=\bnew ))"
    r"(?:phone|laptop|computer|internet|wifi|car|camera|tv|app|printer|bike|bank|pc|browser|website|game)\b",
    re.IGNORECASE,
)
_FOLDS = 2
_OWN_VECTORS = 2_000
_RATE, _DECAY, _SMOOTHING, _PLAIN_WEIGHT = 8e-3, 0.05, 0.04, 0.3
_TONE_SHARE = 0.5  # of a tweet's target. SemEval's years differ in what they call neutral, and tone does not
_USUAL_SHARES = np.array([0.24, 0.44, 0.32], np.float32)  # SemEval's training topics are mostly liked
# What an epoch has, beside the written posts and those from the grammar.
_FROM_POOL = {_ADDRESSEE: 6_000, _POSSESSION: 2_000}
_HEADLINES, _TWEETS, _REVIEWS, _NEWS = 2_500, 7_000, 6_000, 15_000


class Drawn(NamedTuple):
    """Masked texts with the teacher's probabilities, and how many of them an epoch has."""

    texts: list[str]
    targets: np.ndarray
    each_epoch: int


def teach_toward(data: Path, folder: Path, out: Path, epochs: int, progress: Progress) -> None:
    """`data` has the public sets, and `folder` the model-written ones."""
    progress("Scoring the tweets out of fold", 0)
    arrays = fit(data, folder, tweets_out_of_fold(data), about_one_name(data), epochs, progress)
    out.write_bytes(safetensors.numpy.save(arrays))


def training_files(folder: Path, pattern: str) -> list[Path]:
    return [path for path in sorted(folder.glob(pattern)) if "2016test" not in path.name]


def tweets_out_of_fold(data: Path) -> list[tuple[list[Pair], Model]]:
    """SemEval's training topics in folds, each with a model like the bundled one that lacks its tweets."""
    pairs, folds = read_public(training_files(data, "toward/twitter-*.tsv")), []
    examples = read_examples(training_files(data, "semeval/*.tsv"), QUIETLY)
    topics, keys = sorted({pair.topic for pair in pairs}), text_keys(examples.texts)
    for fold in range(_FOLDS):
        own = [pair for pair in pairs if topics.index(pair.topic) % _FOLDS == fold]
        kept = ~np.isin(keys, text_keys([pair.text for pair in own]))
        texts, labels = compress(examples.texts, kept), compress(examples.labels, kept)
        folds.append((own, train(texts, labels, bundled_model().options)))
    return folds


def about_one_name(data: Path) -> list[Drawn]:
    """The pool's texts in which a name could stand, with the placeholder there."""
    pool, kinds = read_pool(sorted(data.glob("pool/*.tsv.xz"))), []
    for place, count in _FROM_POOL.items():
        kept = [
            source != "semeval" and bool(place.search(text))
            for source, text in zip(pool.sources, pool.texts, strict=True)
        ]
        texts = [place.sub(PLACEHOLDER, text) for text in compress(pool.texts, kept)]
        kinds.append(Drawn(texts, softmax(pool.logits[kept], axis=1), count))
    return kinds


def fit(
    data: Path,
    folder: Path,
    tweets: list[tuple[list[Pair], Model]],
    from_pool: list[Drawn],
    epochs: int,
    progress: Progress,
) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network, choose = Network(bundled_model()), np.random.default_rng(0)
    draw_epoch = _epochs(network, data, folder, tweets, from_pool, choose)
    network.give_own_vectors(draw_epoch().words, _OWN_VECTORS)
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=_DECAY, fused=True)
    for epoch in range(epochs):
        progress(f"Epoch {epoch + 1} of {epochs}", epoch / epochs)
        batches = list(draw_epoch().batches(choose))
        for step, batch in enumerate(batches):
            done = (epoch + step / len(batches)) / epochs
            optimiser.param_groups[0]["lr"] = _RATE * min(done * 30 + 0.01, 1 - done)
            optimiser.zero_grad()
            _loss(network, batch).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            network.keep_plainness_from_tone()
    return network.arrays() | {"toward_made_for": checksum(bundled_model().arrays["trained_on"])}


def _loss(network: Network, batch: Lessons) -> torch.Tensor:
    logits, plainness = network(batch)
    targets, are_plain = torch.tensor(batch.targets), torch.tensor(batch.are_plain)
    labels = torch.nn.functional.cross_entropy(logits, targets, reduction="sum", label_smoothing=_SMOOTHING)
    plainness = torch.nn.functional.binary_cross_entropy_with_logits(
        plainness, are_plain.nan_to_num(), are_plain.isfinite().float(), reduction="sum"
    )
    return (labels + _PLAIN_WEIGHT * plainness) / BATCH


def _epochs(
    network: Network,
    data: Path,
    folder: Path,
    tweets: list[tuple[list[Pair], Model]],
    from_pool: list[Drawn],
    choose: np.random.Generator,
) -> Callable[[], Lessons]:
    """Each call gives the public sets again, with the written posts under new names."""

    def lessons(texts: list[str], targets: np.ndarray, are_plain: list[float], model: Model) -> Lessons:
        tones = log_tones(model.predict_proba(texts))
        return Lessons(
            *network.encode(texts), tones, targets.astype(np.float32), np.array(are_plain, np.float32)
        )

    def of_pairs(pairs: list[Pair], model: Model | None = None) -> Lessons:
        texts, _, labels, _, are_plain = map(list, zip(*with_masks(pairs), strict=True))
        return lessons(texts, one_hot(np.array(labels)), are_plain, model or bundled_model())

    def leaning_to_tone(own: Lessons) -> Lessons:
        return own._replace(targets=(1 - _TONE_SHARE) * own.targets + _TONE_SHARE * np.exp(own.tones))

    def in_usual_shares(own: Lessons) -> Lessons:
        return own._replace(targets=own.targets / own.targets.mean(axis=0) * _USUAL_SHARES)

    reviews, news, headlines = (
        of_pairs(read_public([data / "toward" / f"{name}.tsv"]))
        for name in ("mams-train", "newsmtsc-train", "sentfin")
    )
    headlines.are_plain[np.isnan(headlines.are_plain)] = 1
    public = [(reviews, _REVIEWS), (news, _NEWS), (headlines, _HEADLINES)]
    for pairs, model in tweets:
        plain = of_pairs([pair._replace(is_plain=1) for pair in pairs], model)
        public.append((leaning_to_tone(in_usual_shares(plain)), _TWEETS // len(tweets)))
    for texts, targets, count in from_pool:
        public.append((leaning_to_tone(lessons(texts, targets, [1.0] * len(texts), bundled_model())), count))
    posts = [post for post in read_written(folder / "posts.tsv") if not post.is_for_tuning]
    names, composer, naming = read_lines(folder / "names.txt"), Composer(folder, posts), random.Random(0)

    def draw() -> Lessons:
        parts = [
            *(own.take(np.resize(choose.permutation(len(own.lengths)), count)) for own, count in public),
            of_pairs(named(posts + composer.draw(), names, naming)),
        ]
        return Lessons._make(map(np.concatenate, zip(*parts, strict=True)))

    return draw
