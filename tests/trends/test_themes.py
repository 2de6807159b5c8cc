import random

import numpy as np
import pytest

from skipstream.core.search.subjects import stem
from skipstream.core.search.themes import find_themes
from skipstream.core.search.topics import search
from skipstream.core.search.watchlist import Topic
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
        ("cancelled", 20),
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
    "forms",
    ["cancel cancelled canceled cancellations", "battery batteries", "charge charged charging", "bag bags"],
)
def test_forms_of_a_word_share_a_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1
