"""Features 25 to 32, from a local stand-in for AlchemyAPI, which closed in 2018.

It adds up word scores, for the whole tweet and around each entity. An entity is a run of proper nouns.
The scores are VADER's, and for other words their leaning in unlabelled posts.
"""

import math
from typing import Any

import numpy as np

from ...lexicons.native.compiled import kernel
from ...lexicons.stem.tagger import CAPITALISED, CAPITALS, PREPOSITION, PROPER_NOUN, PROPER_POSSESSIVE
from ..labels import NEGATIVE, NEUTRAL, POSITIVE
from .polarity import AMPLIFY, DIMINISH, Polarities, strength_of
from .words import BUT, CAN, NEGATION, NOT, PLAIN, WAIT

EMOTICON_VALENCE, EXCLAMATION_VALENCE, CANNOT_WAIT_VALENCE = 2.0, 0.5, 2.0
NEGATED = -0.74  # VADER's factor: "not great" is milder than "awful"
MODIFIER_REACH, ENTITY_REACH = 3, 6
NEUTRAL_BAND = 0.2


@kernel
def fill_alchemy_features(polarities: Polarities, words: np.ndarray, surface: Any, row: Any) -> None:
    score_words(polarities, words)
    is_emphatic = surface.emphatic_marks > 0
    positive = EMOTICON_VALENCE * surface.positive_emoticons + EXCLAMATION_VALENCE * is_emphatic
    negative = EMOTICON_VALENCE * surface.negative_emoticons
    for word in words:
        positive += max(word.valence, 0)
        negative -= min(word.valence, 0)
    row.al_t_pol = squash(positive - negative)
    row.al_t_type = polarity_type(row.al_t_pol)
    row.al_mixed = min(positive, negative) >= EMOTICON_VALENCE
    fill_entity_features(words, row)


@kernel
def score_words(polarities: Polarities, words: np.ndarray) -> None:
    """What follows the last "but" outweighs what precedes it."""
    but = -1
    for at in range(len(words)):
        if words[at].id == BUT:
            but = at
    for at in range(len(words)):
        weight = 1.0 if but < 0 else DIMINISH if at < but else AMPLIFY
        words[at].valence = valence_of(polarities, words, at) * weight


@kernel
def valence_of(polarities: Polarities, words: np.ndarray, at: int) -> float:
    word = words[at]
    is_name = word.case == CAPITALISED and PROPER_NOUN <= word.tag <= PROPER_POSSESSIVE  # as in Star Wars
    if word.role != PLAIN or is_name or word.tag == PREPOSITION:  # as a preposition, "like" is neutral
        return 0.0
    if word.id == WAIT and at >= 2 and words[at - 1].id == NOT and words[at - 2].id == CAN:
        return CANNOT_WAIT_VALENCE
    valence = polarities.valences[word.id] / 100 * (AMPLIFY if word.case == CAPITALS or word.elongated else 1)
    for before in range(at - 1, max(at - MODIFIER_REACH, 0) - 1, -1):
        if words[before + 1].opens_clause:
            break
        role = words[before].role
        valence *= NEGATED if role == NEGATION else strength_of(role)
    return valence


@kernel
def fill_entity_features(words: np.ndarray, row: Any) -> None:
    total, end = 0.0, 0
    while end < len(words):
        start = end
        while end < len(words) and PROPER_NOUN <= words[end].tag <= PROPER_POSSESSIVE:
            end += 1
        if end > start:
            around = 0.0
            for at in range(max(start - ENTITY_REACH, 0), min(end + ENTITY_REACH, len(words))):
                around += words[at].valence
            polarity = squash(around)
            total += polarity
            row.al_neg_e += polarity_type(polarity) == NEGATIVE
            row.al_neu_e += polarity_type(polarity) == NEUTRAL
            row.al_pos_e += polarity_type(polarity) == POSITIVE
        end += 1
    entities = row.al_neg_e + row.al_neu_e + row.al_pos_e
    row.al_e_pol = abs(total) / max(entities, 1)
    # The median type, with a tie between two types going to neutral.
    row.al_e_type = NEUTRAL - (2 * row.al_neg_e > entities) + (2 * row.al_pos_e > entities)


@kernel
def squash(valence: float) -> float:
    """VADER's map from a sum of scores to a polarity between -1 and 1."""
    return valence / math.sqrt(valence * valence + 15)


@kernel
def polarity_type(polarity: float) -> int:
    return POSITIVE if polarity > NEUTRAL_BAND else NEGATIVE if polarity < -NEUTRAL_BAND else NEUTRAL
