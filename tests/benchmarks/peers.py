"""The classifiers that skipstream is compared with, each in its best set-up.

Each is class-balanced or has its thresholds fitted, on the tweets that the bundled model was trained on.
"""

import random
import re
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

from tests.support import DATA

# The fastest that lose no accuracy on a held-out sixth of the training tweets. The defaults are slower.
FASTTEXT = {"wordNgrams": 2, "dim": 16, "bucket": 200_000, "epoch": 2, "lr": 0.3}
_TOKEN = re.compile(r"[@#]?\w+(?:'\w+)?|[^\w\s]")
_LINK = re.compile(r"https?://\S+")


def training_files():
    return [path for path in sorted((DATA / "semeval").glob("*.tsv")) if "2016test" not in path.name]


@cache
def training_set():
    from skipstream.core.files import read_examples

    return read_examples(training_files())


def tokenise(text):
    """fastText splits on spaces alone, so it needs this first."""
    return " ".join(_TOKEN.findall(_LINK.sub("url", text.lower())))


def balanced_lines(texts, labels):
    """fastText has no class weights, so the rarer labels are repeated."""
    rng, counts, lines = random.Random(0), Counter(labels), []
    for text, label in zip(texts, labels, strict=True):
        copies = int(max(counts.values()) / counts[label] + rng.random())
        lines += [f"__label__{label} {tokenise(text)}\n"] * copies
    rng.shuffle(lines)
    return lines


def train_fasttext():
    """Kept for the next run, and for the peers that run in processes of their own."""
    import fasttext

    saved = Path(sys.prefix) / "fasttext.bin"
    if not saved.exists():
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.writelines(balanced_lines(training_set().texts, training_set().labels))
            file.flush()
            fasttext.train_supervised(file.name, **FASTTEXT, thread=1, verbose=0).save_model(str(saved))
    return fasttext.load_model(str(saved))


def tf_idf(examples):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    return make_pipeline(words, LinearSVC(class_weight="balanced")).fit(examples.texts, examples.labels)


def vader_score():
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyser = SentimentIntensityAnalyzer()
    return lambda text: analyser.polarity_scores(text)["compound"]


def textblob_score():
    from textblob.en import polarity

    return polarity


def thresholded(score):
    """A `predict` from a score, cut where average recall on training tweets is highest."""
    import numpy as np

    scores = np.array([score(text) for text in training_set().texts[::3]])
    labels, cuts = np.array(training_set().labels[::3]), np.arange(0.025, 0.9, 0.025)
    negative, neutral, positive = (scores[labels == label] for label in ("negative", "neutral", "positive"))
    low = -max(cuts, key=lambda cut: (negative <= -cut).mean() - (neutral <= -cut).mean())
    high = max(cuts, key=lambda cut: (positive >= cut).mean() - (neutral >= cut).mean())
    return lambda texts: [
        "negative" if value <= low else "positive" if value >= high else "neutral"
        for value in map(score, texts)
    ]
