"""Accuracy and speed of each recipe and each peer, on one core, in one run."""

import argparse
import math
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

from skipstream.core import Model, TrainOptions, load_model, train
from skipstream.core.files import FileOptions, read_examples
from skipstream.core.training.evaluation import calibration_error, measure
from tests.benchmarks import peers
from tests.support import DATA

TEST_SETS = ["semeval/twitter-2016test-A", "other/sentistrength", "other/tweet-sentiment-extraction"]
FASTTEXT = "fastText, text already tokenised"


def contestants():
    """For each name: what makes a fresh `predict`, what prepares a text for it, and what reads its answer."""
    corpus, fasttext = peers.training_set(), peers.train_fasttext()
    files = {"skipstream `default`": load_model().to_bytes()}
    for recipe, classifier in (("skipgram", None), ("skipgram", "mnb"), ("stem", None)):
        name = f"skipstream `{recipe}`" + (f", {classifier.upper()}" if classifier else "")
        files[name] = train(
            corpus.texts, corpus.labels, TrainOptions(recipe=recipe, classifier=classifier)
        ).to_bytes()
    # Models are loaded anew for each round, so that stem's spelling cache starts empty.
    found = {name: (lambda file=file: Model(file).predict, str, list) for name, file in files.items()}
    found[FASTTEXT] = (lambda: fasttext.predict, peers.tokenise, lambda out: [best[9:] for (best,) in out[0]])
    for name, predict in {
        "TF-IDF, LinearSVC": peers.tf_idf(corpus).predict,
        "VADER": peers.thresholded(peers.vader_score()),
        "TextBlob": peers.thresholded(peers.textblob_score()),
    }.items():
        found[name] = (lambda predict=predict: predict, str, list)
    return found


def microseconds(entries, texts, rounds):
    """The best round of each. Rounds alternate, so that a busy moment falls on all alike."""
    prepared = {name: [prepare(text) for text in texts] for name, (_, prepare, _) in entries.items()}
    best = dict.fromkeys(entries, math.inf)
    for done in range(rounds):
        for name, (fresh, _, _) in entries.items():
            if done < 3 or best[name] < 10:
                predict = fresh()
                predict(["no me gusta nada"])  # the first text to be glossed loads the glosses
                start = time.process_time()
                predict(prepared[name])
                best[name] = min(best[name], (time.process_time() - start) / len(texts) * 1e6)
    return best


def draw(points, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for name, (rate, recall) in points.items():
        ours = name.startswith("skipstream")
        axes.scatter(rate, recall, s=60, color="#0b7285" if ours else "#868e96")
        place = {"xytext": (0, -15 if "stem" in name else 8), "textcoords": "offset points", "ha": "center"}
        axes.annotate(name.replace("`", "").removesuffix(", text already tokenised"), (rate, recall), **place)
    axes.set(xscale="log", xlabel="Tweets a second on one core", ylabel="Average recall on SemEval-2016")
    axes.margins(0.18, 0.12)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--chart", type=Path, help="draw accuracy against speed in this file")
    arguments = parser.parse_args()
    threadpool_limits(1)
    tests = [read_examples([DATA / f"{name}.tsv"], FileOptions(report=len)) for name in TEST_SETS]
    entries, points = contestants(), {}
    times = microseconds(entries, tests[0].texts, arguments.rounds)

    print("| Classifier | 2016test AvgRec | F1-PN | SentiStrength AvgRec | Extraction AvgRec ", end="")
    print("| µs a tweet | Against fastText |\n| --- |" + " ---: |" * 6)
    for name, (fresh, prepare, read) in entries.items():
        scores = [measure(test.labels, read(fresh()([*map(prepare, test.texts)]))) for test in tests]
        figures = [scores[0].avg_recall, scores[0].f1_pn, scores[1].avg_recall, scores[2].avg_recall]
        cells = [
            *(f"{figure:.3f}" for figure in figures),
            f"{times[name]:.2f}",
            f"{times[FASTTEXT] / times[name]:.2f}x",
        ]
        print(f"| {name} | {' | '.join(cells)} |")
        if "MNB" not in name:  # it would hide the SVM
            points[name] = 1e6 / times[name], scores[0].avg_recall

    error = calibration_error(tests[0].labels, load_model().predict_proba(tests[0].texts))
    print(f"\nExpected calibration error of `default` on 2016test: {error:.3f}")
    training, test = (read_examples([DATA / f"other/financial-{part}.tsv"]) for part in ("train", "test"))
    models = train(training.texts, training.labels), peers.tf_idf(training)
    ours, theirs = (measure(test.labels, model.predict(test.texts)).macro_f1 for model in models)
    print(f"Macro-F1 on financial tweets, trained on them: `default` {ours:.3f}, TF-IDF {theirs:.3f}")
    if arguments.chart:
        draw(points, arguments.chart)


if __name__ == "__main__":
    main()
