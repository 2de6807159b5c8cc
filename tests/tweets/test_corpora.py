"""Real captures and the SemEval files, against counts and texts that are worked out another way."""

import gzip
import html
import json
import re

import pytest

from skipstream.core.files import FileOptions, read_examples, read_tweets

# Tweets, retweets among them, and what the reader must say of the other lines.
CAPTURES = {
    "v1-stream.jsonl.gz": (2000, 1337, None),
    "v1-extended.jsonl": (25, 3, None),
    "v1-notices.jsonl": (0, 0, "notices 4 (limit 1, delete 1, scrub_geo 1, disconnect 1)"),
    "v2-stream.jsonl": (7, 0, "rejected 1, notices 0"),
    "twarc2-page.jsonl.gz": (100, 67, None),
    "twarc2-flat.jsonl.gz": (100, 47, None),
    "jetstream-v1.jsonl": (17, 0, "rejected 0, notices 135 (like 105, repost 15, follow 6, delete 4,"),
}


def expected_tweets(payload):
    """Id, text and whether it is a retweet, by the standard library alone."""
    if commit := payload.get("commit"):
        if commit["collection"] == "app.bsky.feed.post" and "record" in commit:
            yield (
                f"at://{payload['did']}/app.bsky.feed.post/{commit['rkey']}",
                commit["record"]["text"],
                False,
            )
    elif "id_str" in payload:
        whole = payload.get("retweeted_status", payload)
        text = whole["extended_tweet"]["full_text"] if "extended_tweet" in whole else whole["text"]
        yield payload["id_str"], html.unescape(text), whole is not payload
    elif "data" in payload or "text" in payload:
        included = {post["id"]: post for post in payload.get("includes", {}).get("tweets", [])}
        posts = payload.get("data", payload)
        for post in posts if isinstance(posts, list) else [posts]:
            originals = [each for each in post.get("referenced_tweets", []) if each["type"] == "retweeted"]
            whole = included.get(originals[0]["id"], originals[0]) if originals else post
            yield post["id"], html.unescape(whole["text"]), bool(originals)


def test_every_capture_is_listed(data):
    assert {path.name for path in (data / "payloads").iterdir()} == set(CAPTURES)


@pytest.mark.parametrize("name", CAPTURES)
def test_a_capture_is_read_whole(data, name):
    path, messages = data / "payloads" / name, []
    tweets = [tweet for batch in read_tweets([path], FileOptions(report=messages.append)) for tweet in batch]
    content = gzip.decompress(path.read_bytes()) if name.endswith(".gz") else path.read_bytes()
    payloads = [json.loads(line) for line in content.splitlines() if line.endswith(b"}")]
    assert [(t.id, t.text, t.retweet) for t in tweets] == [
        t for each in payloads for t in expected_tweets(each)
    ]
    count, retweets, summary = CAPTURES[name]
    assert (len(tweets), sum(tweet.retweet for tweet in tweets)) == (count, retweets)
    assert summary in messages[-1] if summary else not messages


def test_every_line_of_every_semeval_file_is_one_tweet(data):
    def letters(text):
        return re.sub(r"\\u[0-9a-f]{4}|&(amp;|lt;|gt;)+|[^A-Za-z]", "", text)

    total = 0
    for path in (data / "semeval").iterdir():
        rows = [line.decode().split("\t") for line in path.read_bytes().splitlines()]
        examples = read_examples([path], FileOptions(strict=True))
        assert list(zip(examples.ids, examples.labels, strict=True)) == [(row[0], row[1]) for row in rows]
        assert list(map(letters, examples.texts)) == [letters(row[2]) for row in rows]
        assert not [text for text in examples.texts if re.search(r'\\u[0-9a-f]{4}|""|\t', text)]
        total += len(rows)
    assert total == 50_334
