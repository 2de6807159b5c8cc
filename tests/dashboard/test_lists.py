"""On a stream that is thinned and goes on, a list is an even sample, and stays the one that was counted."""

import csv
import io
import random
from contextlib import closing

import pytest
from msgspec.structs import replace

from skipstream.core.report import figures, tweets
from skipstream.core.report import store as storing
from skipstream.core.report.store import Store
from skipstream.core.report.tweets import Selection
from tests.dashboard.test_store import add, listed, row
from tests.dashboard.week import START

WHOLE = {"start": START, "end": START + 1_800}


@pytest.fixture
def store(monkeypatch):
    """A calm, positive quarter of an hour, and then a negative spike. Ford's tweets are all kept."""
    for module in storing, figures:
        monkeypatch.setattr(module, "SAMPLE", 400)
    chance = random.Random(0)
    rows = [row(id, id % 900, ["Ford"], 2, f"brakes {id}", lang="en") for id in range(1_000)]
    rows += [row(id, 900 + id % 900, [], 0, lang=chance.choice(["en", "es"])) for id in range(1_000, 5_000)]
    with closing(Store(None, "a stream")) as store:
        for first in range(0, len(rows), 500):
            add(store, rows[first : first + 500])
        yield store


def exported(store, selection):
    return list(csv.DictReader(io.StringIO(b"".join(tweets.as_csv(store, selection)).decode("utf-8-sig"))))


def test_all_tweets_are_an_even_sample_that_says_its_size(store):
    extent = tweets.extent(store, Selection(**WHOLE))
    rows = exported(store, Selection(**WHOLE, under=extent["under"]))
    assert (len(rows), extent["total"]) == (extent["kept"], 5_000) and 400 < len(rows) < 600
    assert sum(row["label"] == "negative" for row in rows) / len(rows) == pytest.approx(0.8, abs=0.06)
    spanish = figures.series(store, list(WHOLE.values()), lang="es")["all"][0]
    assert spanish.tolist() == [pytest.approx(2_000, rel=0.2), 0, 0, 0, 0]


def test_late_tweets_do_not_join_a_list_that_was_counted(store):
    moment = {"topic": "Ford", "as_of": store.value("SELECT added FROM store"), **WHOLE}
    add(store, [row(f"late {id}", id, ["Ford"], 2, f"brakes late {id}", lang="en") for id in range(50)])
    for narrowing in {}, {"search": "brakes"}, {"lang": "en", "label": "positive"}:
        selection = Selection(**moment, **narrowing)
        extent = tweets.extent(store, selection)
        assert extent["kept"] == extent["total"] == tweets.count(store, selection)["count"] == 1_000
        assert [row["id"] for row in exported(store, selection)] == listed(store, **moment, **narrowing)
        assert len(exported(store, replace(selection, as_of=10**9))) == 1_050


def test_a_list_says_how_many_of_its_tweets_were_dropped_for_size(store):
    store._drop_oldest(0.3)
    extent = tweets.extent(store, Selection("Ford", **WHOLE))
    assert 0 < extent["kept"] == len(listed(store, topic="Ford")) < extent["total"] == 1_000


def test_a_large_topics_themes_are_scaled_up_and_follow_the_search(store, monkeypatch):
    monkeypatch.setattr(tweets, "THEME_SAMPLE", 300)
    texts = ["my luggage is lost", "the refund never came", "such a cramped seat", "the sandwich was stale"]
    add(store, [row(f"kia {id}", id % 900, ["Kia"], 0, f"{texts[id % 4]} {id}") for id in range(2_000)])
    exact, scaled = (tweets.themes(store, Selection("Kia"), None, counted) for counted in (2_000, 1_000))
    assert (exact["estimated"], scaled["estimated"], exact["negative"][0]["tweets"]) == (False, True, 500)
    assert scaled["negative"][0]["tweets"] == pytest.approx(500, rel=0.25)
    searched = tweets.themes(store, Selection("Kia", search="-luggage"), None)["negative"]
    assert [each["tweets"] for each in searched] == [500] * 3
    assert not any("luggage" in each["phrase"] for each in searched)
