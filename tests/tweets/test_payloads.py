import gc
import json
import random
import weakref

import msgspec
import numpy as np
import pytest

from skipstream.core import load_model
from skipstream.core.payloads import MAX_PAYLOAD_BYTES, Messages, decode_batch, twitter
from skipstream.core.tweet import MAX_TEXT_LENGTH, Tweet
from tests.tweets.generators import damaged, random_payload, random_text, serialise, with_odd_value
from tests.tweets.properties import check_decoding, check_labelling

GOOD = b'{"id":"1","text":"fine"}'
SWELLING = {
    "data": [{"id": "1", "referenced_tweets": [{"type": "retweeted", "id": "7"}]}] * 100,
    "includes": {"tweets": [{"id": "7", "text": "a" * MAX_TEXT_LENGTH}]},
}
BAD = {
    "null value": (None, "empty"),
    "no bytes": (b"", "empty"),
    "not JSON": (b"hello", "invalid_json"),
    "cut off": (GOOD[:-3], "invalid_json"),
    "two values": (GOOD + GOOD, "invalid_json"),
    "invalid UTF-8": (b'{"id":"1","text":"\xff"}', "invalid_utf8"),
    "deep nesting": (b'{"id":"1","x":' + b"[" * 100_000, "too_deep"),
    "deep retweets": (b'{"retweeted_status":' * 100_000, "too_deep"),
    "a list": (b"[1]", "wrong_type"),
    "JSON null": (b"null", "wrong_type"),
    "numeric text": (b'{"id":"1","text":5}', "wrong_type"),
    "missing text": (b'{"id":"1"}', "no_text"),
    "null text": (b'{"id":"1","text":null}', "no_text"),
    "null text in v2": (b'{"data":{"id":"1","text":null}}', "no_text"),
    "missing id": (b'{"text":"a"}', "bad_id"),
    "rounded id": (b'{"id":5.9389109943498342e17,"text":"a"}', "bad_id"),
    "long id": (b'{"id":"%b","text":"a"}' % (b"1" * 2000), "bad_id"),
    "long text": (b'{"id":"1","text":"%b"}' % (b"a" * (MAX_TEXT_LENGTH + 1)), "too_large"),
    "long page": (b'{"data":[%b{}]}' % (b"{}," * 100_000), "too_large"),
    "pages of empty pages": (json.dumps({"posts": [[[]] * 1000] * 300}).encode(), "too_large"),
    "swelling page": (json.dumps(SWELLING).encode(), "too_large"),
    "huge message": (b"x" * (MAX_PAYLOAD_BYTES + 1), "too_large"),
}


def decode(*payloads):
    return decode_batch([json.dumps(payload).encode() for payload in payloads])


@pytest.mark.parametrize("name", BAD)
def test_a_bad_message_is_rejected_with_its_reason_and_the_batch_goes_on(name):
    value, reason = BAD[name]
    decoded = decode_batch([GOOD, value, GOOD])
    assert (decoded.tweets, decoded.sources) == ([Tweet("1", "fine")] * 2, [0, 2])
    assert [rejection[:2] for rejection in decoded.rejected] == [(1, reason)]


def test_a_missing_id_can_be_supplied():
    values = [b'{"text":"a"}', GOOD, b'{"limit":{}}', b'{"text":"b"}']
    assert [tweet.id for tweet in decode_batch(values, lambda index: f"at-{index}").tweets] == [
        "at-0",
        "1",
        "at-3",
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (b'\xef\xbb\xbf{"id":"1","text":"a"}', "a"),
        (b'{"id":"1","text":"NaN","lang":NaN,"created_at":{"$date":1}}', "NaN"),
        (rb'{"id":"1","text":"\ud83d\ude00 cut \ud83d"}', "😀 cut \ufffd"),
        (rb'{"id":"1","text":"\\ud83d \udc00"}', "\\ud83d \ufffd"),
        (b'{"id":"1","text":"%b"}' % ("😀" * MAX_TEXT_LENGTH).encode(), "😀" * MAX_TEXT_LENGTH),
    ],
    ids=["byte-order mark", "odd fields", "half an emoji", "escaped backslash", "at the limit"],
)
def test_odd_but_readable(value, text):
    assert decode_batch([value]).tweets == [Tweet("1", text)]


@pytest.mark.parametrize(
    ("time", "iso"),
    [("Thu Apr 30 21:34:06 +0000 2015", "2015-04-30T21:34:06Z"), (1430429646725, "2015-04-30T21:34:06.725Z")],
)
def test_times_become_iso_8601(time, iso):
    assert decode({"id_str": "1", "text": "a", "created_at": time}).tweets[0].created_at == iso


def test_errors_are_a_notice_only_where_there_is_no_tweet():
    assert decode({"errors": [{"title": "operational-disconnect"}]}).notices == {"errors": 1}
    assert decode({"meta": {"result_count": 0}}).notices == {"empty_page": 1}
    assert decode({"data": {"id": "1", "text": "a"}, "errors": [{}]}).tweets == [Tweet("1", "a")]


def test_a_retweet_without_its_original_keeps_its_own_text():
    post = {"id": "1", "text": "RT @a: cut…", "referenced_posts": [{"type": "retweeted", "id": "7"}]}
    assert decode({"data": post}).tweets == [Tweet("1", "RT @a: cut…", retweet=True, retweet_of="7")]


