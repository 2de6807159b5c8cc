"""What the live page asks about the model: review, feedback, retraining and its versions."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec.structs import asdict

from ...core.errors import SkipstreamError
from ...core.labels import Label
from ...core.model import Model, bundled_version
from ...core.model.labelling import model_for
from ...core.report.store import Store
from ...core.training.evaluation import Scores
from ..kafka.connection import Connection
from ..models.check import check
from ..models.feedback import answer_to, following_answers, writing
from ..models.listing import stored_versions
from ..models.registry import Registry
from ..models.review_records import following
from ..schemas import Feedback, Question, Text
from .answers import Nothing
from .dealing import Dealer
from .filling import Filler
from .models import Models

if TYPE_CHECKING:
    from ...core.training.gate import Comparison

_KEPT_OPEN_SECONDS = 3600  # a topic is then read afresh, without what has expired from it
_CHECK_REST = 50  # times as long as a check took, so that with many labels it does not hold up the answers
_LONGEST_REST_SECONDS = 15

Client = TypeVar("Client")


class Sitting(msgspec.Struct):
    reviewer: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]


class Answer(Sitting):
    question: Question
    label: Label | None


class Correction(msgspec.Struct):
    id: str
    text: Text
    lang: str | None  # the post's own tag
    label: Label | None
    model: str | None = None  # the version that read it
    retweet_of: str | None = None
    author_id: str | None = None
    topic: str | None = None  # in whose list it was made


class Change(msgspec.Struct):
    active: str | None = None  # the version that the page showed as in use
    version: str | None = None  # to go to; without one, the last change is undone


class Retraining(msgspec.Struct):
    running: bool = False
    said: str = ""
    refused: bool = False
    comparison: dict[str, Any] | None = None
    version: str = ""  # in use when it ended: what it said holds only as long as that is


class _Checked(NamedTuple):
    version: str = ""
    labels: int = 0
    scores: Scores | None = None
    rests_until: float = 0


class _KeptOpen(Generic[Client]):
    """A client of Kafka that lasts between requests. After a fault it is opened again."""

    def __init__(self, open_client: Callable[[], AbstractContextManager[Client]], filler: Filler) -> None:
        self._open_client, self._filler = open_client, filler
        self._lock, self._closing = threading.Lock(), ExitStack()
        self._age: object = None
        # Any later, the client's thread could no longer end, and closing would wait for it for ever.
        atexit.register(lambda: self._closing.close())

    @contextmanager
    def use(self) -> Iterator[Client]:
        # The filler reads the deletions afresh when Kafka has been away, or its topics were made again.
        age = self._filler.deleted, time.monotonic() // _KEPT_OPEN_SECONDS
        with self._lock, self._closing as closing:
            before, self._age = self._age, None
            if before != age:
                closing.close()
                self._client = closing.enter_context(self._open_client())
            yield self._client
            self._closing, self._age = closing.pop_all(), age


class Teaching:
    def __init__(
        self, connection: Connection, store: Store, filler: Filler, models: Models, language: str
    ) -> None:
        self._connection, self._filler, self._models, self._language = connection, filler, models, language
        self._queue = _KeptOpen(partial(following, connection, "review", Question), filler)
        self._answered = _KeptOpen(partial(following_answers, connection, language), filler)
        self._writer = _KeptOpen(partial(writing, connection), filler)
        self._dealer = Dealer(store, models, language)
        self._checked = _Checked()
        self._job = Retraining()
        self._starting = threading.Lock()

    def questions(self, sitting: Sitting) -> list[Question]:
        if not (deleted := self._filler.deleted):
            raise SkipstreamError("Review has to wait until Kafka answers")
        with self._writer.use():  # so that the first answer finds it open
            pass
        with self._queue.use() as queue, self._answered.use() as answered:
            answered.catch_up()
            return self._dealer.hand(sitting.reviewer, queue, answered, deleted, self._filler.watch_list)

    def answer(self, given: Answer) -> Nothing:
        with self._writer.use() as write:
            write([answer_to(given.question, given.label, given.reviewer)])
        return Nothing()

    def correct(self, given: Correction) -> Nothing:
        language = self._models.language_of(given.text, given.lang) or self._language
        with self._writer.use() as write:
            write([msgspec.convert(asdict(given) | {"lang": language}, Feedback)])
        return Nothing()

    def model(self, _: Nothing) -> dict[str, Any]:
        """The stored versions, the check of the active one, and the last retraining."""
        model, job = self._models.active.get(self._language), self._job
        versions = stored_versions(self._models.catalogue).values()
        return {
            "version": self._version(),
            "versions": [each for each in versions if each.language == self._language],
            "bundled": bundled_version(),
            "check": self._check(model) if model else None,
            "job": job if job.running or job.version == self._version() else Retraining(),
        }

    def change_model(self, change: Change) -> Nothing:
        registry = Registry(self._connection)
        try:
            if change.version:
                registry.activate(change.version, replacing=change.active)
            else:
                registry.rollback(self._language, replacing=change.active)
        finally:
            self._models.refresh()
        return Nothing()

    def retrain(self, _: Nothing) -> Retraining:
        with self._starting:
            if not self._job.running:
                self._job = Retraining(running=True, said="Gathering your labels…")
                threading.Thread(target=self._retrain, args=[self._job], daemon=True).start()
        return self._job

    def _check(self, model: Model) -> Scores | None:
        with self._answered.use() as answered:
            answered.catch_up()
            last, labels, began = self._checked, len(answered.feedback.held), time.thread_time()
            if last.version != model.version or (
                last.labels != labels and time.monotonic() > last.rests_until
            ):
                scores = check(model, answered.feedback.latest())
                rest = min(_CHECK_REST * (time.thread_time() - began), _LONGEST_REST_SECONDS)
                self._checked = _Checked(model.version, labels, scores, time.monotonic() + rest)
            return self._checked.scores

    def _version(self) -> str:
        model = model_for(self._models.active, self._language)
        return model.version if model else ""

    def _retrain(self, job: Retraining) -> None:
        from ..models.retrain import Request, retrain  # scikit-learn would double the time to start

        def report(line: str) -> None:
            job.said = line

        def show(comparison: "Comparison") -> None:
            job.comparison = {"active": comparison.active, "new": comparison.new}

        try:
            if model := retrain(self._connection, Request(language=self._language), report, show):
                self._models.refresh()
                job.said = f"The new model, {model.version}, is now in use."
        except SkipstreamError as error:
            job.said, job.refused = error.plain, True
        except Exception:
            job.said, job.refused = "Retraining failed. The dashboard's log says why.", True
            raise
        finally:
            job.version, job.running = self._version(), False
