"""What a user's own labels buy, on the financial tweets. It needs no broker.

The peers are class-balanced, with settings chosen within the training file. Labels are drawn from that
file, and every score is on the test file.
"""

import tempfile
from functools import cache
from itertools import cycle, permutations

import click
import msgspec
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from threadpoolctl import threadpool_limits

from skipstream.core import TrainOptions, train
from skipstream.core.files import FileOptions, read_examples
from skipstream.core.labels import LABELS
from skipstream.core.model import bundled_model
from skipstream.core.model.labelling import label_tweets
from skipstream.core.training.evaluation import measure
from skipstream.core.training.examples import examples_of
from skipstream.core.training.proposal import propose
from skipstream.streams.models.review_queue import ReviewQueue, in_asking_order
from skipstream.streams.schemas import Question
from tests.benchmarks import peers
from tests.support import DATA

DRAWS = {100: 10, 200: 20, 500: 10, 1000: 5, 2000: 3, 5000: 2}  # labels, and how often they are drawn
FASTTEXT = {"dim": 16, "epoch": 25, "lr": 1.0}  # pairs of words, and pieces of them, did no better


@cache
def financial(part):
    return read_examples([DATA / "other" / f"financial-{part}.tsv"], FileOptions(report=len))


def shuffled(seed):
    examples = examples_of(financial("train").texts, financial("train").labels)
    return [examples[row] for row in np.random.default_rng(seed).permutation(len(examples))]


def columns(examples):
    return [each.text for each in examples], [each.label for each in examples]


def tested(predict):
    return measure(financial("test").labels, predict(financial("test").texts))


def mean(results, name):
    return np.mean([getattr(scores, name) for scores in results])


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def tf_idf(texts, labels):
    """Words and letters together."""
    words = TfidfVectorizer(
        preprocessor=peers.tokenise, token_pattern=r"\S+", ngram_range=(1, 2), sublinear_tf=True
    )
    letters = TfidfVectorizer(
        preprocessor=peers.tokenise, analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True
    )
    classifier = LogisticRegression(C=10, class_weight="balanced", max_iter=300)
    return make_pipeline(make_union(words, letters), classifier).fit(texts, labels).predict


def fasttext(texts, labels):
    import fasttext

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(peers.balanced_lines(texts, labels))
        file.flush()
        model = fasttext.train_supervised(file.name, **FASTTEXT, thread=1, verbose=0)
    return lambda texts: [best[9:] for (best,) in model.predict([*map(peers.tokenise, texts)])[0]]


def curve():
    heading(
        "Labels",
        "Draws",
        "skipstream",
        "TF-IDF, logistic regression",
        "fastText",
        "Share error: negative, neutral, positive",
    )

    def gaps(results):
        errors = [
            [abs(share.predicted - share.true) for share in scores.shares.values()] for scores in results
        ]
        return ", ".join(f"{100 * gap:.1f}" for gap in np.mean(errors, axis=0))

    bundled = [tested(bundled_model().predict)]
    row(0, "", f"{bundled[0].macro_f1:.3f}", "", "", gaps(bundled))
    for count, draws in DRAWS.items():
        drawn = [columns(shuffled(seed)[:count]) for seed in range(draws)]
        learners = lambda *examples: train(*examples).predict, tf_idf, fasttext
        results = [[tested(learn(*examples)) for examples in drawn] for learn in learners]
        row(f"{count:,}", draws, *(f"{mean(own, 'macro_f1'):.3f}" for own in results), gaps(results[0]))


def queued(strategy, seed):
    """What a worker would send for review, were the training file its stream."""
    tweets = financial("train").tweets
    queue = ReviewQueue(3600, strategy, seed=seed)
    queue.offer(label_tweets(bundled_model(), tweets))
    return [msgspec.json.decode(value, type=Question) for now in range(2001) for _, value in queue.due(now)]


def mix():
    """The random row takes the mix's own random questions, so that the two differ only by the picking."""
    truth = dict(zip(financial("train").texts, financial("train").labels, strict=True))
    orders = {
        "`mix`": lambda seed: in_asking_order(queued("mix", seed)),
        "`random`": lambda seed: in_asking_order([each for each in queued("mix", seed) if each.random]),
        "`uncertainty-confidence`": lambda seed: queued("uncertainty-confidence", seed),
    }
    heading("Strategy", "200 labels", "1,000 labels")
    for name, order in orders.items():
        results = {200: [], 1000: []}
        for seed in range(5):
            questions, stream = order(seed), columns(shuffled(seed)[:3000])[0]
            for count, own in results.items():
                texts, random = zip(*((each.text, each.random) for each in questions[:count]), strict=True)
                labels = [truth[text] for text in texts]
                own.append(
                    tested(
                        train(texts, labels, start=bundled_model(), random=random, unlabelled=stream).predict
                    )
                )
        row(name, *(f"{mean(own, 'macro_f1'):.3f}" for own in results.values()))


