import random

import numpy as np
import pytest

from skipstream.core.search.themes import find_themes
from skipstream.core.search.topics import search
from skipstream.core.search.watchlist import Topic
from skipstream.core.search.words import stem
from tests.core.plain import generated_text

NEGATIVE = {
    "lost my luggage": 40,
    "on hold": 30,
    "customer service": 25,
    "cancelled": 12,
    "cancellations": 8,
}


def tweets():
    """Each has a word of its own, so that none is a copy of another."""
    rng = random.Random(0)
    said = [(subject, 0) for subject, count in NEGATIVE.items() for _ in range(count)]
    said += [("legroom", 2)] * 20 + [("timetable", 1)] * 60
    moods = ["worst ever", "so bad", "I've had it &amp; more", "awful"], ["today"], ["great", "love it"]
    texts = [
        f"@AeroNix AeroNix flight, {rng.choice(moods[label])}, {subject}. x{number}"
        for number, (subject, label) in enumerate(said)
    ]
    return texts, np.array([label for _, label in said])


def test_themes_name_subjects_and_their_queries_list_their_tweets():
    texts, labels = tweets()
    themes = find_themes(texts, labels, Topic(["aeronix"]))
    assert [theme[:2] for theme in themes["negative"]] == [
        ("lost my luggage", 40),
        ("on hold", 30),
        ("customer service", 25),
        ("cancelled / cancellations", 20),
    ]
    assert [theme.phrase for theme in themes["positive"]] == ["legroom"]


def test_a_retweeted_text_counts_once():
    texts, labels = tweets()
    copies = [f"RT @user{number}: the pilot was a penguin https://t.co/{number}" for number in range(500)]
    themes = find_themes(texts + copies, np.r_[labels, [0] * 500], Topic(query="aero*"))
    assert not any("penguin" in theme.phrase for theme in themes["negative"])


def test_tweets_that_are_all_negative_still_have_themes():
    texts, labels = tweets()
    only = [text.removeprefix("@AeroNix AeroNix flight") for text in np.array(texts)[labels == 0]]
    assert find_themes(only, np.zeros(len(only)))["negative"][0].phrase == "lost my luggage"


@pytest.mark.parametrize("seed", range(30))
def test_a_themes_count_is_what_its_query_finds_in_any_texts(seed):
    rng = random.Random(seed)
    texts = [generated_text(rng) for _ in range(rng.choice([0, 1, 2, 300]))]
    labels = np.array([0 if "ñandú" in text else rng.randrange(-1, 3) for text in texts], int)
    for name, themes in find_themes(texts, labels).items():
        for theme in themes:
            assert (
                1 < theme.tweets == (search(theme.query, texts) & (labels == 2 * (name == "positive"))).sum()
            )


@pytest.mark.parametrize(
    "forms", ["cancel cancelled canceled", "battery batteries", "charge charged charging", "crash crashes"]
)
def test_forms_of_a_word_share_a_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


@pytest.mark.parametrize(
    "pair",
    ["sitting site", "planes plans", "cars cares", "news new", "hoping hopping", "rating rats", "fares far"],
)
def test_other_words_do_not(pair):
    assert len(set(map(stem, pair.split()))) == 2


def themes_of(negative, others=()):
    """Each text, as many times as is said, with a word of its own before it."""
    said = [(text, 0) for text, count in negative.items() for _ in range(count)]
    said += [(text, 1) for text, count in dict(others).items() for _ in range(count)]
    texts = [text.format(f"x{number}") for number, (text, _) in enumerate(said)]
    return [theme[:2] for theme in find_themes(texts, np.array([label for _, label in said]))["negative"]]


def test_the_word_that_all_share_hides_none_of_the_complaints_and_wordings_count_together():
    negative = {
        "{}, my train was cancelled": 40,
        "{}, train delayed": 25,
        "{}, this train is late": 20,
        "{}, awful train, rude guard": 10,
        "{}, awful train": 30,
    }
    assert themes_of(negative, {"{}, on the train": 30, "{}, hello": 60}) == [
        ("delayed / late", 45),
        ("train was cancelled", 40),
        ("rude guard", 10),
    ]


def test_a_word_that_is_as_common_in_every_mood_is_no_theme():
    assert themes_of({"{}, depot": 12, "{}, spout": 5, "{}": 83}, {"{}, depot": 24, "{}": 176}) == [
        ("spout", 5)
    ]


def test_a_name_counts_only_what_it_says():
    assert themes_of({"{}, battery life": 7, "{}, battery": 3}, {"{}": 50}) == [("battery life", 7)]
    assert themes_of({"{}, lost my business": 4, "{}, lost": 6}, {"{}": 50}) == [("lost", 10)]


@pytest.mark.parametrize(
    "noise",
    [
        "{}, Booking.com is awful",
        "{} [deleted]",
        "{} <Media omitted>",
        "{} htt…",
        "@{0} Sorry to hear that! Please DM us your referral code, {0}",
        "{}: minister resigns after the council loses its vote on the new harbour bridge",
    ],
)
def test_links_placeholders_canned_replies_and_near_copies_are_no_themes(noise):
    assert themes_of({noise: 30, "{}, spout": 5}, {"{}": 80}) == [("spout", 5)]


def test_many_people_who_tell_one_account_the_same_are_not_canned():
    assert themes_of({"@acme I have been on hold for an hour, {}": 9}, {"{}": 50}) == [("on hold", 9)]


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("odio que siempre sea tan horrible, pero la factura, {}", "factura"),
        ("não gosto, é muito ruim e péssimo, mas a bateria, {}", "bateria"),
        ("ich hasse das, weil es so schrecklich ist, aber die Rechnung, {}", "rechnung"),
        ("je déteste ça, c'est vraiment horrible, mais la livraison, {}", "livraison"),
        ("odio che sia sempre così orribile, ma la consegna, {}", "consegna"),
    ],
)
def test_small_words_and_feelings_are_left_out_in_each_language(text, subject):
    assert themes_of({text.replace(", ", ", {0} ", 1).replace("{}", "{0}"): 9}, {"{}": 50}) == [(subject, 9)]
