"""From preprocessed tweets to the rows of Table 3."""

from typing import Any

import numpy as np

from ...lexicons.native.compiled import kernel
from ...lexicons.stem.tagger import ADJECTIVE, ADVERB, NOUN, POSSESSIVE, VERB
from .alchemy import fill_alchemy_features
from .polarity import AMPLIFY, Polarities, add_up_sentiment, find_roles
from .words import NOT, Preprocessed


@kernel
def fill_rows(polarities: Polarities, tweets: Preprocessed, rows: np.ndarray) -> None:
    for at in range(len(rows)):
        words = tweets.words[tweets.offsets[at] : tweets.offsets[at + 1]]
        surface, row = tweets.surfaces[at], rows[at]
        find_roles(polarities, words)
        fill_surface_features(words, surface, row)
        if surface.hashtags:
            fill_hashtag_features(polarities, words, row)
        fill_alchemy_features(polarities, words, surface, row)
        fill_sentiment_features(polarities, words, surface, row)


@kernel
def fill_surface_features(words: np.ndarray, surface: Any, row: Any) -> None:
    """Features 1 to 4 and 17 to 24."""
    row.pos_emo, row.neg_emo = surface.positive_emoticons, surface.negative_emoticons
    row.elongated, row.upper, row.punct = surface.elongated, surface.upper, surface.emphatic_marks
    row.start_len, row.end_len = surface.written_words, len(words)
    row.avg_len = len(words) / max(surface.sentences, 1)
    adjectives = adverbs = verbs = nouns = 0
    for word in words:
        adjectives += word.tag == ADJECTIVE
        adverbs += word.tag == ADVERB
        verbs += word.tag == VERB
        nouns += NOUN <= word.tag <= POSSESSIVE
    length = max(len(words), 1)
    row.adj_frac, row.adv_frac = adjectives / length, adverbs / length
    row.v_frac, row.nn_frac = verbs / length, nouns / length


@kernel
def fill_hashtag_features(polarities: Polarities, words: np.ndarray, row: Any) -> None:
    """Features 5 to 16. Each hashtag is read by itself, out of reach of the words around it."""
    neg = neu = pos = 0.0
    start = 0
    for end in range(1, len(words) + 1):
        if end < len(words) and words[end].hashtag == words[start].hashtag:
            continue
        if words[start].hashtag:
            hashtag = add_up_sentiment(polarities, words[start:end])
            neg, neu, pos = neg + hashtag.neg, neu + hashtag.neu, pos + hashtag.pos
            row.neg_words_ht += hashtag.neg_words
            row.neu_words_ht += hashtag.neu_words
            row.pos_words_ht += hashtag.pos_words
            row.negat_words_ht += hashtag.negat_words
        start = end
    row.has_ht = 1
    row.pol_words_ht = row.neg_words_ht + row.pos_words_ht
    row.neg_ht, row.neu_ht, row.pos_ht = min(neg, 1), min(neu, 1), min(pos, 1)
    row.neu_words_ht_sum, row.pos_words_ht_sum, row.pol_words_ht_sum = neg, neu, pos


@kernel
def fill_sentiment_features(polarities: Polarities, words: np.ndarray, surface: Any, row: Any) -> None:
    """Features 33 to 43."""
    tweet = add_up_sentiment(polarities, words)
    row.neg_words, row.neu_words, row.pos_words = tweet.neg_words, tweet.neu_words, tweet.pos_words
    row.negat_words, row.pol_words = tweet.negat_words, tweet.neg_words + tweet.pos_words
    row.neg_words_sum, row.neu_words_sum, row.pos_words_sum = tweet.neg, tweet.neu, tweet.pos

    # A final "not" marks sarcasm, unless it stands for the end of a contraction such as "don't".
    sarcastic = len(words) > 0 and words[-1].id == NOT and not words[-1].replaced
    neg, pos = (tweet.pos, tweet.neg) if sarcastic else (tweet.neg, tweet.pos)
    if surface.negative_emoticons:
        neg *= AMPLIFY
    if surface.positive_emoticons:
        pos *= AMPLIFY
    emphasis = max(AMPLIFY * surface.multiple_exclamations, 1)
    row.neg, row.neu, row.pos = min(neg * emphasis, 1), min(tweet.neu, 1), min(pos * emphasis, 1)
