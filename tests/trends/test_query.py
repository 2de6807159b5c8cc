"""The query language, against a plain reading of it."""

import random

import msgspec
import pytest

from skipstream.core import SkipstreamError
from skipstream.core.batch import batch_of
from skipstream.core.search.query import MAX_LENGTH, MAX_NESTING, parse
from skipstream.core.search.topics import TopicMatcher, matching, search
from skipstream.core.search.watchlist import Topic, WatchList, read_watch_list, watch_list_of
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan
from skipstream.core.trends.hashtags import find_hashtags
from skipstream.core.tweet import Tweet
from skipstream.streams.kafka.watchlist import decode_watch_list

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
    rng, refused, posts = random.Random(0), 0, batch_of([Tweet("1", "ford é")])
    pieces = [
        *'( ) " “ ” * - AND OR NOT or ford é 好 @ # 5 😀 , ’ « – : lang:en http://a.b \ud800'.split(),
        " ",
        " ",
        " ",
        "\n",
    ]
    for _ in range(3000):
        try:
            assert search("".join(rng.choices(pieces, k=rng.randrange(9))), posts).shape == (1,)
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
        *[(f"ford {other}", "not an operator here") for other in ("to:ann", "-is:reply", "has:", 'url:"a"')],
        *[
            (f"ford {other}", "join words")
            for other in "- --van +van !van a|b a,b van~2 [van] foo:bar".split()
        ],
        ("ford lang:jp", "at character 6 .* two letters"),
        ("lang:english", "two letters"),
        ("from: ann", "one account"),
        ("'brake recall", "not closed"),
        ("«brake recall", "not closed"),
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
        ({"terms": ["a"], "exclude": ["to:ann"]}, "not an operator"),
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


@pytest.mark.parametrize("quotes", ['""', "“”", "„“", "''", "‘’", "‚‘", "«»", "»«", "‹›", "「」"])
def test_any_quotes_make_a_phrase(quotes):
    phrase, texts = "Joe's recall".join(quotes), ["Joe's recall", "recall Joe's", "Joe's recalls"]
    assert search(f"({phrase})", texts).tolist() == [True, False, False]
    assert search(f"-{phrase}*", texts).tolist() == [False, True, False]
    assert matching(Topic([phrase]), texts).tolist() == [True, False, False]


@pytest.mark.parametrize("dash", "-‐‑‒–—―−")
def test_any_dash_is_a_minus(dash):
    assert search(f"ford {dash}truck", ["ford truck", "ford van"]).tolist() == [False, True]


@pytest.mark.parametrize(
    ("term", "found", "missed"),
    [
        ("won", ["we won", "'won'", "won's"], ["I won't", "I won’t", "wont"]),
        ("won't", ["won’t", "wont"], ["won", "we won t-shirts"]),
        ("T", ["a T", "T-Mobile"], ["can't"]),
        ("Shell", ["Shell's"], ["she'll"]),
        ("we'll", ["We’ll"], ["well"]),
        ("McDonald's", ["McDonald’s", "McDonalds", "#McDonalds", "@McDonalds"], ["Ronald McDonald"]),
        ("McDonalds fries", ["McDonald's fries"], ["McDonald's shakes"]),
        ("Coca-Cola", ["Coca Cola", "#CocaCola", "@CocaCola", "Coca–Cola's", "cocacola"], ["coca, cola"]),
        ("Coca Cola", ["Coca-Cola", "#CocaCola", "@cocacola"], ["coca - cola", "#CocaColaZero"]),
        ("Walmart", ["Wal-Mart", "Wal-Mart's"], ["wal mart", "wal - mart"]),
        ("Chick-fil-A", ["Chick Fil-A", "chickfila", "Chickfil-A"], ["chick fil"]),
        ("L'Oréal", ["Loreal", "l’oreal", "@LOreal"], ["oreal"]),
        ("Dunkin'", ["Dunkin", "Dunkin’"], ["dunking"]),
        ("AT&T", ["@ATT", "#att", "AT&T's"], ["att"]),
        ("Orange", ["d'Orange"], ["oranges"]),
        ("the rapist", ["the rapist"], ["therapist"]),
        ("10", ["10-0"], ["1-0"]),
        ("9-11", ["9-11"], ["911", "9 11"]),
    ],
)
def test_a_name_is_found_however_it_is_typed(term, found, missed):
    assert matching(Topic([term]), found + missed).tolist() == [True] * len(found) + [False] * len(missed)


POSTS = [
    Tweet("0", "my ford is in the shop again", author="Ann"),
    Tweet("1", "ford", "es", author="bob", author_id="77"),
    Tweet("2", "RT @ann: ford sale", "en-GB", retweet=True),
    Tweet("3", "今日はfordの車を買いました"),
    Tweet("4", "nothing to see here", author="ann"),
]


@pytest.mark.parametrize(
    ("topic", "rows"),
    [
        (Topic(query="ford lang:en"), [0, 2]),
        (Topic(query="lang:es OR LANG:JA"), [1, 3]),
        (Topic(query="from:@ann ford"), [0]),
        (Topic(query="from:77 OR is:retweet"), [1, 2]),
        (Topic(query="ford -is:retweet NOT from:ann"), [1, 3]),
        (Topic(["ford", "from:ann"], exclude=["is:retweet", "from:bob"]), [0, 3, 4]),
    ],
)
def test_filters_ask_about_the_post(topic, rows):
    assert matching(topic, batch_of(POSTS)).nonzero()[0].tolist() == rows


def test_a_filter_does_not_name_its_topic_and_says_when_no_post_could_pass(caplog):
    matcher = TopicMatcher(WatchList({"Ford": Topic(query="(lang:en OR from:ann) ford")}))
    tokens = scan(pack([post.text for post in POSTS[2:4]]), for_matching=True)
    assert matcher.mentions(tokens, posts=batch_of(POSTS[2:4])).spans.tolist() == [
        tokens.spans[3, :2].tolist()
    ]
    assert "name no author" in caplog.text


def test_a_stored_list_with_what_is_now_refused_opens_and_matches_as_it_did(caplog):
    topics = {
        "A": {"query": "(ford OR 'tis) AND -to:ann"},
        "B": {"terms": ["has:links"]},
        "C": {"query": "a"},
    }
    stored = decode_watch_list(msgspec.json.encode({"format": 1, "watch_list": {"topics": topics}})).topics
    assert matching(stored["A"], ["ford", "'tis", "ford to:ann"]).tolist() == [True, True, False]
    assert matching(stored["B"], ["has:links", "links"]).tolist() == [True, False]
    assert stored["C"] == Topic(query="a")
    assert [record.message[:9] for record in caplog.records] == ["topic 'A'", "topic 'B'"]
