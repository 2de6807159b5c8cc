"""Fuzzes the scanner and all that reads its tokens, with compiled code's bounds checked.

python -m tests.benchmarks.fuzz_scanner [SECONDS] [SEED]
"""

import tests.conftest  # noqa: F401 (turns the bounds check on, before numba loads)

# isort: split

import random
import sys
import time

import numpy as np

from skipstream.core import TrainOptions, load_model, train
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from tests.core import plain
from tests.core.examples import labelled_tweets

BATCH = 200
SCRAPS = [
    *plain.FRAGMENTS,
    *"http https : // / www . .com - _ & amp ; @ # ' n't w h ½ ㎡ ﷺ \u0301 \u200d �".split(),
]


def wild_text(rng):
    parts = []
    for _ in range(rng.choice((1, 4, 20, 60))):
        limit = rng.choice((0, 0, 0, 0x80, 0x3000, 0x110000))
        part = chr(rng.randrange(limit)) if limit else rng.choice(SCRAPS)
        parts.append(part * rng.choice((1,) * 30 + (3, 4, 70)))
    return "".join(parts)


def check(rng, models):
    tame = [plain.generated_text(rng) for _ in range(BATCH // 4)]
    texts = tame + [wild_text(rng) for _ in range(BATCH - len(tame))]
    tokens, place = scan(pack(texts)), rng.randrange(BATCH)
    for index, text in enumerate(tame):
        assert tokens.terms(index) == plain.terms(text), text
    for token in range(tokens.offsets[place], tokens.offsets[place + 1]):
        tokens.source(token)  # a span that cut a character in two would not decode
    for model in models:
        probabilities = model.predict_proba(texts)
        assert np.allclose(probabilities.sum(axis=1), 1)
        assert np.array_equal(probabilities[place], model.predict_proba([texts[place]])[0]), texts[place]


def main(seconds=600, seed=0):
    others = (TrainOptions(recipe="skipgram", n=3), TrainOptions(recipe="stem"))
    models = [load_model().with_corrections({"good": "negative", "@ann": "positive", "1": "neutral"})]
    models += [train(*labelled_tweets(), options) for options in others]
    rounds, deadline = 0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            check(random.Random(seed + rounds), models)
        except Exception as error:
            error.add_note(f"The seed was {seed + rounds}.")
            raise
        rounds += 1
    print("| Seconds | CPU seconds | Texts | Crashes |\n| ---: | ---: | ---: | ---: |")
    print(f"| {seconds} | {time.process_time():.0f} | {rounds * BATCH:,} | 0 |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
