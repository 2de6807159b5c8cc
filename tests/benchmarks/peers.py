"""The classifiers that skipstream is compared with, each in its best set-up."""

import re
import sys
import tempfile
from pathlib import Path

from skipstream.core.tweets.files import read_examples
from tests.support import DATA

_TOKEN = re.compile(r"[@#]?\w+(?:'\w+)?|[^\w\s]")
_LINK = re.compile(r"https?://\S+")


def training_files():
    return [path for path in sorted((DATA / "semeval").glob("*.tsv")) if "2016test" not in path.name]


def tokenise(text):
    """fastText splits on spaces alone, so it needs this first."""
    return " ".join(_TOKEN.findall(_LINK.sub("url", text.lower())))


def train_fasttext():
    """fastText with bigrams, trained on the same tweets as the bundled model, and kept for the next run."""
    import fasttext

    saved = Path(sys.prefix) / "fasttext.bin"
    if not saved.exists():
        examples = read_examples(training_files())
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            lines = zip(examples.labels, examples.texts, strict=True)
            file.writelines(f"__label__{label} {tokenise(text)}\n" for label, text in lines)
            file.flush()
            fasttext.train_supervised(file.name, **FASTTEXT, thread=1, verbose=0).save_model(str(saved))
    return fasttext.load_model(str(saved))


FASTTEXT = {"wordNgrams": 2, "dim": 16, "bucket": 200_000, "epoch": 5, "lr": 0.3}
