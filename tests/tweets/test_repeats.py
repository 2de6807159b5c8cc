import pytest

from skipstream.core import load_model
from skipstream.core.files import FileOptions
from skipstream.core.report import loading
from skipstream.core.report.report import open_report
from skipstream.core.search.watchlist import WatchList
from tests.tweets.test_columns import AWKWARD


def summary(*paths):
    with open_report(paths, FileOptions(report=len), load_model(), WatchList()) as report:
        figures, notes = report.as_json(), " ".join(report.notes())
    return figures["topics"]["all"], figures["repeats"], notes


@pytest.mark.parametrize("name", ["repeated-rows.csv", "nodexl-edges.csv"])
def test_a_report_counts_a_repeated_post_once(name):
    everything, repeats, notes = summary(AWKWARD / name)
    assert (everything["tweets"], everything["net_sentiment"], repeats) == (2, 0, 2)
    assert "not counted again: 2" in notes


def test_only_the_same_post_is_a_repeat(save, monkeypatch):
    monkeypatch.setattr(loading, "_MOST_BATCHES", 2)
    overlapping = [
        save("a.csv", "id,text\n1700000001,good\n1700000002,bad\n"),
        save("b.jsonl", '{"id": 1700000002, "text": "bad"}\n'),
    ]
    distinct = [
        save("no ids.txt", "great\ngreat\n"),
        save("may.csv", "id,date,text\n1,2024-05-01,fine\n2,2024-05-01,nice\n"),
        save("june.csv", "id,date,text\n1,2024-06-01,fine\n2,2024-05-01,poor\n"),
        save("replies.csv", "post_id,user,text\n1700000009,ann,lovely\n1700000009,bo,lovely\n"),
    ]
    everything, repeats, _ = summary(overlapping[0], *distinct, overlapping[1])
    assert (everything["tweets"], repeats) == (10, 1)
