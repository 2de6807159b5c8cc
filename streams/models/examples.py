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
from ..kafka.watchlist import get_watch_list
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
    records = [
        record
        for record in latest.values()
        if record.label and language == (language_of_tag(record.lang) or record.lang or BUNDLED_LANGUAGE)
    ]
    feedback = _feedback_examples(connection, records, report)
    from_files = examples_of(files.texts, files.labels, files.topics) if files else []
    if files and deleted and (gone := deleted.among(files.ids)):
        report(f"{len(gone):,} posts in the files have been deleted, and are left out")
        from_files = [example for id, example in zip(files.ids, from_files, strict=True) if id not in gone]
    return without(from_files, feedback) + feedback


def _feedback_examples(
    connection: Connection, records: list[Feedback], report: Callable[[str], object]
) -> list[Example]:
    """A record's topic is looked for as the watch list defines it, or else as a term."""
    watch_list = get_watch_list(connection) if any(record.topic for record in records) else None
    queries = {name: topic.parsed() for name, topic in watch_list.topics.items()} if watch_list else {}
    topics = [record.topic and queries.get(record.topic, record.topic) for record in records]
    examples = examples_of([each.text for each in records], [str(each.label) for each in records], topics)
    # A post that is in a topic without naming it gets its tone, so such a label teaches the tone. But it was
    # drawn from that topic, and says nothing of the whole stream's shares.
    usable = [
        example._replace(is_feedback=True, random=record.random and bool(example.topic or not record.topic))
        for record, example in zip(records, examples, strict=True)
        if example.topic or not record.topic or record.topic in queries
    ]
    if lost := len(records) - len(usable):
        report(f"{lost:,} labels are toward a topic that is neither watched nor named, and are left out")
    return usable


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
