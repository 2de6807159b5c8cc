"""A lexicon as rows, and as people read it."""

import csv
import json

import numpy as np
import pytest

from skipstream.core import TrainOptions, load_model, train
from skipstream.core.errors import ModelError
from skipstream.core.model.lexicon_view import difference, lexicon_of
from skipstream.core.model.rows import from_rows, model_key, to_rows
from skipstream.core.recipes.known import RECIPES
from skipstream.streams.models.registry import Registry
from tests.core.examples import labelled_tweets
from tests.streams.cluster import environment
from tests.streams.toy import toy_model
from tests.support import ROOT, skipstream

SAMPLES = ROOT / "tests" / "samples"


def rows_of(model):
    return dict(sorted(row for rows in to_rows(model) for row in rows))


def rebuilt(model, rows):
    key = model_key(model.language, model.version)
    return from_rows(
        key, rows[key], lambda prefix: (row for row in rows.items() if row[0].startswith(prefix))
    )


@pytest.fixture(scope="module", params=[*RECIPES, *SAMPLES.glob("*.model"), None], ids=str)
def model(request):
    if request.param not in RECIPES:
        return load_model(request.param)
    texts, labels = labelled_tweets()
    return train(
        [f"{text} naïve/好 😀 <3" for text in texts],
        labels,
        TrainOptions(recipe=request.param, language="en"),
    )


def test_rows_give_back_every_array_exactly(model):
    again = rebuilt(model, rows_of(model))
    assert (again.version, again.header) == (model.version, model.header)
    for name, array in model.arrays.items():
        assert again.arrays[name].dtype == array.dtype
        assert np.array_equal(again.arrays[name], array), name


def test_the_view_agrees_with_lookup(model):
    entry = next(entry for entry in lexicon_of(model).entries() if entry.term == "great")
    assert entry.positive == pytest.approx(model.lookup("great")["positive"], abs=1e-4)
    assert difference(model, model, 5) == (0, 0, 0, {}, [])


@pytest.mark.parametrize(
    "value",
    [None, b"", b"{}", b'{"id":1,"negative":"x","neutral":0,"positive":[1]}', b'{"id":1,"negative":null}'],
)
def test_a_damaged_or_missing_row_is_refused(value):
    model = toy_model()
    rows, key = rows_of(model), model_key("en", model.version) + b"/skipgram/the"
    rows[key] = value
    with pytest.raises(ModelError, match="skipgram rows are damaged"):
        rebuilt(model, {key: value for key, value in rows.items() if value is not None})


def test_a_model_of_format_1_shows_what_it_has_and_borrows_spellings_to_be_compared():
    old = load_model(SAMPLES / "format-1-skipgram.model")
    terms = lexicon_of(old).terms
    assert "great" in terms
    assert "wonderful" not in terms
    assert "wonderful" in lexicon_of(old, spelt_like=toy_model()).terms


def test_top_and_export_read_a_file(tmp_path):
    texts, labels = labelled_tweets()
    path = tmp_path / "model"
    train([f"{text} =+" for text in texts], labels, TrainOptions(recipe="skipgram", n=1)).save(path)
    tops = json.loads(skipstream("lexicon", "top", "--model", path, "--count", 9, "--json").stdout)
    assert "wonderful" in [entry["term"] for entry in tops["positive"]]
    assert "most negative" in skipstream("lexicon", "top", "--model", path, "--label", "negative").stdout
    exported = skipstream("lexicon", "export", "--model", path).stdout.removeprefix("\ufeff")
    rows = {row["term"]: row for row in csv.DictReader(exported.splitlines())}
    assert float(rows["awful"]["negative"]) == pytest.approx(
        load_model(path).lookup("awful")["negative"], abs=1e-4
    )
    assert "'=+" in rows


def test_stored_versions_are_read_compared_and_exported(connection, tmp_path):
    def run(*arguments, **options):
        return skipstream(*arguments, env=environment(connection), **options)

    first = toy_model()
    Registry(connection).publish(first)
    corrected = run("lexicon", "set", "sick", "positive").stdout.strip()
    scores = json.loads(run("lexicon", "lookup", "awful", "--model", first.version[:6], "--json").stdout)
    assert scores == first.lookup("awful")

    changes = json.loads(run("lexicon", "diff", first.version, "active", "--json").stdout)
    assert changes["corrections"] == {"sick": [None, "positive"]}
    (change,) = changes["largest"]
    assert change["term"] == "sick"
    assert change["old"]["alone"] < 0 < change["new"]["alone"]
    assert "correction of sick: none to positive" in run("lexicon", "diff", first.version, corrected).stdout

    run("models", "export", corrected, "--out", tmp_path / "exported")
    assert load_model(tmp_path / "exported").version == corrected
    assert "is not stored" in run("models", "export", "0000000", "--out", tmp_path / "x", check=False).stderr
