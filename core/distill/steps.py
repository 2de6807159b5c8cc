"""The steps of distilling, from files to files."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import safetensors.numpy
import torch

from ..errors import SkipstreamError
from ..files import Examples, FileOptions, read_tweets
from ..recipes.base import Progress
from .consistency import train_consistency
from .labelling import Teachers, cleaned
from .pool import Pool, is_pool, read_pool, write_pool
from .student import Student, fit, lexicon_arrays, word_matrix
from .teacher import Teacher
from .vocabulary import choose_words

_MOST_CONSISTENCY_TEXTS = 800_000


def label_pool(
    files: Sequence[Path],
    file_options: FileOptions,
    examples: Examples,
    out: Path,
    *,
    teacher_folder: Path | None,
    word_count: int,
    progress: Progress,
    **settings: Any,
) -> None:
    """Fine-tune teachers on `examples`, and write the texts of `files` and variations on them as a pool."""
    pools = [file for file in files if file.is_file() and is_pool(file)]
    others = [file for file in files if file not in pools]
    tweets = [tweet.text for batch in read_tweets(others, file_options) for tweet in batch]
    texts = cleaned(read_pool(pools).originals() + tweets, examples.texts)
    labelled = list(dict(zip(examples.texts, examples.labels, strict=True)).items())
    random.Random(0).shuffle(labelled)
    if min(len(texts), len(labelled)) < 2 * settings["teachers"]:
        raise SkipstreamError(f"too few texts: {len(texts)} in the pool and {len(labelled)} labelled")
    words = choose_words([*texts, *examples.texts], word_count)
    teachers = Teachers(
        [text for text, _ in labelled], [label for _, label in labelled], texts, words, **settings
    )

    def parts() -> Iterator[Pool]:
        for fold in range(teachers.teachers):
            progress(f"Teacher {fold + 1} of {teachers.teachers}", fold / teachers.teachers)
            yield teachers.label(fold, teacher_folder if fold == 0 else None)

    write_pool(parts(), out)


def build_lexicon(
    files: Sequence[Path], out: Path, *, encoder: str, word_count: int, epochs: int, progress: Progress
) -> None:
    """Fit a window lexicon to the logits in some pools."""
    pool = read_pool(files)
    if not pool.originals():
        raise SkipstreamError("the pool has no texts")
    progress("Reading words", 0)
    words = choose_words(pool.originals(), word_count)
    torch.manual_seed(0)
    student = Student(Teacher(encoder).word_vectors(words))
    matrix = word_matrix(pool.texts, words)
    fit(
        student, matrix, pool.logits, epochs, lambda epoch, loss: progress(f"Loss {loss:.4f}", epoch / epochs)
    )
    train_consistency(student, pool.texts[:: len(pool.texts) // _MOST_CONSISTENCY_TEXTS + 1], words)
    out.write_bytes(safetensors.numpy.save(lexicon_arrays(student, words)))
