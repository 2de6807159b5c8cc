"""A worker cuts long payloads down before it parses them. That must change no tweet."""

import json
import random

import numpy as np
import pytest

from skipstream.core.payloads import Fields, Messages, decode_batch, twitter
from skipstream.core.payloads.thinning import thinned
from tests.tweets.generators import damaged, random_payload, random_text, with_odd_value

LAYOUTS = [{}, {"separators": (",", ":")}, {"separators": (" ,  ", " : ")}, {"indent": 1}]
DECOY = {"id": "0", "text": "a decoy", "content": "a decoy"}


def together(values):
    sizes = np.array([len(value) for value in values])
    return Messages(b"".join(values) + bytes(200), sizes.cumsum() - sizes, sizes)


def clutter(rng, depth=2):
    inner = [clutter(rng, depth - 1) for _ in range(rng.randint(0, 3) if depth else 0)]
    slashes = "\\" * rng.randint(0, 70) + rng.choice(["", '"', '"}'])
    return rng.choice(
        [random_text(rng), slashes, 7, DECOY, inner, {random_text(rng): each for each in inner}]
    )


def cluttered(value, rng):
    """With members that no format reads, at every depth."""
    if isinstance(value, list):
        return [cluttered(item, rng) for item in value]
    if not isinstance(value, dict):
        return value
    members = [(key, cluttered(item, rng)) for key, item in value.items()]
    members += [("k" * rng.randint(0, 70), clutter(rng)) for _ in range(rng.randint(0, 4))]
    return dict(rng.sample(members, len(members)))


def long_messages(rng, count):
    def others(text):
        status = {"id": "1", "content": text, "spoiler_text": "", "language": "en"}
        scraped = {"id": 2, "rawContent": "cut", "retweetedTweet": {"rawContent": text}}
        post = {"uri": "at://a/b/c", "record": {"text": text, "langs": ["en"]}}
        return [status, status | {"reblog": status}, scraped, post]

    for _ in range(count // 4):
        payload = rng.choice([random_payload(rng)[0], rng.choice(others(random_text(rng)))])
        for _ in range(4):  # a format is thinned from its second message on
            each = cluttered(payload | {"user": [DECOY] * 40}, rng)
            each = with_odd_value(each, rng) if rng.random() < 0.1 else each
            yield json.dumps(each, ensure_ascii=rng.random() < 0.5, **rng.choice(LAYOUTS)).encode()


@pytest.mark.parametrize("seed", range(10))
def test_long_messages_decode_as_they_do_whole(seed):
    values = list(long_messages(random.Random(seed), 200))
    assert together(values).are_long
    assert decode_batch(together(values), str) == decode_batch(values, str)


def test_only_what_the_format_reads_is_left():
    whole = rb'{"place":{"text":"}\"","a":[{}]},"te\u0078t":"hi","x":1,"extended_tweet":{"y":[1,2]},"z":"\\"}'
    assert list(thinned(together([whole, whole[:20]]), twitter.Message)) == [
        rb'{"te\u0078t":"hi","extended_tweet":{}}',
        whole[:20],
    ]


def test_a_key_is_kept_only_where_it_is_read():
    user = {"id_str": "8", "text": "no", "screen_name": "ann"}
    original = {"text": "hi", "user": user}
    whole = {
        "user": user,
        "screen_name": "no",
        "retweeted_status": original,
        "referenced_posts": [original] * 2,
    }
    assert json.loads(thinned(together([json.dumps(whole).encode()]), twitter.Message)[0]) == {
        "user": {"id_str": "8", "screen_name": "ann"},
        "retweeted_status": {"text": "hi"},
        "referenced_posts": [{"text": "hi"}] * 2,
    }


def test_a_long_message_that_is_cut_short_or_doubled_is_rejected():
    whole = json.dumps({"id_str": "1", "text": "hi", "user": [DECOY] * 150, "lang": "en"}).encode()
    broken = [whole + whole, *(whole[:end] for end in range(1, len(whole), 7))]
    decoded = decode_batch(together([value for each in broken for value in (whole, each)]))
    assert decoded.sources == list(range(0, 2 * len(broken), 2))
    assert [reason for _, reason, _ in decoded.rejected] == ["invalid_json"] * len(broken)


@pytest.mark.parametrize("seed", range(5))
def test_damage_costs_no_tweet_that_could_be_read_whole(seed):
    rng = random.Random(seed)
    values = [damaged(value, rng) if rng.random() < 0.3 else value for value in long_messages(rng, 400)]
    thin, whole = decode_batch(together(values), str), decode_batch(values, str)
    read = set(zip(thin.sources, map(repr, thin.tweets), strict=True))
    assert read >= set(zip(whole.sources, map(repr, whole.tweets), strict=True))
    keeping = Fields(keep_all=True)
    assert decode_batch(together(values), str, keeping) == decode_batch(values, str, keeping)
