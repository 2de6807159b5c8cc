"""What a retrain learns from, and what it keeps aside to compare models on."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from ...core.files import Examples
from ...core.labelling import label_tweets
from ...core.labels import LABELS
from ...core.language import language_of_tag
from ...core.model import Model
from ...core.tweet import Labelled, Tweet
from ..kafka.connection import Connection
from ..kafka.reader import read_topic
from ..models.registry import BUNDLED_LANGUAGE
from ..schemas import Feedback
from .records import read_latest, text_keys

MAX_HELD_OUT = 5000
FEEDBACK_ODDS = 4  # the weight of all the feedback, against that of all else
MAX_FEEDBACK_WEIGHT = 20  # of one label, so that a few cannot take over
_HELD_OUT_KEYS = 2**32 // 5
_STREAM_SAMPLE = 5000


class Example(NamedTuple):
    key: int
    text: str
    label: str
    is_feedback: bool = False


def examples_of(texts: list[str], labels: Iterable[str]) -> list[Example]:
    return list(map(Example, text_keys(texts), texts, labels))


def gather(
    connection: Connection, language: str, files: Examples | None, report: Callable[[str], object]
) -> list[Example]:
    """The files' tweets and a language's feedback, which replaces a file's label for the same text."""
    latest, unreadable = read_latest(connection, "feedback", Feedback)
    if unreadable:
        report(f"{unreadable:,} records in {connection.topic('feedback')} are not feedback, and are left out")
    feedback = {
        key: Example(key, record.text, record.label, is_feedback=True)
        for key, record in latest.items()
        if record.label and language == (language_of_tag(record.lang) or record.lang or BUNDLED_LANGUAGE)
    }
    from_files = examples_of(files.texts, files.labels) if files else []
    return [example for example in from_files if example.key not in feedback] + list(feedback.values())


def unseen(examples: list[Example], model: Model | None) -> list[Example]:
    """The examples that the model was not trained on."""
    if model is None:
        return examples
    seen = model.was_trained_on([example.text for example in examples])
    return [example for example, trained in zip(examples, seen, strict=True) if not trained]


def hold_out(examples: list[Example], active: Model | None) -> list[Example]:
    """A fifth of the examples that are new to the active model.

    A text's hash decides, so its copies go with it, and the next retrain finds it still untrained on.
    """
    return sorted(unseen([example for example in examples if example.key < _HELD_OUT_KEYS], active))[
        :MAX_HELD_OUT
    ]


def stream_sample(connection: Connection, active: Model) -> list[Example]:
    """Recent tweets as the active model labels them: what it knows, for a retrain without files."""
    decoder = msgspec.json.Decoder(Labelled)
    tweets = []
    for record in read_topic(connection, "labelled", last=_STREAM_SAMPLE):
        with suppress(ValueError, RecursionError):
            tweet = decoder.decode(record.value or b"")
            tweets.append(Tweet(tweet.id, tweet.text, tweet.lang))
    labels = label_tweets(active, tweets).labels
    read = [(tweet.text, LABELS[label]) for tweet, label in zip(tweets, labels, strict=True) if label >= 0]
    examples = examples_of([text for text, _ in read], (label for _, label in read))
    # A text that feedback may later put among the held-out ones must stay untrained on.
    return sorted({example.key: example for example in examples if example.key >= _HELD_OUT_KEYS}.values())


def weights(examples: list[Example]) -> list[float]:
    feedback = sum(example.is_feedback for example in examples)
    weight = min(max(FEEDBACK_ODDS * (len(examples) - feedback) / max(feedback, 1), 1), MAX_FEEDBACK_WEIGHT)
    return [weight if example.is_feedback else 1 for example in examples]


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:32]
