import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from pyarrow import parquet

from skipstream.core import SkipstreamError, load_model
from skipstream.core.files import FileOptions, read_batches
from skipstream.core.model import bundled_model
from skipstream.core.model.explanation import word_pushes
from skipstream.core.model.toward import toward_pushes
from skipstream.core.output.writing import write_labelled
from skipstream.core.search.query import parse
from skipstream.core.search.watchlist import Topic, WatchList
from skipstream.core.text.scanner import scan

STORED = sorted((Path(__file__).parents[1]).glob("samples/format-[12]-*.model"))
WATCH = WatchList({"Acme": Topic(["acme"]), '=Z, "Z"': Topic(query="zenit NOT spam")})


def classified(path, format, **options):
    out, reading = io.BytesIO(), FileOptions(**options)
    write_labelled(bundled_model(), read_batches([path], reading), out, format, reading, WATCH)
    if format == "parquet":
        rows = parquet.read_table(io.BytesIO(out.getvalue())).to_pylist()
        return [(row["topics"], dict(row["toward"])) for row in rows]
    text = out.getvalue().decode("utf-8-sig")
    if format == "csv":
        return [
            (json.loads(row["topics"]), json.loads(row["toward"]))
            for row in csv.DictReader(io.StringIO(text))
        ]
    return [(row["topics"], row["toward"]) for row in map(json.loads, text.splitlines())]


@pytest.mark.parametrize("format", ["json", "csv", "parquet"])
@pytest.mark.parametrize("keep_all", [False, True])
def test_classify_gives_each_posts_topics_and_its_label_toward_them(tmp_path, format, keep_all):
    (path := tmp_path / "a.csv").write_text(
        "text,lang\nI love Acme,en\nnothing here,en\nAcme is erg duur,nl\nI hate Acme and Zenit,en\n"
    )
    assert classified(path, format, keep_all=keep_all) == [
        (["Acme"], {"Acme": "positive"}),
        ([], {}),
        (["Acme"], {}),
        (["Acme", '=Z, "Z"'], {"Acme": "negative", '=Z, "Z"': "negative"}),
    ]


def test_a_topic_that_is_not_in_the_text_gets_the_tone():
    model, texts = bundled_model(), ["I love Kia", "I hate Kia", "Kia opens at nine", ""]
    assert np.array_equal(model.toward_proba(texts, ["Ford", None, "", "Kia"]), model.predict_proba(texts))
    assert model.toward([], []).tolist() == []
    with pytest.raises(SkipstreamError, match="4 texts and 1 topics"):
        model.toward(texts, ["Kia"])


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_an_older_model_answers_with_its_tone(path):
    model, texts = load_model(path), ["I love Zenit. Acme is terrible.", "Just got to Best Buy"]
    assert np.array_equal(model.toward_proba(texts, ["Zenit", "Best Buy"]), model.predict_proba(texts))


def test_the_words_that_moved_a_label_toward_a_topic():
    model, texts = bundled_model(), ["Acme is awful today", "what a lovely day"]
    named, absent = toward_pushes(model, texts, [parse("acme")] * 2)
    assert named[0][0] == "awful" and named[0][1] > 0
    assert [absent] == word_pushes(
        lambda batch, _: model.probabilities(scan(batch)), texts[1:], np.zeros(1, int)
    )
