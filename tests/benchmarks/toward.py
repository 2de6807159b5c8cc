"""The scores and the cost of sentiment toward a topic: `python -m tests.benchmarks.toward [MODEL]`."""

import random
import sys
import time

import numpy as np

from skipstream.core import load_model
from skipstream.core.distill.toward_set import named, read_written
from skipstream.core.files import FileOptions, read_examples
from skipstream.core.labels import LABELS
from skipstream.core.model.labelling import label_tweets
from skipstream.core.model.toward import label_toward
from skipstream.core.search.topics import mentions_of, term_queries
from skipstream.core.training.evaluation import measure
from skipstream.core.training.subtasks import MEASURES, score_model
from tests.support import DATA, ROOT

FOLDER = ROOT / "teaching" / "toward"


def written(model):
    names = (FOLDER / "names.txt").read_text("utf-8").splitlines()
    pairs = named(read_written(FOLDER / "held-out.tsv"), names, random.Random(0))
    texts, topics, labels, kinds, _ = map(np.array, zip(*pairs, strict=True))
    right = np.array([model.predict(texts), model.toward(texts, topics)]) == np.take(LABELS, labels)
    print("| Kind | Pairs | Tone | Toward |\n| --- | ---: | ---: | ---: |")
    for kind, rows in [*((kind, kinds == kind) for kind in np.unique(kinds)), ("all", kinds == kinds)]:
        tone, toward = right[:, rows].mean(axis=1)
        print(f"| {kind.replace('_', ' ')} | {rows.sum():,} | {tone:.0%} | {toward:.1%} |")


def public(model):
    print("\n| Macro-F1 | Tone | Toward |\n| --- | ---: | ---: |")
    for name in ("mams-dev", "newsmtsc-dev", "twitter-2016test-CE"):
        examples = read_examples([DATA / "toward" / f"{name}.tsv"], FileOptions(report=lambda _: None))
        tone = measure(examples.labels, model.predict(examples.texts))
        print(f"| {name} | {tone.macro_f1:.3f} | {score_model(model, examples).macro_f1:.3f} |")
    for subtask in MEASURES:
        print(score_model(model, examples, subtask))
    return examples


def cost(model, examples):
    labelled = label_tweets(model, examples.tweets)
    mentions = mentions_of(term_queries(examples.topics), labelled.tokens.batch)
    seconds = []
    for _ in range(20):
        start = time.thread_time()
        label_toward(labelled, mentions)
        seconds.append(time.thread_time() - start)
    print(f"\n{1e6 * min(seconds) / len(mentions.rows):.1f} µs of CPU for each post and topic, at best of 20")


if __name__ == "__main__":
    model = load_model(*sys.argv[1:])
    written(model)
    cost(model, public(model))