def trial(active, draws, test, stream=()):
    """The cells for how many of these sets of labels were published, and what those models gained."""
    before, gains = measure(columns(test)[1], active.predict(columns(test)[0])), []
    for drawn in draws:
        model, comparison = propose(active, drawn, TrainOptions(), stream=stream).against(active)
        if not comparison.objection:
            after = measure(columns(test)[1], model.predict(columns(test)[0]))
            gains.append((after.macro_f1 - before.macro_f1, after.accuracy - before.accuracy))
    cells = [f"{min(gain):+.3f}, {np.mean(gain):+.3f}" for gain in zip(*gains, strict=True)]
    return f"{len(gains)} of {len(draws)}", *(cells or ["", ""])


def sampled(pool, count, draws):
    generators = map(np.random.default_rng, range(draws))
    return [[pool[place] for place in each.choice(len(pool), count, replace=False)] for each in generators]


def swapped(draws):
    """The draws take the three swaps of a pair and the two rotations in turn."""
    orders = cycle(list(permutations(LABELS))[1:])
    return [
        [each._replace(label=names[LABELS.index(each.label)]) for each in drawn]
        for drawn, names in zip(draws, orders, strict=False)
    ]


def mislabelled(draws):
    labels = (np.random.default_rng(0).permutation(columns(drawn)[1]).tolist() for drawn in draws)
    return [examples_of(columns(drawn)[0], own) for drawn, own in zip(draws, labels, strict=True)]


GAINS = "Published", "Macro-F1 gained: least, mean", "Accuracy gained: least, mean"


def gate():
    examples, test = shuffled(0), examples_of(financial("test").texts, financial("test").labels)
    own, rest = train(*columns(examples[:5000])), examples[5000:]
    wrong = [
        each._replace(is_feedback=True, random=False)
        for each, label in zip(rest, own.predict(columns(rest)[0]), strict=True)
        if label != each.label
    ]
    heading("Active model", "New labels", *GAINS)
    for active_name, active, name, draws in [
        ("bundled", bundled_model(), "300 random", sampled(examples, 300, 20)),
        ("bundled", bundled_model(), "300, swapped or rotated", swapped(sampled(examples, 300, 10))),
        ("bundled", bundled_model(), "300, shuffled", mislabelled(sampled(examples, 300, 5))),
        ("5,000 labels", own, "200 random", sampled(rest, 200, 10)),
        ("5,000 labels", own, "3,000 random", sampled(rest, 3000, 1)),
        ("5,000 labels", own, "200 that it gets wrong", sampled(wrong, 200, 2)),
    ]:
        row(active_name, name, *trial(active, draws, test, columns(rest)[0]))


def domains():
    """The gate on other sets: labels come from one half of each, and scores from the other."""

    def labelled(pattern):
        """Of a text's labels toward several topics, the last counts."""
        lines = [line for file in sorted(DATA.glob(pattern)) for line in file.read_text("utf-8").split("\n")]
        labels = {cells[-1]: cells[-2] for line in lines if len(cells := line.rstrip().split("\t")) > 2}
        examples = examples_of(list(labels), labels.values())
        return sampled(examples, len(examples), 1)[0]

    semeval = train(*columns(labelled("semeval/*2013train*")), TrainOptions(from_scratch=True, balanced=True))
    heading("Active model", "300 labels from", *GAINS, "Published if swapped")
    for active_name, active, name, pattern in [
        ("SemEval 2013", semeval, "SemEval 2016's training set", "semeval/*2016train*"),
        ("bundled", bundled_model(), "MAMS", "toward/mams-train*"),
        ("bundled", bundled_model(), "DynaSent", "other/dynasent-dev.tsv"),
        ("bundled", bundled_model(), "SentiStrength", "other/sentistrength.tsv"),
        ("bundled", bundled_model(), "Tweet Sentiment Extraction", "other/tweet-sentiment-extraction.tsv"),
    ]:
        examples = labelled(pattern)
        draws, test = sampled(examples[::2], 300, 10), examples[1::2]
        row(active_name, name, *trial(active, draws, test), trial(active, swapped(draws[:5]), test)[0])


TABLES = {"curve": curve, "mix": mix, "gate": gate, "domains": domains}


@click.command(help=__doc__)
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
def main(tables):
    threadpool_limits(1)
    print(f"Bundled model {bundled_model().version}")
    for name in tables or TABLES:
        TABLES[name]()


if __name__ == "__main__":
    main()
