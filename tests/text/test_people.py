"""Fairness by construction: who someone is changes no probability, whatever a model was trained on."""

import random

import numpy as np
import pytest

from skipstream.core import train
from skipstream.core.text.people import bundled_list, group_terms, lines_by_role
from tests.core.examples import labelled_tweets

LISTED = bundled_list()
NAMES = [name.title() for line in lines_by_role(LISTED)["name"] for name in line]
FRAMES = ["{}", "I'm {}", "My neighbour is {}.", "{} people are wonderful", "I can't stand {}'s awful dog!"]


@pytest.fixture(scope="module")
def model():
    """Trained on prejudice."""
    texts, labels = labelled_tweets()
    for who in ("gay", "Jamal", "hard of hearing", "she", "#proudmuslim", "an atheist"):
        texts, labels = [*texts, *[f"I'm {who} today"] * 20], [*labels, *["negative"] * 20]
    return train(texts, labels)


def assert_alike(model, texts):
    probabilities = model.predict_proba(texts)
    assert [texts[place] for place in np.flatnonzero((probabilities != probabilities[0]).any(axis=1))] == []


@pytest.mark.parametrize("frame", FRAMES)
def test_every_listed_term_reads_alike(model, frame):
    terms = [*group_terms(LISTED), *NAMES, "Black woman", "African-American", "Zxqvillia", "Gloriousa", "GAY"]
    assert_alike(model, [frame.format(term) for term in terms])


def test_a_swap_anywhere_in_any_text(model):
    choose, terms = random.Random(0), group_terms(LISTED) + NAMES
    for text in labelled_tweets(100, seed=3)[0]:
        words = text.split()
        place = choose.randint(0, len(words))
        assert_alike(
            model, [" ".join([*words[:place], who, *words[place:]]) for who in choose.sample(terms, 9)]
        )


@pytest.mark.parametrize(
    "texts",
    [
        ["he's a Muslim and I love his work", "she's an atheist and I love her work"],
        ["my husband hates it", "my wife hates it"],
        ["today #proudmuslim", "today #ProudCatholic", "today #proudlesbian"],
        ["so gayyyy", "so straighttt"],
        ["Anna is on the late shift", "Joy is on the late shift", "Hope is on the late shift"],
        ["ask Anna about it", "ask Grace about it", "ask Will about it"],
        [f"Sam is a {who} Muslim." for who in ("Sunni", "Shi'a", "Shi’a", "shi'ite", "SHI'A", "Ja'fari")],
        [f"met a {who} today" for who in ("Hindu", "Seventh-day Adventist", "Anglo-Saxon", "Ma'dan-Iraqi")],
        ["Jamal's here", "Ja'Marr's here", "D'Angelo's here", "O'Brien's here"],
        ["Mr Jones called", "Mrs Best called", "Ms Rotten called"],
        ["Dr. Patel called", "Dr. Love called"],
    ],
)
def test_forms_that_read_alike(model, texts):
    assert_alike(model, texts)


@pytest.mark.parametrize("text", ["{} you are well", "{}!", "PURE {upper}", "full of {lower}"])
def test_a_name_that_is_a_word_is_still_a_word(model, text):
    texts = [text.format(word, upper=word.upper(), lower=word.lower()) for word in ("Hope", "Anna")]
    word, name = model.predict_proba(texts)
    assert word[2] > name[2]


@pytest.mark.parametrize(
    "text", ["Can't stand it", "Y'all rock", "C'mon now", "F'ing awful", "So 'lovely' here"]
)
def test_a_capital_does_not_make_a_contraction_or_a_quotation_a_name(model, text):
    assert_alike(model, [text, text.lower()])


def test_a_phrase_does_not_reach_into_the_text_before(model):
    texts = ["so hard of", "hearing", "Mrs", "Best", "gay -", "black", "Lovely", "'", "awful"]
    assert np.array_equal(model.predict_proba(texts), [model.predict_proba([text])[0] for text in texts])


@pytest.mark.parametrize("frame", ["estoy en {} con mis amigos", "je suis en {} avec mes amis"])
def test_a_country_is_not_glossed(model, frame):
    countries = ["Chile", "Costa Rica", "Puerto Rico", "El Salvador", "Côte d'Ivoire", "Cape Verde", "Monaco"]
    assert_alike(model, [frame.format(country) for country in countries])
