"""Random payloads whose tweets are known, and damage to do to them. The fuzzer uses these too."""

import json

from msgspec.structs import replace

from skipstream.core.tweet import Tweet

PIECES = [
    *"ab ,;|\t\n\"'\\{}[]<>&é😀ツ…°\x1b\x7f\x9b\u2028\u202e",
    "&amp;",
    "&lt;",
    "\\u002c",
    "null",
    "love",
]
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    2**64,
    10**400,
    1.5,
    1e300,
    "",
    "x" * 70,
    [],
    [None],
    {},
    {"text": None},
    {"id": []},
]
ODD_BYTES = [
    b"\xff",
    b"\0",
    b"\\ud83d",
    b"\\udc00",
    b'"',
    b"\\",
    b"[" * 2000,
    b'{"data":' * 600,
    b"\xef\xbb\xbf",
]
ODD_BYTES += [b'"retweeted_status":{', b"1e999", b"9" * 5000, b"\n", b"\r", b"\t", b",", b"\xed\xa0\x80"]


def random_text(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(1, 30)))


def random_payload(rng):
    """A payload of a random format, as an object, and the tweets in it."""
    number, text = rng.getrandbits(63), random_text(rng)
    id, escaped = str(number), text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    tweet, retweet = Tweet(id, text), Tweet(id, text, retweet=True)
    of_seven, by_ann = replace(retweet, retweet_of="7"), replace(tweet, author="ann", author_id="8")
    cut = {"id": id, "text": "RT @a: cut…", "referenced_tweets": [{"type": "retweeted", "id": "7"}]}
    long = {"text": "cut…", "extended_tweet": {"full_text": escaped}}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": id, "record": {"text": text}}
    skeet = Tweet(f"at://d/app.bsky.feed.post/{id}", text, None, "2023-11-14T22:13:20.123Z", author="d")
    framed = commit | {
        "$type": "network.bsky.jetstream.subscribeEvents#commit",
        "did": "d",
        "time": skeet.created_at,
    }
    return rng.choice(
        [
            ({"id": id, "text": text}, [tweet]),
            ({"id": id, "text": text, "retweet": True}, [retweet]),
            ({"id": number, "text": text, "user": "a"}, [replace(tweet, author="a")]),
            ({"id": id, "text": text, "author": {"name": "a"}}, [replace(tweet, author="a")]),
            ({"id": id, "text": text, "author": "ann", "author_id": "8"}, [by_ann]),
            ({"id_str": id, "text": escaped, "user": {"id": 8, "name": "A", "screen_name": "ann"}}, [by_ann]),
            ({"data": {"id": id, "text": escaped, "author_id": "8"}}, [replace(by_ann, author="8")]),
            (
                {
                    "data": [{"id": id, "text": escaped, "author_id": "8"}],
                    "includes": {"users": [{"id": "8", "username": "ann"}]},
                },
                [by_ann],
            ),
            ({"id": id, "text": text, "data": 3, "kind": [], "retweet": True}, [retweet]),
            ({"id": float(number), "id_str": id, "text": escaped}, [tweet]),
            ({"id": number, "full_text": escaped}, [tweet]),
            ({"id_str": id, **long}, [tweet]),
            ({rng.choice(["statuses", "tweets"]): [{"id_str": id, **long}]}, [tweet]),
            ({"id_str": id, "text": "RT @a: cut…", "retweeted_status": long}, [retweet]),
            ({"data": {"id": id, "text": "cut…", "note_tweet": {"text": escaped}}}, [tweet]),
            ({"data": {"id": id, "text": "cut…", "note_post": {"text": escaped}}}, [tweet]),
            ({"data": cut, "includes": {"tweets": [{"id": "7", "text": escaped}]}}, [of_seven]),
            ({"data": [cut, cut], "includes": {"posts": [{"id": "7", "text": escaped}]}}, [of_seven] * 2),
            (cut | {"referenced_tweets": [{"type": "retweeted", "id": "7", "text": escaped}]}, [of_seven]),
            ({"id": id, "text": escaped, "__twarc": {}}, [tweet]),
            (
                {"did": "d", "time_us": 1_700_000_000_123_456, "kind": "commit", "commit": commit},
                [skeet],
            ),
            ({"$type": "message", "payload": framed}, [skeet]),
            ({"limit": {"track": 1}}, []),
        ]
    )


def serialise(payload, rng):
    return json.dumps(payload, ensure_ascii=rng.random() < 0.5).encode()


def with_odd_value(value, rng):
    """The same JSON, with one value somewhere in it replaced."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.15:
        return rng.choice(ODD_VALUES)
    changed = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed[key] = with_odd_value(value[key], rng)
    return changed


def damaged(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(data))
        end = rng.choice([start, start + 1, rng.randint(start, len(data)), len(data)])
        data = data[:start] + rng.choice([b"", rng.randbytes(1), rng.choice(ODD_BYTES)]) + data[end:]
    return data
