"""What the live page asks about the model: review, feedback, retraining and rollback."""

import threading
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import asdict

from ...core.errors import SkipstreamError
from ...core.labels import Label
from ..kafka.connection import Connection
from ..models import feedback
from ..models.check import check_active
from ..models.registry import Registry
from ..schemas import Feedback, Question, Text
from .answers import Nothing
from .filling import Filler
from .models import Models

if TYPE_CHECKING:
    from ...core.training.gate import Comparison

_QUESTIONS = 200  # sent at once


class Answer(msgspec.Struct):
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


class Retraining(msgspec.Struct):
    running: bool = False
    said: str = ""
    refused: bool = False
    comparison: dict[str, Any] | None = None


class Teaching:
    def __init__(self, connection: Connection, filler: Filler, models: Models, language: str) -> None:
        self._connection, self._filler, self._models, self._language = connection, filler, models, language
        self._job = Retraining()
        self._starting = threading.Lock()

    def questions(self, _: Nothing) -> list[Question]:
        return feedback.open_questions(self._connection, self._language, self._filler.deleted)[:_QUESTIONS]

    def answer(self, given: Answer) -> Nothing:
        with feedback.answering(self._connection) as answer:
            answer(given.question, given.label)
        return Nothing()

    def correct(self, given: Correction) -> Nothing:
        language = self._models.language_of(given.model, given.text, given.lang) or self._language
        feedback.correct_tweet(
            self._connection, msgspec.convert(asdict(given) | {"lang": language}, Feedback)
        )
        return Nothing()

    def model(self, _: Nothing) -> dict[str, Any]:
        model, entry = self._models.active.get(self._language), self._models.catalogue.active(self._language)
        return {
            "version": model.version if model else "none",
            "published": entry and entry.published,
            "card": model.card.scores if model else {},
            "check": check_active(self._connection, self._language) if model else None,
        }

    def retraining(self, _: Nothing) -> Retraining:
        return self._job

    def retrain(self, _: Nothing) -> Retraining:
        with self._starting:
            if not self._job.running:
                self._job = Retraining(running=True, said="Gathering your labels…")
                threading.Thread(target=self._retrain, args=[self._job], daemon=True).start()
        return self._job

    def rollback(self, _: Nothing) -> dict[str, str]:
        model = Registry(self._connection).rollback(self._language)[1]
        self._models.refresh()
        self._job = self._job if self._job.running else Retraining()
        return {"version": model.version if model else "no model"}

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
        except Exception as error:
            job.said, job.refused = str(error), True
            if not isinstance(error, SkipstreamError):
                raise
        finally:
            job.running = False
