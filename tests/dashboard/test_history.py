"""A topic that is added, changed or renamed after its posts were labelled."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime

from kafka import TopicPartition

from skipstream.core.report import figures
from skipstream.core.report.periods import LAST_SECOND
from skipstream.core.report.store import Store
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.trends.events import Alert
from skipstream.streams.dashboard import history
from skipstream.streams.dashboard.filling import Filler, Limits
from skipstream.streams.dashboard.models import Models
from skipstream.streams.kafka.watchlist import set_watch_list
from skipstream.streams.models.registry import Registry
from skipstream.streams.schemas import EDIT_HEADER
from skipstream.streams.transport.records import OFFSET_HEADER
from tests.dashboard.test_faults import delete
from tests.dashboard.test_store import add, listed, on_disk, row
from tests.dashboard.week import START
from tests.streams.cluster import wait_until

FORD, KIA = Topic(["ford"]), Topic(["kia"])


def totals(store):
    return dict(
        store.rows("SELECT topic, sum(negative + neutral + positive + flood) FROM quarters GROUP BY 1")
    )


def test_a_new_topic_is_filled_once_through_a_failure_and_hands_over_to_the_workers(
    connection, tmp_path, monkeypatch
):
    monkeypatch.setattr(history, "_ADOPTION_SECONDS", 1)
    monkeypatch.setattr(history, "_RECORDS_AT_ONCE", 1)
    now, turns, store_posts = int(time.time()), [], history.store_posts

    def fail_once(*arguments):
        store_posts(*arguments)
        turns.append(filler.history)
        if len(turns) == 2:
            raise OSError("the disk hiccuped")

    def write(numbers, text, topics=(), headers=(), **more):
        for number in numbers:
            post = {
                "id": str(number),
                "text": f"{text} {number}.",
                "label": "neutral",
                "topics": topics,
            } | more
            sent = json.dumps(post).encode(), None, [(OFFSET_HEADER, b"%d" % number), *headers], number % 2
            producer.send(connection.topic("labelled"), *sent, 1000 * (now - 1_000 + number))
        producer.flush()

    def watch(**topics):
        set_watch_list(connection, WatchList(topics))
        wait_until(lambda: store.watch_list().topics == topics and not store.rows("FROM unfilled"))

    monkeypatch.setattr(history, "store_posts", fail_once)
    with closing(Store(tmp_path / "store")) as store, connection.producer() as producer:
        set_watch_list(connection, WatchList({"Ford": FORD}))
        (filler := Filler(connection, store, Models(Registry(connection)), Limits(10**6, 10**9))).start()
        try:
            wait_until(lambda: store.watch_list().topics)
            write(range(100), "my Ford and my Kia", ["Ford"])
            write(range(90, 100), "my Ford and my Kia", ["Ford"])  # as after a worker's crash
            write(range(100, 130), "Kia", author="bot")
            write(range(130, 150), "nothing")
            write([7], "reworded", headers=[EDIT_HEADER])
            delete(connection, "8")
            wait_until(lambda: totals(store).get("all") == 150)
            set_watch_list(connection, WatchList({"Ford": FORD, "Kia": KIA}))
            write(range(150, 160), "Kia, from a worker with the old list")
            write(range(160, 170), "Kia", ["Kia"], toward={"Kia": "positive"})
            watch(Ford=FORD, Kia=KIA)
            write(range(170, 180), "Kia", ["Kia"])
            wait_until(lambda: totals(store)["all"] == 180)
            assert totals(store) == {"all": 180, "Ford": 100, "Kia": 160}
            assert store.rows("SELECT sum(flood), sum(positive) >= 10 FROM seconds WHERE topic = 'Kia'") == [
                (30, True)
            ]
            assert len(turns) > 2 and turns[0]["topics"] == ["Kia"] and filler.history is None
            assert store.value("SELECT count(*) FROM tweets WHERE topic = 'Kia'") == 159
            assert [text in on_disk(tmp_path) for text in (b"Kia 7.", b"Kia 8.", b"Kia 9.")] == [
                False,
                False,
                True,
            ]

            with connection.admin() as admin:
                admin.delete_records({TopicPartition(connection.topic("labelled"), 0): 25})
            watch(Blue=FORD, Kia=Topic(["nothing"]))
            write([180], "Ford, from a worker with the old list", ["Ford"])
            wait_until(lambda: totals(store)["all"] == 181)
            assert totals(store) == {"all": 181, "Blue": 101, "Kia": 51 + 20}
            assert store.value("SELECT max(time) FROM changes WHERE topic = 'Kia'") == now - 1_000 + 51
        finally:
            filler.stopping.set()
            filler.join()


def test_a_rename_keeps_everything_and_an_old_name_inherits_nothing(tmp_path):
    def watch(**topics):
        with store.transaction():
            store.note_changes(WatchList(topics), START)
        unfilled = store.rows("SELECT topic FROM unfilled ORDER BY topic")
        store.writer.execute("DELETE FROM unfilled")
        return unfilled

    with closing(Store(tmp_path / "store")) as store:
        watch(Ford=FORD, Kia=KIA)
        add(store, [row(1, 0, ["Ford", "Kia"]), row(2, 1, ["Kia", "Ford"]), row(3, 2, ["Kia"])])
        start = datetime.fromtimestamp(START, UTC)
        for topic in ("Ford", "Kia"):
            store.add_alert(Alert(topic=topic, start=start, end=start, kind="burst", observed=9, expected=1))
        assert watch(Blue=FORD) == []
        assert watch(Blue=FORD, Ford=Topic(["harrison"]), Kia=Topic(["ora"])) == [("Ford",), ("Kia",)]
        assert totals(store) == {"all": 3, "Blue": 2}
        assert [listed(store, topic=name) for name in ("all", "Blue", "Kia")] == [
            ["3", "2", "1"],
            ["2", "1"],
            [],
        ]
        assert [alert.topic for alert in figures.alerts(store, 0, LAST_SECOND, None)] == ["Blue"]
