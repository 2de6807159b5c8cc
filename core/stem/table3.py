"""Table 3: the 43 features, under the paper's names and in its order."""

from typing import NamedTuple

import numpy as np

SUBSPACES = ("default", "emoticons", "hashtag")
DEFAULT, EMOTICONS, HASHTAG = range(3)


class Feature(NamedTuple):
    name: str
    subspace: int
    used: bool


TABLE_3 = (
    Feature("pos_emo", EMOTICONS, True),
    Feature("neg_emo", EMOTICONS, True),
    Feature("elongated", EMOTICONS, False),
    Feature("upper", EMOTICONS, False),
    Feature("has_ht", HASHTAG, True),
    Feature("neg_ht", HASHTAG, False),
    Feature("neu_ht", HASHTAG, False),
    Feature("pos_ht", HASHTAG, True),
    Feature("neg_words_ht", HASHTAG, True),
    Feature("neu_words_ht", HASHTAG, True),
    Feature("pos_words_ht", HASHTAG, True),
    Feature("pol_words_ht", HASHTAG, True),
    Feature("negat_words_ht", HASHTAG, True),
    # The paper's names and descriptions of these three disagree. They hold what it describes: the sums
    # of negative, neutral and positive sentiment.
    Feature("neu_words_ht_sum", HASHTAG, False),
    Feature("pos_words_ht_sum", HASHTAG, True),
    Feature("pol_words_ht_sum", HASHTAG, True),
    Feature("punct", DEFAULT, True),
    Feature("start_len", DEFAULT, True),
    Feature("end_len", DEFAULT, False),
    Feature("avg_len", DEFAULT, False),
    Feature("adj_frac", DEFAULT, True),
    Feature("adv_frac", DEFAULT, True),
    Feature("v_frac", DEFAULT, False),
    Feature("nn_frac", DEFAULT, False),
    Feature("al_t_pol", DEFAULT, False),
    Feature("al_t_type", DEFAULT, True),
    Feature("al_e_pol", DEFAULT, False),
    Feature("al_e_type", DEFAULT, True),
    Feature("al_neg_e", DEFAULT, True),
    Feature("al_neu_e", DEFAULT, True),
    Feature("al_pos_e", DEFAULT, True),
    Feature("al_mixed", DEFAULT, True),
    Feature("neg", DEFAULT, True),
    Feature("neu", DEFAULT, True),
    Feature("pos", DEFAULT, True),
    Feature("neg_words", DEFAULT, True),
    Feature("neu_words", DEFAULT, False),
    Feature("pos_words", DEFAULT, True),
    Feature("negat_words", DEFAULT, False),
    Feature("pol_words", DEFAULT, True),
    Feature("neg_words_sum", DEFAULT, False),
    Feature("neu_words_sum", DEFAULT, False),
    Feature("pos_words_sum", DEFAULT, True),
)
NAMES = tuple(feature.name for feature in TABLE_3)
FEATURES = np.dtype([(name, np.float32) for name in NAMES])
"""One tweet's features, as a record."""

# A subset of the features is a mask over NAMES.
ALL_43 = np.ones(len(NAMES), bool)
PAPERS_28 = np.array([feature.used for feature in TABLE_3])
ALCHEMY_8 = np.array([name.startswith("al_") for name in NAMES])
