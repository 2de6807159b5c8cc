"""Asking a person about the tweets in the review topic."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from ...core.labels import Label
from ..kafka.connection import Connection
from ..kafka.topics import ensure_topics
from ..schemas import Feedback, Question
from .records import read_latest


def open_questions(connection: Connection, language: str | None = None) -> list[Question]:
    """The tweets that nobody has answered for yet, the most wanted first."""
    ensure_topics(connection)
    questions, _ = read_latest(connection, "review", Question)
    answered, _ = read_latest(connection, "feedback", Feedback)
    unanswered = (question for key, question in questions.items() if key not in answered)
    wanted = (question for question in unanswered if language in (None, question.lang))
    return sorted(wanted, key=lambda question: -question.priority)


@contextmanager
def answering(connection: Connection) -> Iterator[Callable[[Question, Label | None], None]]:
    """Gives a function that writes an answer to the feedback topic, and returns once Kafka has it."""
    with connection.producer() as producer:

        def answer(question: Question, label: Label | None) -> None:
            feedback = Feedback(id=question.id, text=question.text, lang=question.lang, label=label)
            producer.send(
                connection.topic("feedback"), msgspec.json.encode(feedback), question.id.encode()
            ).get()

        yield answer