def test_jetstreams_current_frames_give_deletions_and_notices():
    def frame(kind, **fields):
        head = {"$type": f"network.bsky.jetstream.subscribeEvents#{kind}", "seq": 1, "did": "did:plc:a"}
        return {"$type": "message", "payload": head | {"time": "2027-01-02T09:00:00Z"} | fields}

    post = {"collection": "app.bsky.feed.post", "rkey": "3k"}
    decoded = decode(
        frame("commit", operation="create", record={"text": "hi", "langs": ["en"]}, **post),
        frame("commit", operation="update", record={"text": "ho"}, **post),
        frame("commit", operation="delete", **post),
        frame("commit", operation="create", collection="app.bsky.feed.like", rkey="3l", record={}),
        frame("account", account={"did": "did:plc:a", "active": False, "status": "deleted"}),
        frame("identity", identity={"handle": "a.example"}),
        frame("sync"),
        {
            "$type": "message",
            "payload": {"$type": "network.bsky.jetstream.subscribeEvents#info", "name": "Old"},
        },
        {"$type": "error", "error": "ConsumerTooSlow", "message": "read faster"},
    )
    id = "at://did:plc:a/app.bsky.feed.post/3k"
    assert decoded.tweets == [Tweet(id, "hi", "en", "2027-01-02T09:00:00Z", author="did:plc:a")]
    assert [(each.id, each.kind) for each in decoded.deletions] == [(id, "post"), ("did:plc:a", "account")]
    kinds = {"edit": 1, "delete": 1, "like": 1, "account": 1, "identity": 1, "other": 2, "errors": 1}
    assert (decoded.notices, decoded.rejected) == (kinds, [])


def test_a_page_keeps_its_good_tweets():
    decoded = decode({"data": [{"id": "1"}, {"id": "2", "text": "a"}]})
    assert (decoded.tweets, decoded.rejected[0].reason) == ([Tweet("2", "a")], "no_text")


@pytest.mark.parametrize("seed", range(5))
def test_any_text_and_id_survive_any_format(seed):
    rng = random.Random(seed)
    payloads, tweets = zip(*(random_payload(rng) for _ in range(400)), strict=True)
    assert check_decoding([serialise(payload, rng) for payload in payloads]) == [
        t for page in tweets for t in page
    ]


@pytest.mark.parametrize("seed", range(5))
def test_damaged_messages_are_all_accounted_for(seed):
    rng = random.Random(seed)
    check_decoding([damaged(serialise(random_payload(rng)[0], rng), rng) for _ in range(1500)])
    check_decoding([serialise(with_odd_value(random_payload(rng)[0], rng), rng) for _ in range(1500)])


def test_output_is_the_tweets_with_the_models_own_scores():
    rng, model = random.Random(0), load_model()
    tweets = [
        Tweet(random_text(rng), "it is the " + random_text(rng) * rng.randint(1, 9)) for _ in range(500)
    ]
    rows = [row for row in check_labelling(model, tweets) if not row.skipped]
    texts = [row.text for row in rows]
    probabilities = model.predict_proba(texts)
    assert len(rows) > 300
    assert [row.label for row in rows] == model.predict(texts).tolist()
    assert np.allclose([row.confidence for row in rows], probabilities.max(axis=1), atol=6e-5)
    assert np.allclose([row.score for row in rows], probabilities[:, 2] - probabilities[:, 0], atol=6e-5)
    assert check_labelling(model, []) == []


@pytest.mark.parametrize("seed", range(20))
def test_messages_in_one_buffer_decode_as_each_does_alone(seed):
    rng, plain = random.Random(seed), b'{"id":"1","text":"a }"}'
    odd = [
        plain * 2,
        plain[:-3],
        b'"}',
        b'{"id":"2",',
        b'"text":"b"}',
        b"",
        None,
        b" " + plain,
        b"{}",
        b'{"text":"c"}',
    ]
    for _ in range(50):
        values = rng.choices([plain, plain + b"\r\n", plain.replace(b",", b",\n")], k=4) + rng.sample(
            odd, rng.randint(0, 3)
        )
        sizes = np.array([-1 if value is None else len(value) for value in values])
        starts = np.cumsum(sizes.clip(0)) - sizes.clip(0)
        together = Messages(b"".join(filter(None, values)), starts, sizes)
        assert decode_batch(together, str) == decode_batch(values, str)


def test_a_decoded_batch_is_freed_without_the_garbage_collector():
    payloads = [b'{"id":1,"body":"a"}', b'{"id_str":"2","text":"b"}', b"{", b'{"limit":{}}'] * 3
    sizes = np.array(list(map(len, payloads)))
    messages = Messages(b"".join(payloads), sizes.cumsum() - sizes, sizes)
    alive = weakref.ref(messages)
    gc.disable()
    try:
        assert len(decode_batch(messages).tweets) == 6
        del messages
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("seed", range(3))
def test_a_streams_usual_tweet_is_read_as_any_other_of_twitters_is(seed):
    rng = random.Random(seed)

    def post(id):
        long = {"extended_tweet": {"full_text": random_text(rng)}} if rng.random() < 0.3 else {}
        return {"id_str": id, rng.choice(["text", "full_text"]): random_text(rng), **long}

    for _ in range(200):
        about = {
            "created_at": "Thu Apr 30 21:34:06 +0000 2015",
            "user": {"id_str": "8", "screen_name": "ann"},
        }
        payload = post("1") | about | rng.choice([{}, {"lang": "en"}, {"retweeted_status": post("7")}])
        usual, other = (msgspec.convert(payload, kind).read() for kind in (twitter.Status, twitter.Message))
        assert usual == other and usual.author == "ann"
