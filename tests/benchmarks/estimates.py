"""How often an interval holds people's figure: `python -m tests.benchmarks.estimates`."""

import numpy as np

from skipstream.core import load_model
from skipstream.core.files import FileOptions, read_examples
from skipstream.core.labels import LABELS
from skipstream.core.report.estimates import Checks, Posts, estimate
from tests.support import DATA

TOPICS, LABELLED = 6, 300


def topics_of(*patterns):
    """For each topic, the model's values and people's, oldest first."""
    paths = [path for pattern in patterns for path in sorted((DATA / "toward").glob(pattern))]
    read = read_examples(paths, FileOptions(report=lambda _: None))
    predicted, given = (
        np.array([LABELS.index(label) - 1 for label in labels])
        for labels in (load_model().toward(read.texts, read.topics), read.labels)
    )
    order = np.argsort([int(id) for id in read.ids])
    values, names = np.stack([predicted, given])[:, order], np.array(read.topics)[order]
    return [values[:, names == name] for name in sorted(set(read.topics)) if np.sum(names == name) >= 8]


def allowances(topics):
    """Each topic weighs as much as it has posts. What chance explains is taken out."""
    errors = [given - predicted for predicted, given in topics]
    sizes, means = np.array([len(own) for own in errors]), np.array([own.mean() for own in errors])
    noises = np.array([own.var(ddof=1) for own in errors])
    halves = np.array([own[: len(own) // 2].mean() - own[len(own) // 2 :].mean() for own in errors])
    shared = np.average(means, weights=sizes)
    own = np.average((means - shared) ** 2 - noises / sizes, weights=sizes)
    drift = np.average(halves**2 - 4 * noises / sizes, weights=sizes)
    post = np.average(noises, weights=sizes)
    return {"shared": abs(shared), "own": own**0.5, "post": post**0.5, "drift": max(drift, 0) ** 0.5}


def intervals(topics, labels, chance):
    """Whether each topic's interval holds, and its half-width, with labels on so many random posts."""
    owners = np.repeat(np.arange(len(topics)), [own.shape[1] for own in topics])
    drawn = chance.choice(len(owners), labels, replace=False)
    checks = Checks(owners[drawn], *np.hstack(topics)[:, drawn], np.ones(labels, bool))
    found = estimate([Posts(len(predicted), predicted.mean()) for predicted, _ in topics], checks)
    return [
        (each.low <= round(given.mean(), 4) <= each.high, (each.high - each.low) / 2)
        for each, (_, given) in zip(found, topics, strict=True)
    ]


def trials(topics, count, repeats=1):
    """`repeats` copies of each post stand for a larger topic, of which the labels are a small part."""
    chance = np.random.default_rng(0)
    chosen = (chance.choice(len(topics), TOPICS, replace=False) for _ in range(count))
    groups = ([np.tile(topics[number], repeats) for number in numbers] for numbers in chosen)
    return [each for group in groups for each in intervals(group, LABELLED, chance)]


if __name__ == "__main__":
    training = allowances(topics_of("twitter-2015*", "twitter-2016train*", "twitter-2016dev*"))
    print(
        "Errors on the training topics:", ", ".join(f"{name} {size:.2f}" for name, size in training.items())
    )
    test = topics_of("twitter-2016test*")
    print("\n| On 2016test | Intervals that hold | Mean half-width |\n| --- | ---: | ---: |")
    for name, found in {
        "No labels": intervals(test, 0, np.random.default_rng(0)),
        f"{LABELLED} labels over {TOPICS} topics": trials(test, 500),
        "The same, with each post there 50 times": trials(test, 500, 50),
    }.items():
        held, width = np.mean(found, axis=0)
        print(f"| {name} | {held:.0%} | {width:.2f} |")
