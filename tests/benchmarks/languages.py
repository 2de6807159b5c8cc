"""The bundled model on real tweets in five languages, and what 300 of a language's own labels add."""

import argparse
import tempfile
from types import SimpleNamespace

import numpy as np
from sklearn.metrics import f1_score

from skipstream.core import load_model, train
from skipstream.core.files import FileOptions, read_examples
from skipstream.core.model import bundled_model
from skipstream.core.model.labelling import label_tweets
from skipstream.core.training.evaluation import calibration_error
from skipstream.core.tweet import Tweet
from tests.benchmarks import peers
from tests.support import DATA

LABELS, DRAWS = 300, 3
NET = {"negative": -1, "neutral": 0, "positive": 1}


def macro_f1(true, predicted):
    """A skipped tweet counts as wrong."""
    return f1_score(true, [label or "" for label in predicted], labels=list(NET), average="macro")


def fasttext_labels(taught, texts):
    import fasttext

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(peers.balanced_lines(taught.texts, taught.labels))
        file.flush()
        settings = peers.FASTTEXT | {"epoch": 50, "lr": 0.5, "minn": 3, "maxn": 5}  # few tweets need more
        model = fasttext.train_supervised(file.name, **settings, thread=1, verbose=0)
    return [best.removeprefix("__label__") for (best,) in model.predict(list(map(peers.tokenise, texts)))[0]]


def taught_scores(texts, labels, seed):
    """Each learner's macro-F1 on the tweets that it was not taught. Ours serves beside the bundled model."""
    drawn, rest = np.split(np.random.default_rng(seed).permutation(len(texts)), [LABELS])
    taught = SimpleNamespace(texts=texts[drawn].tolist(), labels=labels[drawn].tolist())
    unseen = texts[rest].tolist()
    own = train(taught.texts, taught.labels)
    labelled = label_tweets({"en": bundled_model(), own.language: own}, [Tweet("0", text) for text in unseen])
    answers = (
        [[*NET, None][label] for label in labelled.labels],
        peers.tf_idf(taught).predict(unseen),
        fasttext_labels(taught, unseen),
    )
    return [macro_f1(labels[rest], predicted) for predicted in answers]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-labels", action="store_true", help="train nothing")
    draws = 0 if parser.parse_args().no_labels else DRAWS
    model, rows = load_model(), {}
    for language in model.languages[1:]:
        examples = read_examples([DATA / f"languages/{language}-dev.tsv"], FileOptions(report=len))
        texts, labels = np.array(examples.texts, object), np.array(examples.labels)
        predicted = model.label(texts)["label"]
        taught = [taught_scores(texts, labels, seed) for seed in range(draws)]
        rows[language] = [
            model.identify(texts).count(language) / len(texts),
            macro_f1(labels, predicted),
            calibration_error(labels, model.predict_proba(texts)),
            np.mean([NET[own] - NET[true] for own, true in zip(predicted, labels, strict=True) if own]),
            *(np.mean(taught, axis=0) if draws else []),
        ]
    print("| | Recognised | Macro-F1 | Calibration error | Error of net sentiment |", end="")
    print(f" With {LABELS} labels | TF-IDF | fastText |" * bool(draws))
    for name, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        print(f"| {name} | {' | '.join(f'{figure:.3f}' for figure in row)} |")

    english = read_examples([DATA / "semeval/twitter-2016test-A.tsv"], FileOptions(report=len))
    for own in model, model.with_languages(["en"]):
        languages, score = (
            own.identify(english.texts),
            macro_f1(english.labels, own.label(english.texts)["label"]),
        )
        skipped, others = languages.count(None), len(languages) - languages.count("en")
        print(
            f"2016test, read in {own.languages}: macro-F1 {score:.4f}; of {len(languages):,} tweets, ", end=""
        )
        print(f"{skipped} skipped and {others - skipped} read in another language")


if __name__ == "__main__":
    main()
