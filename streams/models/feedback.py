"""Asking a person about the tweets in the review topic."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import msgspec
from msgspec.structs import asdict

from ...core.labels import Label
from ...core.training.asking import Questions
from ..kafka.compaction import post_key
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions, follow_deletions
from ..kafka.erasing import erase_deleted
from ..schemas import Feedback, Question
from ..transport.reader import bulk_consumer
from .review_queue import in_asking_order
from .review_records import read_latest, read_records

_LOOK_BACK_SECONDS = 7 * 24 * 3600  # the workers have erased the posts of earlier deletions


def open_questions(
    connection: Connection, language: str | None = None, deleted: Deletions | None = None
) -> list[Question]:
    """The tweets that nobody has answered for yet, in the order in which to ask.

    A caller that follows the deletions gives them as `deleted`, which spares reading them again.
    """
    with nullcontext(deleted) if deleted else _recent_deletions(connection) as gone:
        questions, _ = read_latest(connection, "review", Question, gone)
    answered, _ = read_latest(connection, "feedback", Feedback)
    wanted = [
        each for key, each in questions.items() if key not in answered and language in (None, each.lang)
    ]
    drawn = sum(
        bool(each.random and each.label) for each in answered.values() if language in (None, each.lang)
    )
    return in_asking_order(wanted, drawn)


@contextmanager
def answering(connection: Connection) -> Iterator[Callable[[Question, Label | None], None]]:
    """Gives a function that writes an answer to the feedback topic, and returns once Kafka has it."""
    with _writing(connection) as write:
        yield lambda question, label: write(msgspec.convert(asdict(question) | {"label": label}, Feedback))


def correct_tweet(connection: Connection, correction: Feedback) -> None:
    """Label a tweet that a person came across. It teaches the model, but says nothing of the shares."""
    with _writing(connection) as write:
        write(correction)


@contextmanager
def labelling_reviews(connection: Connection, language: str | None) -> Iterator[Questions]:
    """The open questions, for a sitting. A post that is deleted meanwhile is not shown."""
    with _recent_deletions(connection) as deleted, answering(connection) as answer:
        erase_deleted(connection, deleted, "review", "feedback")
        questions = open_questions(connection, language, deleted)

        def text(place: int) -> str | None:
            deleted.catch_up()
            return questions[place].text if deleted.remaining([questions[place]]) else None

        yield Questions(
            len(questions),
            text,
            lambda place, label: answer(questions[place], label),
            connection.topic("feedback"),
        )


def _recent_deletions(connection: Connection) -> AbstractContextManager[Deletions]:
    return follow_deletions(connection, time.time() - _LOOK_BACK_SECONDS, bulk_consumer)


@contextmanager
def _writing(connection: Connection) -> Iterator[Callable[[Feedback], None]]:
    texts = {key: record.text for key, record in read_records(connection, "feedback", Feedback)[0] if key}
    with connection.producer() as producer:

        def write(feedback: Feedback) -> None:
            # Compaction keeps one record for each key, so each of a post's topics has a key of its own.
            name = f"{feedback.id}#{feedback.topic}" if feedback.topic else str(feedback.id)
            key = post_key(name, feedback.text, texts)
            producer.send(connection.topic("feedback"), msgspec.json.encode(feedback), key).get()
            texts[key] = feedback.text

        yield write
