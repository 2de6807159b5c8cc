import json
from contextlib import closing

import numpy as np
import pytest

from skipstream.core.labels import LABELS
from skipstream.core.report import checked, figures
from skipstream.core.report.estimates import Checks, Posts, estimate
from skipstream.core.report.periods import LAST_SECOND
from skipstream.core.report.store import Answer, Store
from tests.benchmarks.estimates import intervals, topics_of, trials
from tests.dashboard.test_store import add, row
from tests.dashboard.week import START
from tests.support import skipstream


def half(found):
    return (found.high - found.low) / 2


def of_ford(store, start=0, end=LAST_SECOND):
    topic = figures.Figures("Ford", figures.series(store, [start, end])["Ford"][0].tolist(), [])
    return checked.with_estimates(store, [topic], start, end, checked.from_review(store))[0].estimate


def test_intervals_hold_peoples_figure_on_real_topics(data):
    topics = topics_of("twitter-2016test*")
    assert np.mean(intervals(topics, 0, np.random.default_rng(0)), axis=0)[0] >= 0.9
    held, width = np.mean(trials(topics, 100, repeats=10), axis=0)
    assert held >= 0.9 and width <= 0.15


@pytest.mark.parametrize("seed", range(5))
def test_labels_on_every_post_give_peoples_figure_and_the_promised_ones_halve_the_interval(seed):
    chance = np.random.default_rng(seed)
    predicted = chance.integers(-1, 2, 3_000)
    given = np.where(chance.random(3_000) < 0.6, predicted, chance.choice([-1, -1, 0], 3_000))

    def with_labels(count):
        checks = Checks(np.zeros(count, int), predicted[:count], given[:count], np.ones(count, bool))
        return estimate([Posts(3_000, predicted.mean())], checks)[0]

    whole, some = with_labels(3_000), with_labels(100)
    assert whole.low == whole.high == round(given.mean(), 4) and whole.halved_by is None
    assert half(with_labels(100 + some.halved_by)) == pytest.approx(half(some) / 2, rel=0.15)


@pytest.mark.parametrize("unchecked", [0.3, 0.5, 1])
def test_with_no_labels_every_kind_of_post_has_the_same_interval(unchecked):
    alike, mixed = estimate([Posts(500, 0), Posts(500, 0, unchecked)], Checks(*np.zeros((4, 0), int)))
    assert half(mixed) == half(alike)


def test_reviews_labels_count_only_if_random_and_for_the_model_that_read_their_posts():
    def answer(ids, random):
        store.correct([Answer(str(id), f"post {id}", "Ford", 0, random) for id in ids], START)

    with closing(Store(None)) as store:
        add(store, [row(id, id, label=1, text=f"post {id}", model="ab"[id >= 800]) for id in range(1_200)])
        unchecked = of_ford(store)
        assert (unchecked.net_sentiment, unchecked.labels) == (0, 0) and half(unchecked) > 0.5
        answer(range(100, 200), random=False)
        assert of_ford(store) == unchecked
        answer(range(100), random=True)
        then, later, newer = (of_ford(store, START + first, START + first + 400) for first in (0, 400, 800))
        assert then.labels == later.labels == 100 and then.high < later.high < -0.5
        assert (newer.net_sentiment, newer.labels) == (0, 0)
        assert of_ford(store).low < -2 / 3 < of_ford(store).high and of_ford(store).high > later.high


def test_retweets_of_one_post_and_glossed_posts_widen_the_interval():
    def width(**more):
        with closing(Store(None)) as store:
            add(store, [row(id, label=1, **{"lang": "en"} | more) for id in range(300)])
            return half(of_ford(store))

    assert width() < width(lang="es") < width(retweet_of="7")


def test_a_report_takes_labels_from_another_file_or_from_its_own_column(tmp_path):
    texts = [f"@{name} parcel {number} is on its way" for number in range(200) for name in ("acme", "zenit")]
    texts.append("@acme and @zenit parcel")
    labels = {text: LABELS[2 * text.startswith("@zenit")] for text in [*texts[:120], texts[-1]]}
    rows = [f"{text},{labels.get(text, '')}" for text in texts]
    (tmp_path / "posts.csv").write_text("\n".join(["text,mine", *rows]))
    # As a spreadsheet saves an export, with one post that is from elsewhere.
    rows = [f"'{text},{label}" for text, label in labels.items()]
    (tmp_path / "labels.csv").write_text("\n".join(["text,label", *rows, "@acme hello,neutral"]))
    (tmp_path / "watch.toml").write_text('[topics.Acme]\nterms = ["acme"]\n[topics.Zenit]\nterms = ["zenit"]')

    def report(*options):
        done = skipstream("report", "posts.csv", "--watch", "watch.toml", "--json", *options, cwd=tmp_path)
        return {name: own["estimate"] for name, own in json.loads(done.stdout)["topics"].items()}, done.stderr

    found, said = report("--checked", "labels.csv")
    assert [found[name]["labels"] for name in ("all", "Acme", "Zenit")] == [121, 60, 60]
    assert found["Acme"]["high"] < -0.7 and found["Zenit"]["low"] > 0.7
    assert "use 121 labels" in said and "Not used: 1 on posts that are not here" in said
    assert report("--label-column", "mine")[0] == found
