"""The query language, against a plain reading of it."""

import random

import msgspec
import pytest

from skipstream.core import SkipstreamError
from skipstream.core.search.query import MAX_LENGTH, MAX_NESTING, parse
from skipstream.core.search.topics import TopicMatcher, matching, search
from skipstream.core.search.watchlist import Topic, WatchList, read_watch_list, watch_list_of
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.trends.hashtags import find_hashtags

WORDS = "ford fordable recall recalled recalls brakes harrison naive internationalisation".split()


def random_query(rng, depth):
    """Its text, and a function that judges a list of words."""
    if depth == 0 or rng.random() < 0.25:
        *before, last = rng.choices(WORDS, k=rng.choice([1, 1, 2]))
        start = last[: rng.randint(1, len(last))] if rng.random() < 0.4 else None
        text = " ".join([*before, start + "*" if start else last])

        def judge(words):
            return any(
                words[at - len(before) : at] == before and (word.startswith(start) if start else word == last)
                for at, word in enumerate(words)
                if at >= len(before)
            )

        return f'"{text}"' if before else text, judge
    (left, one), (right, other) = random_query(rng, depth - 1), random_query(rng, depth - 1)
    return rng.choice(
        [
            (f"({left} AND {right})", lambda words: one(words) and other(words)),
            (f"({left} {right})", lambda words: one(words) and other(words)),
            (f"({left} OR {right})", lambda words: one(words) or other(words)),
            (f"({left} NOT {right})", lambda words: one(words) and not other(words)),
            (f"(NOT {left})", lambda words: not one(words)),
        ]
    )


@pytest.mark.parametrize("seed", range(10))
def test_many_queries_at_once_match_as_each_plainly_reads(seed):
    rng = random.Random(seed)
    queries = [random_query(rng, 4) for _ in range(40)]
    texts = [rng.choices(WORDS, k=rng.randrange(7)) for _ in range(100)]
    watch_list = WatchList({f"t{number}": Topic(query=text) for number, (text, _) in enumerate(queries)})
    typed = [" ".join(words).replace("naive", "NAÏVE") for words in texts]
    rows, topics = TopicMatcher(watch_list).find(scan(pack(typed), for_matching=True))
    assert sorted(zip(rows.tolist(), topics.tolist(), strict=True)) == [
        (row, number)
        for row, words in enumerate(texts)
        for number, (_, judge) in enumerate(queries, 1)
        if judge(words)
    ]
    assert rows.tolist() == sorted(rows)


def test_any_string_is_searched_or_refused_in_one_line():
    rng, refused = random.Random(0), 0
    pieces = [
        *'( ) " “ ” * - AND OR NOT or ford é 好 @ # 5 😀 , http://a.b \ud800'.split(),
        " ",
        " ",
        " ",
        "\n",
    ]
    for _ in range(3000):
        try:
            assert search("".join(rng.choices(pieces, k=rng.randrange(9))), ["ford é"]).shape == (1,)
        except SkipstreamError as error:
            assert "\n" not in str(error)
            refused += 1
    assert 500 < refused < 2900


@pytest.mark.parametrize(
    ("query", "text", "found"),
    [
        ('ford AND (recall* OR brakes) NOT "harrison ford"', "Ford's RECALLS", True),
        ('ford AND (recall* OR brakes) NOT "harrison ford"', "Harrison Ford recalls", False),
        ("a OR b AND c", "a", True),
        ("ford -harrison", "harrison ford", False),
        ("ford*", "thanks @FordService", True),
        ("#ford*", "fordable", False),
        ("“flight delay”*", "flight delayed", True),
        ('"5* hotel"', "a 5* hotel", True),
        ("at&t wi-fi", "AT&amp;T Wi-Fi", True),
    ],
)
def test_examples(query, text, found):
    assert search(query, [text]).tolist() == [found]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "a word or a phrase is missing"),
        ("ford AND", "at the end of the query"),
        ("(ford", r"a \) is missing"),
        ("ford) x", "at character 5 .* closes no bracket"),
        ('"ford', "not closed"),
        ("ford and recall", "write AND in capitals"),
        ("ford, audi", "join words"),
        ("ford NEAR/3 recall", "join words"),
        ("*ford", "only end a word"),
        ('"delay* flight"', "only end a phrase"),
        ("(" * 5000 + "a", f"nested {MAX_NESTING} deep"),
        ("NOT " * 4000 + "a", f"nested {MAX_NESTING} deep"),
        ("a " * MAX_LENGTH, "the limit is 20,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_query_names_its_fault(query, cause):
    with pytest.raises(SkipstreamError, match=cause):
        parse(query)


@pytest.mark.parametrize(
    ("topic", "cause"),
    [
        ({"terms": ["delay*"]}, r"'delay\*' would be .* write it as a query"),
        ({"terms": ["ford AND recall"]}, "write it as a query"),
        ({"terms": ["a"], "query": "a"}, "either"),
        ({}, "either"),
        ({"query": "!*"}, "start of a word"),
    ],
)
def test_a_bad_topic_is_named(topic, cause):
    with pytest.raises(SkipstreamError, match=f"in topic 'Cars': .*{cause}"):
        watch_list_of({"topics": {"Cars": topic}})


def test_a_watch_list_survives_json_and_toml(tmp_path):
    topics = {'A "b"': Topic(query='a OR "b c"', exclude=["d"]), "é": Topic(["f***", "5*"])}
    watch_list = WatchList(topics, window_seconds=5)
    (tmp_path / "watch.toml").write_text(watch_list.to_toml())
    assert read_watch_list(tmp_path / "watch.toml") == watch_list
    assert msgspec.json.decode(msgspec.json.encode(watch_list), type=WatchList) == watch_list
    assert matching(topics['A "b"'], ["a", "a d"]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("query", "found", "missed"),
    [
        ("トヨタ", "今日トヨタの車を買った", "トヨダさんに会った"),
        ("iphone", "新しいiPhoneが届いた", "新しいiPhonesが届いた"),
        ("华为 NOT 手机", "我喜欢华为电脑", "我喜欢华为手机"),
        ("ガ", "これはガス", "これはカス"),
        ("กิน*", "ฉันกินข้าว", "ฉันกันข้าว"),
        ("#東京", "雨だ #東京", "東京は雨"),
    ],
)
def test_a_word_is_found_in_scripts_that_have_no_spaces(query, found, missed):
    assert search(query, [found, missed]).tolist() == [True, False]


def test_a_hashtag_is_whole_in_those_scripts():
    tokens = scan(pack(["#東京タワー2025 #東京タワー2025 #東京 と#大阪", "#ข้าว"]), for_matching=True)
    rows, hashtags = find_hashtags(tokens)
    assert (rows.tolist(), hashtags) == ([0, 0, 1], ["東京タワー2025", "東京", "ข้าว"])
