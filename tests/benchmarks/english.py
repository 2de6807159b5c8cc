"""The model card's scores by kind of post: `python -m tests.benchmarks.english [MODEL...]`."""

import json
import sys
from collections import defaultdict

import numpy as np

from skipstream.core import load_model
from skipstream.core.labels import LABELS
from skipstream.core.model.labelling import label_tweets
from skipstream.core.tweet import Tweet
from tests.support import ROOT

TEACHING = ROOT / "teaching"


def held_out():
    header, *rows = (line.split("\t") for line in (TEACHING / "held-out.tsv").read_text("utf-8").splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def cases():
    return [json.loads(line) for line in (TEACHING / "cases.jsonl").read_text("utf-8").splitlines()]


def right_by_kind(model, posts):
    """Whether each post is labelled rightly. One that is skipped as foreign is wrong."""
    labels = label_tweets(model, [Tweet(str(place), post["text"]) for place, post in enumerate(posts)]).labels
    right = defaultdict(list)
    for post, label in zip(posts, labels, strict=True):
        allowed = {post["label"]} if "label" in post else set(LABELS) - {post["not"]}
        right[post["kind"]].append(label >= 0 and LABELS[label] in allowed)
    return dict(sorted(right.items())) | {"all": [one for kind in right.values() for one in kind]}


if __name__ == "__main__":
    for path in sys.argv[1:] or [None]:
        model = load_model(path)
        natural, listed = right_by_kind(model, held_out()), right_by_kind(model, cases())
        print(f"{model}\n\n| Kind | Held-out posts | Listed cases |\n| --- | ---: | ---: |")
        for kind, right in natural.items():
            own = f"{sum(listed[kind])} of {len(listed[kind])}" if kind in listed else ""
            print(f"| {kind.replace('_', ' ')} | {np.mean(right):.1%} | {own} |")
