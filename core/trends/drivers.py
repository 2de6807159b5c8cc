"""What is behind an alert, from a sample of the window's tweets and a sample of calmer ones."""

from collections.abc import Collection

import numpy as np

from ..search.themes import ThemeFinder
from ..search.watchlist import Topic
from .events import Alert, Example

TERMS, EXAMPLES = 6, 3


def explain(alert: Alert, sample: list[Example], calm: Collection[Example], topic: Topic | None) -> None:
    """Give the alert the themes that gained most, and the tweets that have most of them."""
    texts = [example.text for example in (*sample, *calm)]
    themes, counts = ThemeFinder(texts, topic).marking(np.arange(len(texts)) < len(sample), TERMS)
    alert.terms = [theme.phrase for theme in themes]
    ranked = (sample[row] for row in np.argsort(-counts[: len(sample)], kind="stable"))
    alert.examples = list({example.text: example for example in ranked}.values())[:EXAMPLES]
