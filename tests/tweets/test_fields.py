"""Paths, usual names, kept fields, deletions and framing: what the worker and the file readers share."""

import json
import math
import random

import msgspec
import numpy as np
import pytest

from skipstream.core import load_model
from skipstream.core.files import FileOptions, read_batches
from skipstream.core.model.labelling import label_tweets
from skipstream.core.output.json_lines import json_lines
from skipstream.core.output.optional_columns import Matches
from skipstream.core.payloads import MAX_PAYLOAD_BYTES, Fields, decode_batch, epoch_seconds, fast_route
from skipstream.core.payloads.times import iso_time
from skipstream.core.tweet import Deletion, Labelled, Tweet
from tests.streams.toy import toy_model
from tests.tweets.generators import damaged, random_text, serialise, with_odd_value
from tests.tweets.properties import UNSAFE

NESTED = {"post": {"key": 7, "body": "hate it", "locale": "en"}, "meta": {"at": 1_700_000_000, "shop": "eu"}}
PATHS = {"text_column": "post.body", "id_column": "post.key", "time_column": "meta.at"}
PAGE = {
    "kind": "page",
    "id": "not a post's",
    "items": [
        {"id": "a", "likes": 1, "snippet": {"text": "one", "publishedAt": "2024-01-01T10:00:00Z"}},
        {"cursor": "next"},
        {"likes": 2, "snippet": {"text": "two", "tags": [{"name": "x"}, {"name": "y"}]}},
    ],
}


def decode(*payloads, **fields):
    values = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in payloads]
    return decode_batch(values, lambda index: f"at{index}", Fields(**fields))


def kept(decoded):
    return json.loads(msgspec.json.encode(decoded.kept))


def test_a_record_is_read_by_its_usual_names():
    record = {"tweet_id": "77", "body": "hate it", "Language": "en", "timestamp": 1_700_000_000_000}
    assert decode(record).tweets == [Tweet("77", "hate it", "en", "2023-11-14T22:13:20.000Z")]


@pytest.mark.parametrize("key", ["meta", "limit", "delete", "errors", "data", "posts", "tweet", "thread"])
@pytest.mark.parametrize("value", [{"a": 1}, [{"a": 1}], []])
def test_a_record_is_not_taken_for_a_notice_or_a_page(key, value):
    assert decode({"tweet_id": "7", "body": "a", key: value}).tweets == [Tweet("7", "a")]


def test_fields_are_found_by_path_and_kept():
    decoded = decode(NESTED, **PATHS, lang_column="post.locale", keep=("meta.shop", "post.key", "absent"))
    assert decoded.tweets == [Tweet("7", "hate it", "en", "2023-11-14T22:13:20.000Z")]
    assert kept(decoded) == [{"meta.shop": "eu", "post.key": 7, "absent": None}]
    assert kept(decode(NESTED, **PATHS, keep_all=True)) == [NESTED]


def test_a_path_through_an_array_gives_a_tweet_for_each_item():
    names = ("items[].likes", "kind", "snippet.tags[].name")
    decoded = decode(PAGE, text_column="items[].snippet.text", keep=names)
    assert decoded.tweets == [Tweet("a", "one", None, "2024-01-01T10:00:00Z"), Tweet("at0-3", "two")]
    assert (decoded.sources, decoded.notices) == ([0, 0], {"other": 1})
    assert [list(each.values()) for each in kept(decoded)] == [[1, "page", None], [2, "page", ["x", "y"]]]
    assert kept(decode(PAGE, text_column="items[].snippet.text", keep_all=True)) == PAGE["items"][::2]


def test_a_path_may_end_at_a_post_of_a_known_format():
    post = {"id_str": "1", "text": "cut…", "extended_tweet": {"full_text": "fish &amp; chips"}}
    assert decode({"payload": post}, text_column="payload.text").tweets == [Tweet("1", "fish & chips")]


@pytest.mark.parametrize("fields", [{}, {"text_column": "post.words"}])
def test_a_rejection_suggests_the_path(fields):
    assert decode(NESTED, **fields).rejected[0].detail.endswith("try --text-column 'post.body'")


