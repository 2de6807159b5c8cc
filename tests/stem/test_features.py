"""Section 3, on a lexicon small enough to do the sums by eye."""

import math
import random

import numpy as np
import pytest

from skipstream.core.stem.table3 import NAMES, PAPERS_28
from skipstream.core.stem.vocabulary import Vocabulary
from skipstream.core.text.batch import pack
from skipstream.core.text.scanner import scan

# Negative, neutral and positive, whatever the part of speech.
TRIPLES = {"like": (0, 80, 20), "good": (10, 30, 60), "bad": (70, 30, 0), "sad": (90, 10, 0)}
VALENCES = {"amazon": 70, "good": 200, "bad": -300}


@pytest.fixture(scope="module")
def features(knowledge, vocabulary):
    terms = [vocabulary.spell(term) for term in range(vocabulary.size)]
    small = Vocabulary(
        {
            **knowledge,
            "triples": np.array([[TRIPLES.get(term, (0, 0, 0))] * 4 for term in terms], np.uint8),
            "valences": np.array([VALENCES.get(term, 0) for term in terms], np.int16),
            "unbiased": np.array([term == "sad" for term in terms], np.uint8),
        }
    )
    return lambda text: dict(zip(NAMES, small.features(scan(pack([text])))[0].tolist(), strict=True))


def polarity(valence):
    return valence / math.sqrt(valence**2 + 15)


def test_table_3_has_43_features_and_uses_the_papers_28():
    assert len(set(NAMES)) == 43
    unused = [3, 4, 6, 7, 14, 19, 20, 23, 24, 25, 27, 37, 39, 41, 42]
    assert (np.flatnonzero(~PAPERS_28) + 1).tolist() == unused


@pytest.mark.parametrize(
    ("text", "neg", "pos"),
    [
        ("I like you", 0, 0.2),
        ("I like you - not", 0.2, 0),
        ("I like you #not", 0.2, 0),
        ("I like you, he doesn't", 0, 0.2),
        ("I like you a bit", 0, 0.1),
        ("I like you and your dog a bit", 0, 0.2),  # five words back
        ("I like your old dog a bit", 0, 0.1),  # four words back
        ("it is a bit bad", 0.35, 0),
        ("it is a little bad", 0.35, 0),
        ("a good dog is a little", 0.1, 0.6),  # only "a bit" reaches back
        ("it isn't good", 0.6, 0.1),
        ("it is not in any way good", 0.6, 0.1),  # the fourth word after
        ("it is not in any other way good", 0.1, 0.6),  # the fifth
        ("it is very good", 0.15, 0.9),
        ("it is not very good", 0.9, 0.15),
        ("I LIKE you", 0, 0.3),
        ("I liiiike you", 0, 0.3),
        ("I like you :) :)", 0, 0.3),
        ("I like you :(", 0, 0.2),
        ("I like you!", 0, 0.2),
        ("I like you!!", 0, 0.3),
        ("I like you!!!!! I do!!", 0, 0.6),
        ("I like you!! :)", 0, 0.45),
        ("a bad day and a bad night", 1, 0),  # limited to 1
        ("it is sad", 0, 0),  # discarded by CPD
    ],
)
def test_overall_sentiment(features, text, neg, pos):
    assert (features(text)["neg"], features(text)["pos"]) == pytest.approx((neg, pos))


def test_all_43_features_of_one_tweet(features):
    # 11 words remain, in three sentences: i like this good dog / it is so bad / not good
    found = features("@bo I like this GOOD dog!! It is sooo bad?! :) #NotGood")
    assert found == pytest.approx(
        {
            **{"pos_emo": 1, "neg_emo": 0, "elongated": 1, "upper": 1, "has_ht": 1},
            **{"neg_ht": 0.6, "neu_ht": 0.3, "pos_ht": 0.1},
            **{
                "neg_words_ht": 1,
                "neu_words_ht": 0,
                "pos_words_ht": 0,
                "pol_words_ht": 1,
                "negat_words_ht": 1,
            },
            **{"neu_words_ht_sum": 0.6, "pos_words_ht_sum": 0.3, "pol_words_ht_sum": 0.1},
            **{"punct": 3, "start_len": 12, "end_len": 11, "avg_len": 11 / 3},
            **{"adj_frac": 3 / 11, "adv_frac": 2 / 11, "v_frac": 2 / 11, "nn_frac": 1 / 11},
            # GOOD, so bad, not good, the smile and the exclamation
            **{"al_t_pol": polarity(3 - 4.5 - 1.48 + 2 + 0.5), "al_t_type": 1, "al_mixed": 1},
            **{"al_e_pol": 0, "al_e_type": 1, "al_neg_e": 0, "al_neu_e": 0, "al_pos_e": 0},
            **{"neg": 1, "neu": 1, "pos": 1},
            **{"neg_words": 2, "neu_words": 1, "pos_words": 1, "negat_words": 1, "pol_words": 3},
            # like, GOOD, so bad, and good within reach of both "so" and "not"
            "neg_words_sum": 0 + 0.15 + 1.05 + 0.9,
            "neu_words_sum": 0.8 + 0.3 + 0.3 + 0.3,
            "pos_words_sum": 0.2 + 0.9 + 0 + 0.15,
        },
        abs=1e-6,
    )


def test_emphatic_marks(features):
    assert [features(f"what{marks}")["punct"] for marks in ("?", "!", "??", "!?", "?!", "!!")] == [
        0,
        1,
        1,
        1,
        1,
        2,
    ]


def test_entities_are_scored_by_their_surroundings(features):
    far = "and then on the way to the shop we"
    found = features(f"Barack Obama is good {far} met Microsoft {far} think Google is good")
    assert [found[f"al_{name}"] for name in ("neg_e", "neu_e", "pos_e", "e_type")] == [0, 1, 2, 2]
    assert found["al_e_pol"] == pytest.approx(2 * polarity(2) / 3)


@pytest.mark.parametrize(
    ("text", "valence"),
    [("it is good but bad", 1 - 4.5), ("no, it is good", 2), ("I can't wait", 2), ("we buy from Amazon", 0)],
)
def test_the_stand_in(features, text, valence):
    assert features(text)["al_t_pol"] == pytest.approx(polarity(valence))


def test_any_text_gives_the_same_finite_features_alone_and_in_a_batch(vocabulary):
    rng = random.Random(3)
    parts = [
        *"#'_!?.,:;()<3 \n\0aAsD1é😭ﷺ",
        " ",
        "not",
        "a bit",
        "ooo",
        "idc",
        "u",
        "@a",
        "http://",
        "'s",
        "but",
    ]
    texts = ["".join(rng.choices(parts, k=rng.randrange(25))) for _ in range(1500)]
    texts += ["#" + "ab" * 20_000, "u " * 20_000, "aaabbb" * 10_000, "#" + "aB" * 20_000]
    batch = vocabulary.features(scan(pack(texts)))
    assert np.isfinite(batch.view(np.float32)).all()
    assert batch.tolist() == [vocabulary.features(scan(pack([text])))[0].tolist() for text in texts]
