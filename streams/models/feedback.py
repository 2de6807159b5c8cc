"""Asking a person about posts, and saving the answers in the feedback topic."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import msgspec
from msgspec.structs import asdict, replace

from ...core.labels import Label
from ...core.training.asking import Questions, Subject
from ..kafka.compaction import feedback_key
from ..kafka.connection import Connection, send_all
from ..kafka.deletions import Deletions, follow_deletions
from ..kafka.erasing import erase_deleted
from ..kafka.topics import ensure_topics
from ..schemas import Feedback, Question
from ..transport.reader import bulk_consumer
from .review_queue import in_asking_order
from .review_records import Records, following, read_latest, subjects

_LOOK_BACK_SECONDS = 7 * 24 * 3600  # the workers have erased the posts of earlier deletions
_SHUFFLED = 200  # of a sitting's next questions, when someone else is answering too

Write = Callable[[Sequence[Feedback]], None]


class Answered:
    """What people have answered or skipped, as of the last `catch_up`, which costs only what is new."""

    def __init__(self, feedback: Records[Feedback], language: str | None) -> None:
        self.feedback, self._language = feedback, language
        self._start()
        self.catch_up()

    def _start(self) -> None:
        self._held, self._taken = self.feedback.held, 0
        self._all: set[Subject] = set()
        self._random: dict[Subject, set[str]] = {}  # the reviewers whose labels stand
        self.random_labels: Counter[str | None] = Counter()  # by topic

    def catch_up(self) -> list[Feedback]:
        """Returns the answers that it had not taken in."""
        self.feedback.catch_up()
        if self._held is not self.feedback.held:
            self._start()
        news, self._taken = self._held[self._taken :], len(self._held)
        for _, subject, answer in news:
            self._all.add(subject)
            if answer.random:
                reviewers = self._random.setdefault(subject, set())
                self.random_labels[answer.topic] -= bool(reviewers)
                counts = answer.label and self._language in (None, answer.lang)
                (reviewers.add if counts else reviewers.discard)(answer.reviewer)
                self.random_labels[answer.topic] += bool(reviewers)
        return [each.record for each in news]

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


@contextmanager
def following_answers(connection: Connection, language: str | None) -> Iterator[Answered]:
    with following(connection, "feedback", Feedback) as feedback:
        yield Answered(feedback, language)


def open_questions(connection: Connection, language: str | None = None) -> list[Question]:
    """The workers' questions that nobody has answered yet, in the order in which to ask."""
    with _recent_deletions(connection) as deleted, following_answers(connection, language) as answered:
        return _open_questions(connection, language, deleted, answered)


def _open_questions(
    connection: Connection, language: str | None, deleted: Deletions, answered: Answered
) -> list[Question]:
    asked = read_latest(connection, "review", Question, deleted)[0]
    ordered = answered.in_order((at, each) for at, each in asked.items() if language in (None, each.lang))
    return answered.open(about_each_topic(ordered))


@contextmanager
def labelling_reviews(connection: Connection, language: str | None) -> Iterator[Questions]:
    """The open questions, for a sitting. One is not shown once it is deleted, or someone else answers it."""
    with (
        _recent_deletions(connection) as deleted,
        following_answers(connection, language) as answered,
        writing(connection) as write,
    ):
        erase_deleted(connection, deleted, "review", "feedback")
        questions, reviewer = _open_questions(connection, language, deleted, answered), uuid.uuid4().hex[:12]
        shown: set[int] = set()

        def text(place: int) -> str | None:
            deleted.catch_up()
            if any(answer.reviewer != reviewer for answer in answered.catch_up()):
                # In one order, two people would keep meeting the same posts.
                ahead = slice(first := max(shown, default=-1) + 1, first + _SHUFFLED)
                questions[ahead] = sorted(questions[ahead], key=lambda each: hash(reviewer + each.text))
            question = deleted.remaining([questions[place]])
            if question and (place in shown or answered.open(question)):
                shown.add(place)
                return question[0].text
            return None

        yield Questions(
            len(questions),
            text,
            lambda place: questions[place].topic,
            lambda place, label: write([answer_to(questions[place], label, reviewer)]),
            connection.topic("feedback"),
        )


def _recent_deletions(connection: Connection) -> AbstractContextManager[Deletions]:
    return follow_deletions(connection, time.time() - _LOOK_BACK_SECONDS, bulk_consumer)
