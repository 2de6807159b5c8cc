"""`predict` on other kinds of text and of call, start-up, and training as the data grows."""

import os
import random
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from skipstream.core import load_model
from skipstream.core.distill.pool import read_pool
from skipstream.core.labels import LABELS
from skipstream.core.model.labelling import label_tweets
from skipstream.core.tweet import Tweet
from tests.benchmarks import peers
from tests.support import DATA, SKIPSTREAM

EMOJI = ["😂", "😭", "❤️", "🔥", "👍🏽", "🙄", "🎉", "💀", "🥺", "🇺🇸"]


def best_seconds(*jobs, rounds=7):
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def predicting(pool):
    rng, model, fasttext = random.Random(0), load_model(), peers.train_fasttext()
    sample = rng.sample(pool.texts, 50_000)
    kinds = {
        "The pool's texts": sample,
        "Eight emoji a post": [f"{text[:50]} {''.join(rng.choices(EMOJI, k=8))}" for text in sample],
        "Posts of 10,000 characters": [
            " ".join(sample[start : start + 200])[:10_000] for start in range(0, 50_000, 200)
        ],
    }
    print("| `predict` on | µs a text | Peer | Its µs | Ratio |\n| --- | ---: | --- | ---: | ---: |")

    def row(name, count, ours, peer, theirs):
        ours, theirs = (seconds / count * 1e6 for seconds in best_seconds(ours, theirs))
        print(f"| {name} | {ours:.2f} | {peer} | {theirs:.2f} | {theirs / ours:.2f}x |")

    for name, texts in kinds.items():
        tokenised = [*map(peers.tokenise, texts)]
        row(name, len(texts), partial(model.predict, texts), "fastText", partial(fasttext.predict, tokenised))
    few, vader = peers.training_set().texts[::10], peers.vader_score()
    row(
        "One tweet a call",
        len(few),
        lambda: [model.predict([text]) for text in few],
        "VADER",
        lambda: [*map(vader, few)],
    )
    # Only a tag can name the last two languages, so the same texts serve for all three.
    models = {language: load_model() for language in ("en", "eo", "eu")}
    one, three = (
        [Tweet("1", text, rng.choice(tags)) for text in sample[:6000]] for tags in (["en"], list(models))
    )
    row(
        "A batch in three languages",
        6000,
        partial(label_tweets, models, three),
        "in one",
        partial(label_tweets, models, one),
    )
    row(
        "`model.label`",
        len(sample),
        partial(model.label, sample),
        "`predict`",
        partial(model.predict, sample),
    )
    many = sample * 4
    row(
        "Two threads",
        len(many),
        partial(model.predict, many, threads=2),
        "one thread",
        partial(model.predict, many),
    )


def run(*arguments, text=None, **variables):
    """Wall seconds and peak megabytes of one command."""
    start = time.perf_counter()
    quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # GNU time's own child, because a child of this process would inherit its peak.
    with tempfile.NamedTemporaryFile("r") as report:
        command = ["time", "-f", "%M", "-o", report.name, *SKIPSTREAM, *map(str, arguments)]
        process = subprocess.Popen(command, env=os.environ | variables, **quiet)
        process.communicate(text)
        assert process.returncode == 0, arguments
        return time.perf_counter() - start, int(report.read()) / 1024


def commands(pool, folder):
    onefold, tenfold, model = folder / "onefold.tsv", folder / "tenfold.tsv", folder / "model"
    chosen = random.Random(0).sample(range(len(pool.texts)), 10 * len(peers.training_set().texts))
    tenfold.write_text(
        "".join(f"{at}\t{LABELS[pool.logits[at].argmax()]}\t{pool.texts[at]}\n" for at in chosen)
    )
    onefold.write_text("\n".join(tenfold.read_text().split("\n")[: len(chosen) // 10]))
    line, corpus = b"love it\n", peers.training_files()
    cases = {
        "`--help`": (5, lambda: run("--help")),
        "`classify`, one line": (5, lambda: run("classify", text=line)),
        "The same on a first run, which compiles": (
            1,
            lambda: run("classify", text=line, NUMBA_CACHE_DIR=str(folder)),
        ),
        "`explain`": (3, lambda: run("explain", "love it")),
        "`evaluate`, 20,632 tweets": (2, lambda: run("evaluate", DATA / "semeval/twitter-2016test-A.tsv")),
        "`train`, 29,702 tweets": (2, lambda: run("train", *corpus, "--out", model)),
        "`train`, as many from the pool": (1, lambda: run("train", onefold, "--out", model)),
        "`train`, ten times as many from the pool": (1, lambda: run("train", tenfold, "--out", model)),
        "`train --recipe skipgram`": (
            2,
            lambda: run("train", *corpus, "--out", model, "--recipe", "skipgram"),
        ),
        "`train --recipe stem`": (1, lambda: run("train", *corpus, "--out", model, "--recipe", "stem")),
    }
    print("\n| Command | Seconds | Peak MB |\n| --- | ---: | ---: |")
    for name, (rounds, case) in cases.items():
        print("| {} | {:.2f} | {:.0f} |".format(name, *min(case() for _ in range(rounds))), flush=True)


if __name__ == "__main__":
    texts = read_pool([DATA / "pool/model-labelled.tsv.xz"])
    predicting(texts)
    with tempfile.TemporaryDirectory() as scratch:
        commands(texts, Path(scratch))
