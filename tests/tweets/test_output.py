import csv
import gc
import io
import json
import random

import msgspec
import pytest
from pyarrow import parquet

from skipstream.core import load_model
from skipstream.core.errors import SkipstreamError
from skipstream.core.escaping import cell
from skipstream.core.files import FileOptions, csv_records, read_batches, source
from skipstream.core.model.labelling import label_tweets
from skipstream.core.output import parquet_file
from skipstream.core.output.json_lines import json_lines
from skipstream.core.output.writing import write_labelled
from skipstream.core.tweet import Tweet
from tests.tweets.generators import random_text
from tests.tweets.test_files import json_lines as as_json_lines
from tests.tweets.test_files import table

SHEET = 'Shop,text,label,change,\neu,love it,mine,-1.5,=1+1\nus,"hate, it",yours,-x,\n'


def classify(path, format, **options):
    out, reading = io.BytesIO(), FileOptions(**options)
    write_labelled(load_model(), read_batches([path], reading), out, format, reading)
    if format == "parquet":
        return parquet.read_table(io.BytesIO(out.getvalue())).to_pylist()
    text = out.getvalue().decode("utf-8-sig")
    return list(
        csv.DictReader(io.StringIO(text, newline=""))
        if format == "csv"
        else map(json.loads, text.splitlines())
    )


def test_csv_and_parquet_hold_what_json_holds(save):
    rng = random.Random(0)

    def odd():
        return rng.choice(["", "", "=", "-", " +", "＠", "@", "\r", "\r\n", "it is the "]) + random_text(rng)

    records = [
        {"id": odd(), "text": odd(), "lang": rng.choice([None, "en", "ja"]), "author": odd()}
        for _ in range(2000)
    ]
    path = save("a.jsonl", as_json_lines(records))
    expected = [{"skipped": None} | row for row in classify(path, "json")]
    assert classify(path, "parquet") == [pytest.approx(row, abs=1.1e-4) for row in expected]

    def spelled(value):
        return f"{value:.4f}" if isinstance(value, float) else "" if value is None else cell(str(value))

    assert classify(path, "csv") == [
        {name: spelled(value) for name, value in row.items()} for row in expected
    ]


def test_kept_columns_come_first_in_their_own_order(save):
    path = save("a.csv", SHEET)
    first, second = classify(path, "csv", keep_all=True)
    assert list(first.items())[:6] == [
        *(
            ("Shop", "eu"),
            ("text", "love it"),
            ("label", "mine"),
            ("change", "-1.5"),
            ("5", "'=1+1"),
            ("id", "1"),
        )
    ]
    assert (first["skipstream_label"], second["change"]) == ("positive", "'-x")
    assert list(classify(path, "csv", keep=("change", "shop"))[0])[:3] == ["Shop", "change", "id"]
    assert classify(path, "json", keep=("Shop",))[1]["source"] == {"Shop": "us"}
    with pytest.raises(SkipstreamError, match="--keep store is not among its columns"):
        classify(path, "csv", keep=("store",))


def test_a_key_or_a_type_that_comes_late_is_not_lost(save, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 50)
    early = {"text": "a", "count": 1, "share": 1, "mixed": 1, "huge": 2**70}
    path = save(
        "a.jsonl", as_json_lines([early] * 9 + [early | {"share": 0.5, "mixed": "x", "late": {"a": [1]}}])
    )
    *_, before, last = (list(row.values())[1:6] for row in classify(path, "parquet", keep_all=True))
    assert (before, last) == ([1, 1.0, "1", str(2**70), None], [1, 0.5, "x", str(2**70), '{"a": [1]}'])
    assert classify(path, "csv", keep_all=True)[-1]["late"] == '{"a": [1]}'


def test_a_misspelled_key_is_refused(save):
    with pytest.raises(SkipstreamError, match="--time-column wen is not among its keys"):
        classify(save("a.jsonl", '{"text": "a", "when": 1700000000}'), "json", time_column="wen")


@pytest.mark.parametrize("format", ["json", "csv", "parquet"])
@pytest.mark.parametrize("keep_all", [False, True])
def test_a_large_table_is_written_as_a_small_one_is(format, keep_all, save, monkeypatch):
    rng = random.Random(0)
    rows = [(n, "a" + random_text(rng), rng.choice(["", "en", "ja"]), random_text(rng)) for n in range(500)]
    path = save("a.csv", table([("id", "text", "lang", "note"), *rows]))
    monkeypatch.setattr(source, "CHUNK_BYTES", 4000)
    expected = classify(path, format, keep_all=keep_all)
    monkeypatch.setattr(csv_records, "_WORTH_ARROW", 1)
    assert classify(path, format, keep_all=keep_all) == expected
    assert [row["id"] for row in expected] == [str(row[0]) for row in rows]


def test_json_is_spelled_as_msgspec_spells_it():
    characters = "".join(map(chr, range(0x7F))) + "é°…😀"
    tweets = [
        Tweet(characters[:n] or "1", characters[n:] * 2, "", characters[n : n + 2], n > 9) for n in range(130)
    ]
    lines = json_lines(label_tweets(load_model(), tweets))[0].tobytes().splitlines()
    always = (dict(list(msgspec.structs.asdict(tweet).items())[:5]) for tweet in tweets)
    assert [line.partition(b',"label":')[0] + b"}" for line in lines] == list(
        map(msgspec.json.encode, always)
    )


def test_a_failed_run_leaves_no_parquet_that_opens(save, monkeypatch):
    monkeypatch.setattr(parquet_file, "_GROUP_BYTES", 0)

    def batches():
        for _ in range(8):
            yield from read_batches([save("a.csv", SHEET)])
        raise SkipstreamError("the next file is damaged")

    out = io.BytesIO()
    with pytest.raises(SkipstreamError):
        write_labelled(load_model(), batches(), out, "parquet", FileOptions())
    gc.collect()
    assert out.getvalue().startswith(b"PAR1")
    with pytest.raises(ValueError, match="magic bytes"):
        parquet.read_table(io.BytesIO(out.getvalue()))


@pytest.mark.parametrize("format", ["json", "csv", "parquet"])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_blank_text_is_skipped_and_not_called_neutral(name, format, save):
    rows = [("1", "", ""), ("2", "love it", ""), ("3", " \n\u3000", "en"), ("4", "hallo", "nl")]
    header = ("id", "text", "lang")
    records = [dict(zip(header, row, strict=True)) for row in rows]
    path = save(name, table([header, *rows]) if name == "a.csv" else as_json_lines(records))
    assert [(row["label"] or None, row.get("skipped") or None) for row in classify(path, format)] == [
        (None, "empty"),
        ("positive", None),
        (None, "empty"),
        (None, "language"),
    ]


@pytest.mark.parametrize("keep_all", [False, True])
def test_a_file_with_no_posts_still_gives_a_table(keep_all, save):
    path = save("a.csv", "id,text\n")
    assert [classify(path, format, keep_all=keep_all) for format in ("json", "csv", "parquet")] == [[]] * 3
