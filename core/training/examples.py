"""Labelled tweets, each known by its text and the topic that its label is toward."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..model import Model
from ..search.query import Query
from ..search.topics import mentions_of, term_queries
from ..text.batch import pack
from ..text.mentions import masked
from ..text.scanner import scan
from ..text.tokens import fingerprints

MIN_TWEETS = 30  # the fewest on which a score means anything
Topics = Sequence[str | Query | None]  # one for each text


class Example(NamedTuple):
    key: int
    text: str
    label: str
    is_feedback: bool = False
    random: bool = True  # and not picked for being hard, or wrong
    topic: Query | None = None  # what the label is toward, if the text names it

    @property
    def identity(self) -> tuple[int, str, str, bool, bool]:
        """Its key stands for its topic."""
        return self.key, self.text, self.label, self.is_feedback, self.random


def text_keys(texts: Sequence[str]) -> list[int]:
    """What a tweet is known by. Ids will not do: they repeat across files, and copies have their own."""
    return fingerprints(scan(pack(texts))).tolist()


def queries_of(topics: Topics) -> list[Query]:
    """A term is matched as a watch term is, and a missing topic matches nothing."""
    terms = term_queries([topic if isinstance(topic, str) else "" for topic in topics])
    return [topic if isinstance(topic, Query) else term for topic, term in zip(topics, terms, strict=True)]


def masked_texts(texts: Sequence[str], topics: Topics | None) -> dict[int, str]:
    """By row, the texts that name their topics, with the placeholder in place of the name."""
    if not (topics and any(topics)):
        return {}
    batch = pack(texts)
    mentions = mentions_of(queries_of(topics), batch)
    rows = np.flatnonzero(mentions.are_named)
    nameless = masked(batch, mentions.take(rows))
    return dict(zip(rows.tolist(), map(nameless.source, nameless.starts, nameless.ends), strict=True))


def examples_of(texts: Sequence[str], labels: Iterable[str], topics: Topics | None = None) -> list[Example]:
    """A text that does not name its topic has the label of the whole text."""
    nameless, queries = masked_texts(texts, topics), queries_of(topics or [])
    keys = text_keys([nameless.get(row, text) for row, text in enumerate(texts)])
    return [
        Example(key, text, label, topic=queries[row] if row in nameless else None)
        for row, (key, text, label) in enumerate(zip(keys, texts, labels, strict=True))
    ]


def probabilities_of(model: Model, examples: list[Example]) -> np.ndarray:
    """A column for each of the three labels, even if the model has two."""
    texts, topics = [each.text for each in examples], [each.topic for each in examples]
    return (
        model.toward_queries(texts, queries_of(topics))
        if any(topics)
        else model.probabilities(scan(pack(texts)))
    )


def unseen(examples: list[Example], model: Model | None) -> list[Example]:
    """The examples that the model was not trained on."""
    if model is None:
        return examples
    seen = np.isin([example.key for example in examples], model.arrays["trained_on"])
    return [example for example, trained in zip(examples, seen, strict=True) if not trained]


def without(examples: list[Example], others: list[Example]) -> list[Example]:
    keys = {example.key for example in others}
    return [example for example in examples if example.key not in keys]


def distinct(examples: list[Example]) -> list[Example]:
    """The last on each text: a hundred retweets are one piece of evidence."""
    return list({example.key: example for example in examples}.values())
