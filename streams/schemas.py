"""Every record that crosses a topic, once. Those that files and reports also use come from `core`."""

from typing import Annotated, Any, Literal

import msgspec

from ..core.labels import LABELS, Label
from ..core.trends.events import Alert, Trend
from ..core.tweet import MAX_TEXT_LENGTH, Deletion, Labelled

CATALOGUE_FORMAT = 1
SILENT_SECONDS = 10  # without a `Report`, after which a worker is taken for dead
# On a later version of a post that is already in the raw topic, and so on its labelled record.
EDIT_HEADER = ("skipstream-edit", b"1")
Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT_LENGTH)]


class Report(msgspec.Struct, kw_only=True):
    """What a worker writes every second, keyed by its name.

    Counts are totals since `started`. A tweet counts once Kafka has acknowledged its output.
    """

    format: int = 1
    worker: str
    group: str = ""
    started: float  # Unix time, as is `time`
    time: float
    models: dict[str, str]  # language -> version
    partitions: list[int]  # of the raw topic
    labels: dict[str, int]
    skipped: int = 0
    rejected: int = 0
    notices: int = 0
    rate: float = 0.0  # tweets a second since the report before
    lag: int = 0  # records
    lag_seconds: float = 0.0
    stopped: bool = False  # the last report of a worker that was shut down


class Question(msgspec.Struct, kw_only=True):
    """A tweet that a worker wants labelled, with the model's own guess."""

    format: Literal[1] = 1
    id: str
    text: Text
    lang: str  # of the model that read it
    label: Label
    confidence: float
    priority: float  # by the worker's sampling strategy: the highest is asked first
    model: str
    topics: list[str] = []  # that the post is in
    topic: str | None = None  # the one that it asks about; without one, it asks for the tone
    random: bool = False  # as in `Feedback`
    retweet_of: str | None = None
    author_id: str | None = None


class Feedback(msgspec.Struct, kw_only=True):
    """It replaces only an earlier one on the same text with the same `topic`, `random` and `reviewer`."""

    format: Literal[1] = 1
    id: str | int = ""
    text: Text
    lang: str | None = "en"
    label: Label | None  # None: seen and left unlabelled, which also takes back an earlier label
    topic: str | None = None  # the watched topic that the label is toward; without one, it is the tone
    random: bool = False  # drawn at random from the topic's posts, or without a `topic` from all traffic
    reviewer: str = ""  # the sitting of Review that gave it; a correction has none
    retweet_of: str | int | None = None
    author_id: str | int | None = None


class Entry(msgspec.Struct, frozen=True):
    """One stored version."""

    version: str
    language: str
    recipe: str
    chunks: list[str]  # the SHA-256 of each, in order
    published: float  # Unix time
    scores: dict[str, float] = {}
    corrections: int = 0
    examples: str = ""  # a digest of the labelled tweets that `retrain` made it from
    base: str = ""  # for a lexicon correction, the published or retrained version that it comes from
    glossed: list[str] = []  # the languages that it reads through glosses


class Catalogue(msgspec.Struct):
    format: int = CATALOGUE_FORMAT
    entries: dict[str, Entry] = {}  # by version, oldest first
    history: dict[str, list[str]] = {}  # by language: the active version, then those active before it
    shadow: dict[str, str] = {}  # by language: the candidate that workers try on a sample

    def active(self, language: str) -> Entry | None:
        history = self.history.get(language)
        return self.entries.get(history[0]) if history else None


class Upload(msgspec.Struct):
    """In the table from a model's first chunk until the catalogue lists it."""

    version: str
    time: float  # of the publisher's last sign of life


class Difference(msgspec.Struct):
    id: str
    text: str
    active: Label
    candidate: Label
    retweet_of: str | None = None
    author_id: str | None = None


class Trial(msgspec.Struct, kw_only=True):
    """How a shadow model labelled a sample of one worker's tweets, since that worker's last such record."""

    format: Literal[1] = 1
    language: str
    active: str  # a version, as is `candidate`
    candidate: str
    sampled: int = 0
    # By the active model's label, then the candidate's, and scaled up to all tweets.
    tweets: list[list[float]] = msgspec.field(default_factory=lambda: [[0.0] * len(LABELS) for _ in LABELS])
    differences: list[Difference] = []


class FeedPosition(msgspec.Struct):
    """How far a feed has come, keyed by its name."""

    version: int
    cursor: int = 0
    recent: list[int] = []


# The topics whose values are all of one kind, in JSON.
RECORDS = {
    "labelled": Labelled,
    "metrics": Report,
    "review": Question,
    "feedback": Feedback,
    "trends": Trend,
    "alerts": Alert,
    "feeds": FeedPosition,
    "deletions": Deletion,
    "shadow": Trial,
}
_DECODERS = {name: msgspec.json.Decoder(kind) for name, kind in RECORDS.items()}


def decode(name: str, value: bytes | None) -> Any:
    """The record in a value of the topic `name`, or None if it holds something else."""
    try:
        return _DECODERS[name].decode(value or b"")
    except (ValueError, RecursionError):
        return None