@pytest.mark.parametrize("seed", range(6))
def test_the_fast_route_gives_what_the_general_one_gives(seed, monkeypatch):
    rng = random.Random(seed)
    fields = [
        Fields(keep=("meta.shop", "user", "post.key")),
        Fields(**PATHS, keep=("meta", "post.body")),
        Fields("POST.body", lang_column="meta.shop", keep_all=True),
    ][seed % 3]

    def some(record):
        return {key: value for key, value in record.items() if rng.random() < 0.9}

    def message():
        flat = {
            "id": 1,
            "tweet_id": "2",
            "text": random_text(rng),
            "body": "b",
            "lang": "en",
            "user": rng.choice([{}, "ann", {"name": "Bo"}, 7]),
        }
        flat |= {"created_at": "1 May 2024", "date": "2 May 2024", "retweet": True, "meta.shop": "dotted"}
        record = some(flat | {key: some(value) for key, value in NESTED.items()})
        if seed < 3:
            record.pop("post" if seed == 0 else "text", None)
        value = serialise(with_odd_value(record, rng) if rng.random() < 0.1 else record, rng)
        return damaged(value, rng) if rng.random() < 0.05 else value

    def results():
        batches = [decode_batch(values, str, fields) for values in inputs]
        return [(each.tweets, each.sources, msgspec.json.encode(each.kept)) for each in batches]

    inputs = [[message() for _ in range(40)] for _ in range(25)]
    quickly = results()
    monkeypatch.setattr(fast_route, "_REMEMBERED", 0)
    assert quickly == results()
    assert sum(len(tweets) for tweets, _, _ in quickly) > 500


def test_a_file_gives_the_records_that_a_topic_gives(tmp_path):
    for payloads, fields in [
        ([{"tweet_id": "77", "body": "hate it"}], {"keep_all": True}),
        ([NESTED], PATHS | {"keep": ("meta.shop",)}),
        ([PAGE | {"items": PAGE["items"][:2]}], {"text_column": "items[].snippet.text", "keep": ("likes",)}),
    ]:
        (tmp_path / "a.json").write_text(json.dumps(payloads, indent=1))
        (rows,) = read_batches([tmp_path / "a.json"], FileOptions(**fields))
        decoded = decode(*payloads, **fields)
        assert (rows.tweets, kept(rows)) == (decoded.tweets, kept(decoded))


def test_optional_columns_are_valid_escaped_json_and_absent_when_off():
    odd = b'{"id":"1","text":"love it",\n "x": [1.10,\r\n"\xe2\x80\xae\xff"]}'
    decoded = decode(odd, {"id": "2", "text": "hallo", "lang": "nl"}, keep=("x",))
    batch = label_tweets(load_model(), decoded.tweets)
    topics = Matches(["all", 'A "b"', "C\x9b"], np.array([0, 0]), np.array([1, 2]), np.array([0, 2]))
    data, ends = json_lines(batch, decoded.kept, topics)
    lines = data.tobytes().splitlines(keepends=True)
    assert not UNSAFE.search(data.tobytes().decode()) and b"1.10" in lines[0]
    assert np.cumsum(list(map(len, lines))).tolist() == ends.tolist()
    first, second = (msgspec.json.decode(line, type=Labelled) for line in lines)
    assert (first.label, first.topics, first.source) == (
        "positive",
        ['A "b"', "C\x9b"],
        {"x": [1.1, "\u202e\ufffd"]},
    )
    assert (first.toward, second.toward) == ({'A "b"': "negative", "C\x9b": "positive"}, {})
    assert (second.skipped, second.topics, second.source) == ("language", [], {"x": None})
    assert [list(json.loads(line)) for line in json_lines(batch)[0].tobytes().splitlines()] == [
        "id text lang created_at retweet label confidence score model language skipped".split()[:count]
        for count in (10, 11)
    ]


def test_each_model_scores_its_own_tweets_as_it_would_alone():
    models = {"en": load_model(), "xx": toy_model()}
    texts = ["I love it", "?", "this is awful and bad", "the shop opens at nine", "so good :)"] * 3
    texts[2::3] = ["楽しかった"] * 5
    batch = label_tweets(
        models, [Tweet("1", text, ["en", "xx", "ja"][n % 3]) for n, text in enumerate(texts)]
    )
    for index, model in enumerate(models.values()):
        assert np.allclose(batch.probabilities[index::3], model.predict_proba(texts[index::3]))
    assert not batch.probabilities[2::3].any()


EVENT = {"did": "did:plc:a", "time_us": 1_700_000_000_000_000}
REMOVAL = {"operation": "delete", "collection": "app.bsky.feed.post", "rkey": "k"}
WHEN = "2023-11-14T22:13:20.000Z"


@pytest.mark.parametrize("fields", [{}, {"text_column": "commit.record.text"}])
@pytest.mark.parametrize(
    ("payload", "id", "kind"),
    [
        ({"delete": {"status": {"id": 1e18, "id_str": "5"}, "timestamp_ms": "1700000000000"}}, "5", "post"),
        ({"user_delete": {"id": 9, "timestamp_ms": "1700000000000"}}, "9", "account"),
        ({"data": {"delete": {"tweet": {"id": "5", "author_id": "9"}, "event_at": WHEN}}}, "5", "post"),
        ({"data": {"user_suspend": {"user": {"id": "9"}, "event_at": WHEN}}}, "9", "account"),
        (EVENT | {"commit": REMOVAL}, "at://did:plc:a/app.bsky.feed.post/k", "post"),
        (EVENT | {"kind": "account", "account": {"active": False}}, "did:plc:a", "account"),
    ],
)
def test_deletions_and_closed_accounts(payload, id, kind, fields):
    decoded = decode(payload, **fields)
    assert (decoded.deletions, decoded.notices.total()) == ([Deletion(id, kind, WHEN)], 1)


