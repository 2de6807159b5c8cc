import json
import os
import pty
import subprocess
import termios

import msgspec
import numpy as np
import pytest

from skipstream.core.labels import LABELS
from skipstream.core.model.labelling import label_tweets
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.trends.matching import Watched
from skipstream.core.tweet import Deletion, Tweet
from skipstream.streams.kafka.deletions import publishing_deletions
from skipstream.streams.models import review_queue as queue_module
from skipstream.streams.models.feedback import (
    answer_to,
    labelling_reviews,
    move_labels,
    open_questions,
    writing,
)
from skipstream.streams.models.review_queue import RANDOM_FIRST, ReviewQueue, in_asking_order, open_queue
from skipstream.streams.models.review_records import read_latest
from skipstream.streams.schemas import Feedback, Question
from tests.streams.cluster import environment, new_connection, records, send, wait_until
from tests.streams.toy import toy_model
from tests.support import SKIPSTREAM, skipstream


def batch_of(confidences, lang="en"):
    """Tweets, from their texts, that a model called positive with these confidences."""
    batch = label_tweets(toy_model(), [Tweet(text, text, lang) for text in confidences])
    sure = np.array(list(confidences.values()))
    return batch._replace(probabilities=np.column_stack([(1 - sure) / 2, (1 - sure) / 2, sure]))


def word(number):
    return "w" + "".join(chr(97 + int(digit)) + "x" for digit in str(number))


def drain(queue, seconds, share=1):
    return [json.loads(value)["text"] for now in seconds for _, value in queue.due(now, share)]


@pytest.mark.parametrize(
    ("strategy", "surest_first"), [("uncertainty-confidence", False), ("certainty-margin", True)]
)
def test_the_strategys_best_tweets_go_first(strategy, surest_first, monkeypatch):
    monkeypatch.setattr(queue_module, "POOL_SIZE", 50)
    rng, queue, seen = np.random.default_rng(3), ReviewQueue(3600, strategy), {}
    for size in rng.integers(0, 80, 30):
        confidences = {word(len(seen) + number): rng.uniform(0.34, 1) for number in range(size)}
        queue.offer(batch_of(confidences))
        seen |= confidences
    assert drain(queue, range(100)) == sorted(seen, key=seen.get, reverse=surest_first)[:50]


@pytest.mark.parametrize(
    ("budget", "share", "expected"), [(600, 1, 600), (600, 0.5, 300), (2, 1, 2), (0, 1, 0)]
)
def test_an_hour_spends_the_budget_even_after_a_quiet_day(budget, share, expected):
    queue = ReviewQueue(budget, "mix")
    assert drain(queue, [-86_400, 0], share) == []
    queue.offer(batch_of({word(number): 0.4 for number in range(1000)}))
    assert expected <= len(drain(queue, range(1, 3601), share)) <= expected * 1.003 + 1


def test_copies_and_skipped_tweets_are_not_asked_about():
    queue = ReviewQueue(3600, "uncertainty-confidence")
    queue.offer(batch_of({"Hmm @ann http://t.co/a": 0.4, "hmm @bob http://t.co/b": 0.41, "fine": 0.6}))
    queue.offer(batch_of({"ik weet het niet": 0.34}, lang="nl"))
    assert drain(queue, range(10)) == ["Hmm @ann http://t.co/a", "fine"]
    queue.offer(batch_of({"FINE": 0.4}))
    assert drain(queue, range(10, 20)) == []


def ask(connection, *texts, **more):
    questions = [
        Question(
            id=str(place % 3),
            text=text,
            lang="en",
            label="neutral",
            confidence=0.4,
            priority=-place,
            model="m",
            **more,
        )
        for place, text in enumerate(texts)
    ]
    values = [b"junk", *map(msgspec.json.encode, reversed(questions))]
    send(connection, "review", values, [b"%d" % place for place in range(len(values))])


def answers(connection):
    return {record.text: record.label for record in read_latest(connection, "feedback", Feedback)[0].values()}


def test_a_restarted_worker_does_not_ask_again(connection):
    ask(connection, "old")
    queue = open_queue(connection, 3600)
    queue.offer(batch_of({"old": 0.4, "new": 0.5}))
    assert drain(queue, range(10)) == ["new"]


def test_label_takes_one_key_a_tweet_and_the_latest_wins(connection):
    ask(connection, "first \x1b[2J", "second", "third", "fourth")
    process = skipstream("label", input="1 x 2 b 3 s q", env=environment(connection))
    assert "first \\x1b[2J" in process.stderr
    assert "Wrote 2 labels" in process.stderr
    assert answers(connection) == {"first \x1b[2J": "negative", "second": "positive", "third": None}
    assert [question.text for question in open_questions(connection)] == ["fourth"]
    assert open_questions(connection, "es") == []


def test_label_needs_no_enter_in_a_terminal(connection):
    ask(connection, "only")
    keyboard, terminal = pty.openpty()
    with subprocess.Popen([*SKIPSTREAM, "label"], stdin=terminal, env=environment(connection)) as process:
        wait_until(lambda: not termios.tcgetattr(terminal)[3] & termios.ICANON)
        os.write(keyboard, b"3")
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 0
    assert answers(connection) == {"only": "positive"}


