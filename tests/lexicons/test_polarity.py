import numpy as np
import pytest

from skipstream.lexicons.polarity import Corpus, SkipgramLexicon
from skipstream.lexicons.skipgrams import key_for, occurrences, terms_of


def test_figure_3():
    words = "so excited to go to # newyork tomorrow with my best friend everrr USERNAME !!!".split()
    ids = np.array([words.index(word) + 1 for word in words], np.uint32)
    keys = np.concatenate([keys for keys, _, _ in occurrences(np.array([0, len(ids)]), ids, n=2, k=1)])
    formed = [" ".join(words[term - 1] for term in terms_of(key)) for key in keys.tolist()]
    pairs = (
        "so excited, so to, excited to, excited go, to go, to to, go to, go #, to #, to newyork, # newyork, "
        "# tomorrow, newyork tomorrow, newyork with, tomorrow with, tomorrow my, with my, with best, "
        "my best, my friend, best friend, best everrr, friend everrr, friend USERNAME, "
        "everrr USERNAME, everrr !!!, USERNAME !!!"
    )
    assert sorted(formed) == sorted(words + pairs.split(", "))


def test_table_2():
    i, like, football = 1, 2, 3
    rows = {
        (i,): [0.422, 0.220, 0.356],
        (like,): [0.354, 0.406, 0.235],
        (football,): [0.346, 0.540, 0.102],
        (i, like): [0.154, 0.063, 0.046],
        (i, football): [0.092, 0.074, 0.034],  # the table shows these after their skip score of a half
    }
    keys = np.array([key_for(list(skipgram)) for skipgram in rows], np.uint64)
    lexicon = SkipgramLexicon(keys, np.array([[0, 0, 0], *rows.values()]), n=2, k=1)
    ids = np.array([i, like, football], np.uint32)
    assert lexicon.weights(np.array([0, 3]), ids)[0] == pytest.approx([1.322, 1.266, 0.756])


def test_scores_worked_by_hand():
    # (1, 2) occurs adjacent and with a skip in positive texts, and adjacent in a negative one.
    corpus = Corpus(np.array([0, 2, 5, 7]), np.array([1, 2, 1, 3, 2, 1, 2], np.uint32), n=2, k=1)
    scores = corpus.tally(np.arange(3), np.array([2, 2, 0]), np.ones(3)).scores()
    row = corpus.keys.tolist().index(key_for([1, 2])) + 1
    assert scores[row] == pytest.approx([1 / 3 * 1 / 2, 0, 1.5 / 3 * 2 / 3])
