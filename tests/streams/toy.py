"""Made-up tweets whose label follows from one word, and small models trained on them."""

import random
from functools import cache

from skipstream.core import TrainOptions, train

WORDS = {
    "negative": ["awful", "hate", "broken", "worst", "sick", "rage"],
    "neutral": ["tuesday", "meeting", "report", "schedule", "update", "agenda"],
    "positive": ["great", "love", "wonderful", "best", "happy", "superb"],
}
# Another trade's words, which no model here has seen.
JARGON = {"negative": ["zorp", "blick"], "neutral": ["quon", "trell"], "positive": ["vash", "plim"]}
_FILLER = "the a this that my our today again really just phone game show train city lunch is was and so"


def toy_tweets(count, seed=0, words=WORDS, filler=_FILLER):
    """Texts and their labels."""
    rng = random.Random(seed)
    filler = filler.split()
    labels = [list(words)[number % len(words)] for number in range(count)]
    texts = [
        " ".join([*rng.sample(filler, 4), rng.choice(words[label]), *rng.sample(filler, 3)])
        for label in labels
    ]
    return texts, labels


@cache
def toy_model(seed=0, language="en"):
    return train(
        *toy_tweets(150, seed), TrainOptions(recipe="skipgram", language=language, n=1, k=0, seed=seed)
    )


def write_tsv(path, texts, labels):
    rows = zip(labels, texts, strict=True)
    path.write_text("".join(f"{number}\t{label}\t{text}\n" for number, (label, text) in enumerate(rows, 100)))
    return path
