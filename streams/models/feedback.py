"""Asking a person about posts, and saving the answers in the feedback topic."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import msgspec
from msgspec.structs import asdict, replace

from ...core.labels import Label
from ...core.training.asking import Questions
from ..kafka.compaction import feedback_key
from ..kafka.connection import Connection, send_all
from ..kafka.deletions import Deletions, follow_deletions
from ..kafka.erasing import erase_deleted
from ..kafka.topics import ensure_topics
from ..schemas import Feedback, Question
from ..transport.reader import bulk_consumer
from .review_queue import in_asking_order
from .review_records import Subject, following, read_latest, subjects

_LOOK_BACK_SECONDS = 7 * 24 * 3600  # the workers have erased the posts of earlier deletions
_SHUFFLED = 200  # of a sitting's next questions, when someone else is answering too

Write = Callable[[Sequence[Feedback]], None]


class Answered:
    """What people have answered or skipped, and how many random labels each topic has."""

    def __init__(self, answers: list[tuple[Subject, Feedback]], language: str | None) -> None:
        self._all = {subject for subject, _ in answers}
        self._random = {subject for subject, answer in answers if answer.random}
        labelled = {
            subject
            for subject, each in answers
            if each.random and each.label and language in (None, each.lang)
        }
        self.random_labels = Counter(topic for _, topic in labelled)

    def is_open(self, subject: Subject, question: Question) -> bool:
        """A random post is asked about even if it was corrected, or the sample would lack the mistakes."""
        return subject not in (self._random if question.random else self._all)

    def open(self, questions: list[Question]) -> list[Question]:
        return [
            each for at, each in zip(subjects(questions), questions, strict=True) if self.is_open(at, each)
        ]

    def in_order(self, questions: Iterable[tuple[Subject, Question]]) -> list[Question]:
        """The open ones, in the order in which to ask."""
        return in_asking_order(
            [each for at, each in questions if self.is_open(at, each)], self.random_labels[None]
        )


def about_each_topic(questions: Iterable[Question]) -> list[Question]:
    """A post with several topics is asked about each, before its own question closes it.

    The post was not drawn from those topics' posts, so the added questions are not random.
    """
    asked = []
    for question in questions:
        others = [name for name in question.topics if name != question.topic and question.topics[1:]]
        asked += [*(replace(question, topic=name, random=False) for name in others), question]
    return asked


def answer_to(question: Question, label: Label | None, reviewer: str) -> Feedback:
    return msgspec.convert(asdict(question) | {"label": label, "reviewer": reviewer}, Feedback)


@contextmanager
def writing(connection: Connection) -> Iterator[Write]:
    """Gives a function that writes to the feedback topic, and returns once Kafka has it all."""
    ensure_topics(connection, "feedback")
    with connection.producer() as producer:
        producer.partitions_for(
            topic := connection.topic("feedback")
        )  # or the first answer would wait for this
        yield lambda answers: send_all(
            producer, topic, [(feedback_key(each), msgspec.json.encode(each)) for each in answers]
        )


def move_labels(connection: Connection, old: str, new: str) -> None:
    """For a topic that is renamed."""
    with following(connection, "feedback", Feedback) as answers, writing(connection) as write:
        own = [each for _, each in answers.standing() if each.topic == old and each.label]
        write([replace(each, topic=new) for each in own] + [replace(each, label=None) for each in own])


def open_questions(
    connection: Connection, language: str | None = None, deleted: Deletions | None = None
) -> list[Question]:
    """The workers' questions that nobody has answered yet, in the order in which to ask."""
    if deleted is None:
        with _recent_deletions(connection) as deleted:
            return open_questions(connection, language, deleted)
    with following(connection, "feedback", Feedback) as answers:
        answered = Answered(answers.standing(), language)
    asked = read_latest(connection, "review", Question, deleted)[0]
    ordered = answered.in_order((at, each) for at, each in asked.items() if language in (None, each.lang))
    return answered.open(about_each_topic(ordered))


@contextmanager
def labelling_reviews(connection: Connection, language: str | None) -> Iterator[Questions]:
    """The open questions, for a sitting. One is not shown once it is deleted, or someone else answers it."""
    with (
        _recent_deletions(connection) as deleted,
        following(connection, "feedback", Feedback) as answers,
        writing(connection) as write,
    ):
        erase_deleted(connection, deleted, "review", "feedback")
        questions, reviewer = open_questions(connection, language, deleted), uuid.uuid4().hex[:12]
        furthest, others_before = -1, len(answers.standing())

        def text(place: int) -> str | None:
            nonlocal furthest, others_before
            deleted.catch_up()
            answers.catch_up()
            others = [each for each in answers.standing() if each[1].reviewer != reviewer]
            if len(others) > others_before:  # in one order, two people would keep meeting the same posts
                ahead = slice(furthest + 1, furthest + _SHUFFLED)
                questions[ahead] = sorted(questions[ahead], key=lambda each: hash(reviewer + each.text))
            furthest, others_before = max(furthest, place), len(others)
            still_open = Answered(others, language).open(deleted.remaining([questions[place]]))
            return questions[place].text if still_open else None

        yield Questions(
            len(questions),
            text,
            lambda place: questions[place].topic,
            lambda place, label: write([answer_to(questions[place], label, reviewer)]),
            connection.topic("feedback"),
        )


def _recent_deletions(connection: Connection) -> AbstractContextManager[Deletions]:
    return follow_deletions(connection, time.time() - _LOOK_BACK_SECONDS, bulk_consumer)
