"""Recipe stem against VADER, on one core, on tweets that it meets for the first time."""

import argparse
import time

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from skipstream.core.evaluation import measure
from skipstream.core.model import Model
from skipstream.core.options import TrainOptions
from skipstream.core.training import train
from skipstream.core.tweets.files import read_examples
from tests.support import DATA


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tweets", type=int, default=20_632)
    size = parser.parse_args().tweets
    corpus, test = (read_examples([DATA / f"semeval/twitter-2016{name}-A.tsv"]) for name in ("train", "test"))
    file = train(corpus.texts, corpus.labels, TrainOptions(recipe="stem")).to_bytes()
    analyser = SentimentIntensityAnalyzer()

    def vader(texts):
        scores = (analyser.polarity_scores(text)["compound"] for text in texts)
        return ["positive" if s >= 0.05 else "negative" if s <= -0.05 else "neutral" for s in scores]

    print("| Classifier | CPU µs a tweet | F1-PN |\n| --- | --- | --- |")
    # A model is loaded anew for each run, so its spelling cache starts empty.
    for name, fresh in {"stem": lambda: Model(file).predict, "VADER": lambda: vader}.items():
        seconds = []
        for predict in (fresh() for _ in range(3)):
            start = time.process_time()
            labels = predict(test.texts[:size])
            seconds.append(time.process_time() - start)
        f1_pn = measure(test.labels[:size], labels).f1_pn
        print(f"| {name} | {min(seconds) / len(labels) * 1e6:.1f} | {f1_pn:.3f} |")


if __name__ == "__main__":
    main()
