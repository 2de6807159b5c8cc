import io
import time
from datetime import UTC, datetime

import msgspec
import pytest
from rich.cells import cell_len
from rich.console import Console

from skipstream.core.trends.events import Alert, Example, Trend
from skipstream.core.tweet import Labelled
from skipstream.streams.schemas import Report
from skipstream.streams.watch.board import Board, follow
from skipstream.streams.watch.view import draw
from tests.streams.cluster import new_broker, new_connection, send, wait_until

HOSTILE = "[red]x[/oops]\x1b]0;title\x07\x9b2J\u202e\n:smile: ❤️👨‍👩‍👧"


def window(minute):
    return {
        name: datetime.fromtimestamp(60 * (minute + end), UTC) for end, name in enumerate(["start", "end"])
    }


def trend(topic, minute, tweets=10, net=0.5):
    counts = {"tweets": tweets, "negative": 0, "neutral": tweets, "positive": 0, "skipped": 0}
    return Trend(
        topic=topic, **window(minute), **counts, net_sentiment=net, hashtags=[(HOSTILE, 1)], models=[]
    )


def report(name, age=0, **fields):
    common = {
        "started": 0,
        "time": time.time() - age,
        "models": {"en": "abc"},
        "partitions": [0],
        "rate": 600,
    }
    return Report(worker=name, labels={"positive": 30, "negative": 10}, **common, **fields)


def rendered(board, width=100, height=30):
    console = Console(file=io.StringIO(), width=width, height=height)
    console.print(draw(board, HOSTILE, width, height))
    return console.file.getvalue()


@pytest.fixture
def busy():
    board = Board()
    for minute in range(70):
        for topic in ["all", HOSTILE, *map(str, range(40))]:
            board.take(trend(topic, minute, net=None if minute == 68 else 0.5))
        examples = [Example("1", HOSTILE, None)] * 3
        alert = {"kind": "burst", "observed": 9, "expected": 1, "terms": [HOSTILE], "examples": examples}
        board.take(Alert(topic="39", **window(minute), **alert))
        board.take(Labelled("1", HOSTILE * 50, label=HOSTILE))
    board.take(report("a"))
    return board


@pytest.mark.parametrize(("width", "height"), [(80, 24), (200, 60), (50, 18)])
def test_it_fills_the_terminal_and_text_stays_text(busy, width, height):
    for board in (busy, Board()):
        lines = rendered(board, width, height).splitlines()
        assert (len(lines), {cell_len(line) for line in lines}) == (height, {width})
        assert all(line.isprintable() for line in lines)
    assert r"[red]x[/oops]\x1b]0;title" in rendered(busy, width, height)


def test_a_topic_with_an_alert_is_shown_among_many(busy):
    assert "│ 39 " in rendered(busy)


def test_live_workers_are_summed_and_repeats_dropped():
    board = Board()
    for event in (
        report("a", lag=3),
        report("b", lag=4),
        report("dead", age=60),
        report("gone", stopped=True),
    ):
        board.take(event)
    alert = Alert(
        topic="tea", **window(1), kind="more_negative", observed=0.61, expected=0.2, terms=["mould"]
    )
    for event in [trend("tea", 0, net=1), trend("tea", 1, 90, net=-1), alert] * 2:
        board.take(event)
    screen = rendered(board)
    assert "1,200 tweets/s   80 labelled   lag 7   2 workers   model abc" in screen
    assert "▼ 25% negative  ▲ 75% positive" in screen
    assert "-1.00  █▁  " in screen
    assert screen.count("tea more negative: 61% negative in 1 minute, usually 20%  mould") == 1


def test_a_revised_trend_replaces_its_first_record_and_young_topics_are_named():
    board, replace = Board(), msgspec.structs.replace
    young = replace(trend("cake", 1), learning=True)
    for event in trend("tea", 1, net=1), young, replace(trend("tea", 1, net=0.25), revised=True):
        board.take(event)
    screen = rendered(board)
    assert "+0.25" in screen and "+1.00" not in screen and "still learning what is usual for cake" in screen


def test_foreign_records_are_passed_over(connection):
    for name in ("metrics", "trends", "alerts"):
        send(connection, name, [b"\xff", b"{}", b"[" * 100_000], [b"key"] * 3)
    send(connection, "labelled", [b"\xff", b'{"id": "1", "text": "hello"}'], partition=1)
    with follow(connection) as follower:
        wait_until(lambda: follower.update() or follower.board.tweets)
    assert [tweet.text for tweet in follower.board.tweets] == ["hello"]
    assert "No worker is running" in rendered(follower.board)


def test_a_deleted_post_leaves_the_screen(connection):
    examples = [Example(word, f"quoted {word}", None) for word in ("before", "after", "never")]
    examples.append(Example("1", "retweeted before", None, retweet_of="before"))
    alert = Alert(topic="tea", **window(1), kind="burst", observed=9, expected=1, examples=examples)
    send(connection, "alerts", [msgspec.json.encode(alert)], [alert.key.encode()])
    send(connection, "labelled", [b'{"id": "2", "text": "latest after", "retweet_of": "after"}'])
    send(connection, "deletions", [b"{}"], [b"before"])
    with follow(connection) as follower:
        wait_until(lambda: follower.update() or (follower.board.tweets and follower.board.alerts))
        screen = rendered(follower.board)
        assert "before" not in screen and "quoted after" in screen and "latest after" in screen
        send(connection, "deletions", [b"{}"], [b"after"])
        follower.update()
    assert "after" not in rendered(follower.board) and "quoted never" in rendered(follower.board)


def test_it_waits_out_a_broker_that_is_down(tmp_path):
    with new_broker(tmp_path) as broker, follow(connection := new_connection(broker.address)) as follower:
        broker.kill()
        wait_until(lambda: follower.update() or "cannot reach" in follower.board.outage)
        assert "Waiting for Kafka" in rendered(follower.board)
        broker.start()
        send(connection, "labelled", [b'{"id": "1", "text": "back again"}'])
        wait_until(lambda: follower.update() or follower.board.tweets)
    assert "back again" in rendered(follower.board) and "Waiting" not in rendered(follower.board)
