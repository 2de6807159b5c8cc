"""What a retrain learns from."""

from collections.abc import Callable

from ...core.files import Examples
from ...core.language import choose_models, language_of_tag
from ...core.text.batch import pack
from ...core.text.scanner import scan
from ...core.training.examples import Example, examples_of, text_keys, without
from ..kafka.connection import Connection
from ..kafka.deletions import Deletions
from ..kafka.reader import read_topic
from ..kafka.topics import ensure_topics
from ..schemas import Feedback, Question, decode
from .registry import BUNDLED_LANGUAGE
from .review_records import read_latest

_STREAM_SAMPLE = 5000
_ENOUGH_QUESTIONS = 2000


def gather(
    connection: Connection,
    language: str,
    files: Examples | None = None,
    report: Callable[[str], object] = lambda _: None,
    deleted: Deletions | None = None,
) -> list[Example]:
    """The files' tweets and a language's feedback, which replaces a file's label for the same text."""
    latest, unreadable = read_latest(connection, "feedback", Feedback, deleted)
    if unreadable:
        report(f"{unreadable:,} records in {connection.topic('feedback')} are not feedback, and are left out")
    feedback = [
        Example(key, record.text, record.label, is_feedback=True, random=record.random)
        for (key, _), record in latest.items()
        if record.label and language == (language_of_tag(record.lang) or record.lang or BUNDLED_LANGUAGE)
    ]
    from_files = examples_of(files.texts, files.labels) if files else []
    if files and deleted and (gone := deleted.among(files.ids)):
        report(f"{len(gone):,} posts in the files have been deleted, and are left out")
        from_files = [example for id, example in zip(files.ids, from_files, strict=True) if id not in gone]
    return without(from_files, feedback) + feedback


def stream_sample(connection: Connection, language: str, deleted: Deletions) -> list[str]:
    """Random texts of the stream: the random questions, which span days, and if few the latest tweets."""
    questions = read_latest(connection, "review", Question, deleted)[0].values()
    texts = [question.text for question in questions if question.random and question.lang == language]
    if len(texts) < _ENOUGH_QUESTIONS:
        ensure_topics(connection, "labelled")
        records = read_topic(connection, "labelled", last=_STREAM_SAMPLE)
        tweets = deleted.remaining(tweet for record in records if (tweet := decode("labelled", record.value)))
        tokens = scan(pack([tweet.text for tweet in tweets]))
        model_indices = choose_models([tweet.lang for tweet in tweets], tokens, (language,))
        texts += [each.text for each, index in zip(tweets, model_indices, strict=True) if index == 0]
    by_key = dict(zip(text_keys(texts), texts, strict=True))
    return [by_key[key] for key in sorted(by_key)[:_STREAM_SAMPLE]]
