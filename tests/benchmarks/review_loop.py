"""A new domain, end to end: stream financial tweets, label those sent for review, retrain, and test."""

import random
import tempfile
from pathlib import Path

import click
import numpy as np

from skipstream.core import load_model
from skipstream.core.evaluation import measure
from skipstream.core.files import read_examples
from skipstream.core.labels import LABELS
from skipstream.streams.models.registry import Registry
from skipstream.streams.review.feedback import open_questions
from tests.benchmarks.peers import training_files
from tests.streams.cluster import environment, new_connection, running_broker
from tests.streams.workers import Worker, wait_committed
from tests.support import DATA, skipstream

STREAM, TEST = DATA / "other" / "financial-train.tsv", DATA / "other" / "financial-test.tsv"
BUDGET = 200 * 3600  # 200 tweets a second


def review(connection, folder, strategy, count=1000, shuffled=False):
    """Stream the file, and press the keys of the true labels for the first tweets that `label` shows."""
    skipstream("replay", STREAM, env=environment(connection))
    with Worker(connection, folder, "--review-budget", BUDGET, "--review-strategy", strategy) as worker:
        wait_committed(connection, worker)
        worker.wait_for(lambda: worker.metric("skipstream_reviews_queued_total") >= count)
        worker.stop()
    examples = read_examples([STREAM])
    truth = dict(zip(examples.texts, examples.labels, strict=True))
    keys = [str(LABELS.index(truth[question.text]) + 1) for question in open_questions(connection)[:count]]
    if shuffled:
        random.Random(0).shuffle(keys)
    skipstream("label", input="".join(keys), env=environment(connection))


def tested(model):
    examples = read_examples([TEST])
    return measure(examples.labels, model.predict(examples.texts))


def retrained(connection, files):
    """Whether `retrain` published, and the test scores of the model that is then active."""
    process = skipstream("retrain", *files, env=environment(connection), check=False)
    assert process.returncode == 0 or "not published" in process.stderr, process.stderr
    registry = Registry(connection)
    scores = tested(registry.active_model("en"))
    if published := process.returncode == 0:
        registry.rollback()
    return published, scores


def print_row(labels, job, results):
    tries = [published for published, _ in results if published is not None]
    cells = [labels, job, f"{sum(tries)} of {len(tries)}" if tries else "-"]
    for name in ("accuracy", "macro_f1", "avg_recall"):
        values = [getattr(scores, name) for _, scores in results]
        cells.append(
            f"{np.mean(values):.3f}" + (f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else "")
        )
    print("|", " | ".join(cells), "|", flush=True)


@click.command(help=__doc__)
@click.option("--repeats", default=3, help="Of the random choice.")
def main(repeats):
    arms = [
        ("least sure", "uncertainty-confidence", False, 1),
        ("random", "random", False, repeats),
        ("least sure, labels shuffled", "uncertainty-confidence", True, 1),
    ]
    jobs = {"`retrain`": [], "`retrain` with SemEval's files": training_files()}
    print("| 1,000 labels | Job | Published | Accuracy | Macro-F1 | AvgRec |\n" + "| --- " * 6 + "|")
    print_row("none", f"bundled model {load_model().version}", [(None, tested(load_model()))])
    with tempfile.TemporaryDirectory() as folder, running_broker() as address:
        for name, strategy, shuffled, runs in arms:
            results = []
            for _ in range(runs):
                connection = new_connection(address)
                review(connection, Path(folder), strategy, shuffled=shuffled)
                results.append([retrained(connection, files) for files in jobs.values()])
            for job, own in zip(jobs, zip(*results, strict=True), strict=True):
                print_row(name, job, own)


if __name__ == "__main__":
    main()
