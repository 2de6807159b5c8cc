import random

import pytest

from skipstream.core.search.query import parse
from skipstream.core.search.topics import QueryMatcher, mentions_of, term_queries
from skipstream.core.text.batch import pack
from skipstream.core.text.mentions import PLACEHOLDER, REACH, masked
from skipstream.core.text.scanner import scan


def shown(batch, mentions):
    nameless = masked(batch, mentions.take(mentions.are_named))
    texts = map(nameless.source, nameless.starts, nameless.ends)
    return [" ".join(text.replace(PLACEHOLDER, "_").split()) for text in texts]


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("ford", "Ford's van, @Ford and #ford", "_'s van, _ and _"),
        ('"best buy" OR best', "Just got to Best Buy!", "Just got to _ !"),
        ("ford (recall* OR brakes)", "Ford recalled the brakes", "_ recalled the brakes"),
        ("NOT harrison ford", "my Ford", "my _"),
        ("(kia OR ford) NOT (NOT van)", "Kia van", "_ van"),
        ("tesla*", "Teslas ’round", "_ ’round"),
        ("NOT spam", "ham", None),
    ],
)
def test_a_topics_name_is_masked_and_what_only_narrows_it_is_not(query, text, expected):
    batch = pack(["spam", text])
    mentions = QueryMatcher([parse(query)]).mentions(scan(batch, for_matching=True))
    assert mentions.rows.tolist() == [1]
    assert shown(batch, mentions) == [expected] * bool(expected)


def test_each_pair_has_only_its_own_topic_masked():
    rng, names = random.Random(0), ["acme", "zenit", "orbo"]
    texts = [" ".join(rng.choices([*names, "é", "is"], k=rng.randrange(6))) for _ in range(300)]
    batch = pack(texts)
    mentions = QueryMatcher([parse(name) for name in names]).mentions(scan(batch, for_matching=True))
    pairs = list(zip(mentions.rows.tolist(), mentions.topics.tolist(), strict=True))
    assert len(pairs) == sum(name in text for name in names for text in texts)
    assert shown(batch, mentions) == [texts[row].replace(names[topic], "_") for row, topic in pairs]


def test_a_term_that_is_absent_or_no_phrase_is_not_named():
    terms = ["KIA", "ford", "", "http://a.example/b", "kia " * 40]
    mentions = mentions_of(term_queries(terms), pack(["a Kia http://a.example/b"] * len(terms)))
    assert mentions.are_named.tolist() == [True, False, False, False, False]


def test_a_long_text_is_cut_between_characters_around_the_first_mention():
    batch = pack(["é" * 5000 + " Kia " + "語 kia " * 5000])
    (text,) = shown(batch, mentions_of(term_queries(["kia"]), batch))
    assert text.startswith("é" * (REACH // 2) + " _ 語 _") and len(text) < 2 * REACH
