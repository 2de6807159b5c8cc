"""The steps of distilling, from files to files."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import ftfy
import numpy as np
import safetensors.numpy
import torch

from ..errors import SkipstreamError
from ..files import Examples, FileOptions, read_tweets
from ..labels import label_indices
from ..recipes.base import Progress
from ..training.examples import text_keys
from .consistency import train_consistency
from .pool import VARIATION, Pool, is_pool, read_pool, write_pool
from .student import Student, fit, lexicon_arrays, word_matrix
from .teacher import Teacher
from .variations import Variations
from .vocabulary import choose_words

_LABELLED_SHARE = 0.3  # of the texts that variations start from, since these show the domain that matters
_MOST_CONSISTENCY_TEXTS = 800_000


def label_pool(
    files: Sequence[Path],
    file_options: FileOptions,
    examples: Examples,
    out: Path,
    *,
    teacher_folder: Path | None,
    word_count: int,
    encoder: str,
    teachers: int,
    variations: int,
    epochs: int,
    rate: float,
    progress: Progress,
) -> None:
    """Fine-tune teachers on `examples`, and write the texts of `files` and variations on them as a pool.

    Each teacher is trained without one fold of the examples, and labels the variations on that fold. So the
    lexicon cannot memorise an example's true label, and `train` can weigh it fairly on the same tweets.
    """
    pools = [file for file in files if file.is_file() and is_pool(file)]
    others = [file for file in files if file not in pools]
    tweets = [tweet.text for batch in read_tweets(others, file_options) for tweet in batch]
    texts = _new_texts(read_pool(pools).originals() + tweets, examples.texts)
    labelled = list(dict(zip(examples.texts, label_indices(examples.labels), strict=True)).items())
    random.Random(0).shuffle(labelled)
    if min(len(texts), len(labelled)) < 2 * teachers:
        raise SkipstreamError(f"too few texts: {len(texts)} in the pool and {len(labelled)} labelled")
    words = choose_words([*texts, *examples.texts], word_count)

    def parts() -> Iterator[Pool]:
        for fold in range(teachers):
            progress(f"Teacher {fold + 1} of {teachers}", fold / teachers)
            teacher = Teacher(encoder, seed=fold)
            kept = [pair for row, pair in enumerate(labelled) if row % teachers != fold]
            teacher.fine_tune(
                [text for text, _ in kept], np.array([label for _, label in kept]), epochs, rate
            )
            if teacher_folder and fold == 0:
                teacher.save(teacher_folder)
            held_out, own = [text for text, _ in labelled[fold::teachers]], texts[fold::teachers]
            copies = max(1, round(_LABELLED_SHARE / (1 - _LABELLED_SHARE) * len(own) / len(held_out)))
            made = list(islice(Variations(held_out * copies + own, words, fold), variations // teachers))
            yield Pool(["pool"] * len(own) + [VARIATION] * len(made), teacher.logits(own + made), own + made)
            del teacher  # or two would be on the GPU at once

    write_pool(parts(), out)


def _new_texts(texts: Sequence[str], labelled: Sequence[str]) -> list[str]:
    """The distinct texts that are not among the labelled ones, with garbled characters mended."""
    mended = [text if text.isascii() else ftfy.fix_encoding(text) for text in texts]
    keys, firsts = np.unique(text_keys(mended), return_index=True)
    return [mended[row] for row in np.sort(firsts[~np.isin(keys, text_keys(labelled))])]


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
