"""SentiWordNet sentiment, of words and of runs of words."""

from typing import NamedTuple

import numpy as np

from ...lexicons.native.compiled import kernel
from ...lexicons.stem.tagger import CAPITALS, NOUN
from .words import BIT, DIMINISHER, INTENSIFIER, LITTLE, NEGATION, PLAIN, A

WINDOW = 4
AMPLIFY, DIMINISH = 1.5, 0.5


class Polarities(NamedTuple):
    """What is known of each word in the vocabulary."""

    triples: np.ndarray  # (words, 4 parts of speech, 3): SentiWordNet's percentages, or zeros
    unbiased: np.ndarray  # discarded by the CPD filter
    roles: np.ndarray  # PLAIN, NEGATION, INTENSIFIER or DIMINISHER
    valences: np.ndarray  # the stand-in for AlchemyAPI's scores, in hundredths


class Sentiment(NamedTuple):
    neg: float
    neu: float
    pos: float
    neg_words: int
    neu_words: int
    pos_words: int
    negat_words: int


@kernel
def find_roles(polarities: Polarities, words: np.ndarray) -> None:
    for at in range(len(words)):
        word = words[at]
        word.role = polarities.roles[word.id]
        if at and words[at - 1].id == A and (word.id == BIT or word.id == LITTLE):
            word.role = DIMINISHER


@kernel
def add_up_sentiment(polarities: Polarities, words: np.ndarray) -> Sentiment:
    """Give each word its triple, as the words around it modify it, and total them."""
    neg = neu = pos = 0.0
    neg_words = neu_words = pos_words = negat_words = 0
    for at in range(len(words)):
        word = words[at]
        word.neg = word.neu = word.pos = 0
        negat_words += word.role == NEGATION
        if word.role != PLAIN or word.tag > NOUN or polarities.unbiased[word.id]:
            continue
        triple = polarities.triples[word.id, word.tag]
        negated, strength = modifiers(words, at)
        negative, neutral, positive = (
            (triple[2], triple[1], triple[0]) if negated else (triple[0], triple[1], triple[2])
        )
        if negative > positive and negative >= neutral:
            neg_words += 1
        elif positive > negative and positive >= neutral:
            pos_words += 1
        elif negative or neutral or positive:
            neu_words += 1
        word.neg, word.neu, word.pos = strength * negative / 100, neutral / 100, strength * positive / 100
        neg, neu, pos = neg + word.neg, neu + word.neu, pos + word.pos
    return Sentiment(neg, neu, pos, neg_words, neu_words, pos_words, negat_words)


@kernel
def modifiers(words: np.ndarray, at: int) -> tuple[bool, float]:
    """Whether a word is negated, and how much its sentiment is amplified or diminished."""
    negated, strength = False, 1.0
    for before in range(max(at - WINDOW, 0), at):
        role = words[before].role
        negated ^= role == NEGATION
        strength *= strength_of(role)
    # "A bit" also reaches back, over the four words before its "a".
    for after in range(at + 2, min(at + WINDOW + 2, len(words))):
        if words[after].id == BIT and words[after].role == DIMINISHER:
            strength *= DIMINISH
    if words[at].case == CAPITALS:
        strength *= AMPLIFY
    if words[at].elongated:
        strength *= AMPLIFY
    return negated, strength


@kernel
def strength_of(role: int) -> float:
    return AMPLIFY if role == INTENSIFIER else DIMINISH if role == DIMINISHER else 1.0