def test_the_mix_is_half_a_fair_sample_and_half_doubtful_tweets():
    confidences = {word(number): 0.4 if number % 4 == 0 else 0.95 for number in range(4000)}
    queue = ReviewQueue(3600, seed=0)
    queue.offer(batch_of(confidences))
    sent = [msgspec.json.decode(value, type=Question) for now in range(801) for _, value in queue.due(now)]
    random, picked = (
        [confidences[each.text] < 0.5 for each in sent if each.random == kind] for kind in (True, False)
    )
    assert len(random) == len(picked) == 400
    assert np.mean(random) == pytest.approx(0.25, abs=0.06)
    assert np.mean(picked) > 0.8

    order = [question.random for question in in_asking_order(sent, RANDOM_FIRST - 3)]
    assert order[:7] == [True, True, True, False, True, False, True]


def test_only_answers_to_random_questions_are_random_and_ids_may_repeat(connection):
    question = Question(
        id="1", text="drawn", lang="en", label="neutral", confidence=1, priority=1, model="m", random=True
    )
    noticed = Feedback(id="1", text="noticed", label="negative", retweet_of="0")
    with writing(connection) as write:
        write([answer_to(question, "positive", "ann"), noticed])
    latest = read_latest(connection, "feedback", Feedback)[0].values()
    assert [(each.text, each.random, each.retweet_of) for each in latest] == [
        ("drawn", True, None),
        ("noticed", False, "0"),
    ]
    assert len({record.key for record in records(connection, "feedback")}) == 2


def test_no_skip_correction_or_take_back_destroys_someone_elses_label(connection):
    """Whatever the order, and whether or not Kafka has compacted the topic."""
    rng, written = np.random.default_rng(0), []
    givers = [("ann", True), ("bob", True), ("bob", False), ("", False)]
    for number in rng.integers(0, 40, 300):
        (reviewer, random), label = givers[rng.integers(4)], [*LABELS, None, None][rng.integers(5)]
        text, topic = word(number // 2), [None, "Kia"][number % 2]
        written.append(
            Feedback(id="1", text=text, topic=topic, label=label, random=random, reviewer=reviewer)
        )
    own_last = {(each.text, each.topic, each.reviewer, each.random): each for each in written}.values()
    expected = {}
    for each in (each for each in written if each.label and any(each is last for last in own_last)):
        was_random = expected.get((each.text, each.topic), (None, False))[1]
        expected[each.text, each.topic] = each.label, each.random or was_random

    def labels(topics):
        latest = read_latest(topics, "feedback", Feedback)[0].values()
        return {(each.text, each.topic): (each.label, each.random) for each in latest if each.label}

    with writing(connection) as write:
        write(written)
    last = {record.key: record for record in records(connection, "feedback")}.values()
    last, compacted = sorted(last, key=lambda record: record.offset), new_connection(connection.broker)
    send(compacted, "feedback", [record.value for record in last], [record.key for record in last])
    assert labels(connection) == labels(compacted) == expected
    move_labels(connection, "Kia", "Kia Motors")
    assert labels(connection) == {
        (text, topic and "Kia Motors"): label for (text, topic), label in expected.items()
    }


def test_a_corrected_post_stays_in_the_random_sample(connection):
    ask(connection, "drawn", random=True)
    with writing(connection) as write:
        write([Feedback(id="0", text="drawn", label="negative")])
    assert [question.text for question in open_questions(connection)] == ["drawn"]


def test_label_asks_about_each_of_several_topics(connection):
    watched = Watched(WatchList({name: Topic([name]) for name in ("Ford", "Kia", "Audi")}))
    queue, batch = ReviewQueue(3600, "random", seed=0), batch_of({"Kia beats Ford": 0.4, "my Audi": 0.5})
    queue.offer(batch, watched.match(batch))
    keys, values = zip(*(record for now in range(3) for record in queue.due(now)), strict=True)
    send(connection, "review", values, keys)
    truth = {"Ford": "1", "Kia": "3", None: "2"}
    typed = "".join(truth[question.topic] for question in open_questions(connection))
    shown = skipstream("label", input=typed, env=environment(connection)).stderr
    assert "Kia beats Ford\nHow does the writer feel about Ford?\n  negative" in shown
    latest = read_latest(connection, "feedback", Feedback)[0].values()
    assert {(each.text, each.topic, each.label, each.random) for each in latest} == {
        ("Kia beats Ford", "Ford", "negative", False),
        ("Kia beats Ford", "Kia", "positive", False),
        ("Kia beats Ford", None, "neutral", True),
        ("my Audi", None, "neutral", True),
    }


def test_two_sittings_of_label_soon_part_ways(connection):
    ask(connection, *map(word, range(150)))
    with labelling_reviews(connection, None) as ann, labelling_reviews(connection, None) as bob:
        shown = []
        for place in range(10):
            texts = [sitting.text(place) for sitting in (ann, bob)]
            shown += filter(None, texts)
            for sitting, text, label in zip((ann, bob), texts, ("positive", None), strict=True):
                if text:
                    sitting.answer(place, label)
    assert len(shown) - len(set(shown)) <= 3
    assert answers(connection)[word(0)] == "positive"  # both met the first


def test_a_deleted_post_is_not_shown(connection):
    ask(connection, "deleted before", "deleted meanwhile", "kept")
    with publishing_deletions(connection) as publish:
        publish([Deletion("0", "post", None)])
        assert [question.text for question in open_questions(connection)] == ["deleted meanwhile", "kept"]
        with labelling_reviews(connection, None) as questions:
            publish([Deletion("1", "post", None)])
            assert [questions.text(place) for place in range(questions.total)] == [None, "kept"]
    assert "deleted" not in skipstream("label", input="b1", env=environment(connection)).stderr
    assert [question.text for question in read_latest(connection, "review", Question)[0].values()] == ["kept"]