def test_other_notices_delete_nothing():
    decoded = decode(
        {"delete": {"favorite": {"tweet_id": 5}}},
        {"data": {"user_undelete": {"user": {"id": "9"}}}},
        EVENT | {"commit": REMOVAL | {"collection": "app.bsky.feed.like"}},
        EVENT | {"kind": "account", "account": {"active": True}},
    )
    assert (decoded.deletions, decoded.rejected, decoded.notices.total()) == ([], [], 4)


def test_the_versions_of_an_edited_post_share_an_id_on_a_stream():
    first = {"id": "1", "text": "teh", "edit_history_tweet_ids": ["1"]}
    edit = {"id": "2", "text": "the", "edit_history_tweet_ids": ["1", "2"]}
    assert [tweet.id for tweet in decode({"data": first}, {"data": edit}).tweets] == ["1", "1"]
    assert decode({"data": [edit]}).tweets[0].id == "2"  # a search gives only the last
    update = EVENT | {"commit": REMOVAL | {"operation": "update", "record": {"text": "the"}}}
    assert decode(update).notices == {"edit": 1}


@pytest.mark.parametrize("header", [b"\0\0\0\0{", b"\0" + bytes(7) + b"\1", b"\3\0" + b"u" * 16])
def test_json_in_a_schema_registrys_framing_is_read(header):
    bare = b'{"id":"1","text":"a"}'
    for values in [header + bare, bare], [bare, header + bare]:
        decoded = decode(*values, keep_all=True)
        assert (decoded.tweets, kept(decoded)) == ([Tweet("1", "a")] * 2, [json.loads(bare)] * 2)


@pytest.mark.parametrize("fields", [{}, PATHS])
@pytest.mark.parametrize(
    "value", [b"\0\0\0\0\7\x021\x08love", b"\0\0\0\0\7\0\n\x011\x12\x04love", b"Obj\1\4"]
)
def test_avro_and_protobuf_are_named(value, fields):
    ((_, reason, detail),) = decode(value, **fields).rejected
    assert reason == "avro_or_protobuf" and "Avro or Protobuf" in detail


@pytest.mark.parametrize("padding", [b" %b", b',"pad":"%b"'])
def test_the_size_limit_holds_for_plain_tweets(padding):
    good = b'{"id":"1","text":"a"}'
    decoded = decode(good, good[:-1] + padding % (b" " * MAX_PAYLOAD_BYTES) + b"}", good)
    assert (decoded.sources, decoded.rejected[0][:2]) == ([0, 2], (1, "too_large"))


def test_what_is_kept_of_a_page_cannot_swell():
    page = {"big": "x" * 1_000_000, "items": [{"text": "a"}] * 1000}
    assert decode(page, text_column="items[].text", keep=("big",)).rejected[0].reason == "too_large"


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-03-01T15:04:00Z", "2024-03-01 15:04", "2024-03-01T16:04:00+01:00", "20240301T150400Z"),
        *("2024-03-01 07:04:00 -0800", "2024-03-01 15:04:00 UTC", "2024/03/01 15:04:00", "20240301150400"),
        *("Fri Mar 01 15:04:00 +0000 2024", "Fri Mar 01 07:04:00 PST 2024", "Fri, 01 Mar 2024 15:04:00 GMT"),
        *("Fri Mar 01 2024 16:04:00 GMT+0100 (Central European Time)", "Mar 1, 2024 · 3:04 PM UTC"),
        *("March 1st, 2024 at 03:04PM", "3:04 PM - 1 Mar 2024", "01-Mar-24 15:04", "1.3.2024 15:04"),
        *("01/03/2024 3:04:00 pm", "1-3-24 15:04", "45352.6277778", 45352.6277778),
        *("1709305440", "1709305440000", 1709305440.0, 1709305440 * 10**6, 1709305440 * 10**9),
    ],
)
def test_the_usual_spellings_of_a_time(spelling):
    assert epoch_seconds([iso_time(spelling, "dmy")]).tolist() == [1709305440]


@pytest.mark.parametrize("time", ["01/03/2024", "morning", "Mar 1", "15:04", "2024", "1 Mar 2024 15:04 XYZ"])
def test_a_time_in_doubt_is_not_guessed(time):
    assert iso_time(time) == time and math.isnan(epoch_seconds([time])[0])
