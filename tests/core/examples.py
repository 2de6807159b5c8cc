"""A small labelled set, made from templates."""

import random

OPINIONS = {
    "negative": ["awful", "terrible", "broken", "the worst", "so bad :(", "not good", "a disaster #fail"],
    "neutral": ["on monday", "at the station", "in the report", "at noon", "number 12", "listed #news"],
    "positive": ["great", "wonderful", "lovely", "the best", "so good :)", "not bad at all", "a joy #happy"],
}
SUBJECTS = [
    "the train",
    "my phone",
    "this update",
    "the match",
    "our hotel",
    "the new menu",
    "@shop your app",
]


def labelled_tweets(count=240, seed=0):
    rng = random.Random(seed)
    labels = [list(OPINIONS)[index % 3] for index in range(count)]
    verbs = ["is", "was", "will be", "seems"]
    return [
        f"{rng.choice(SUBJECTS)} {rng.choice(verbs)} {rng.choice(OPINIONS[label])}" for label in labels
    ], labels


def write_examples(path, count=240):
    rows = zip(*labelled_tweets(count), strict=True)
    path.write_text("".join(f"{index}\t{label}\t{text}\n" for index, (text, label) in enumerate(rows)))
    return path
