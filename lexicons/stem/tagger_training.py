"""Training and scoring the tagger on tweets in ARK's format: a token and its tag on each line."""

import re
from itertools import groupby
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.svm import LinearSVC

from ..errors import LexiconError
from .tables import DATA, parse_source
from .tagger import CAPITALISED, CAPITALS, LOWER, TAGS, WEIGHTS, read_weights, tag, traits_of
from .wordlists import read_emoticons
from .words import read_word_counts

# Smaller inputs for the two neighbours hold their weights down harder than the word's own.
_SIDES = (0.4, 1, 0.4)
_CLASSES = {
    "<handle>": r"@\w+",
    "<hashtag>": r"#\w+",
    "<link>": r"(https?:|www\.).*|\w+\.(com|org|net)\b.*",
    "<number>": r"[$#]?\d[\d.,:/-]*(st|nd|rd|th|%)?",
}


def read_tagged(path: Path) -> list[list[tuple[str, int, int]]]:
    """Each tweet as (word, case, tag), with tokens reduced as preprocessing reduces them."""
    emoticons = read_emoticons()

    def reduce(token: str, name: str = "") -> tuple[str, int, int] | None:
        if not (token + name).strip():
            return None
        case = (
            CAPITALS if len(token) > 1 and token.isupper() else CAPITALISED if token[:1].isupper() else LOWER
        )
        return word_for(token), case, list(TAGS).index(name.strip())

    def word_for(token: str) -> str:
        if token in emoticons:
            return "<emoticon>"
        if not any(map(str.isalnum, token)):
            return token[:1]
        word = token.lower() if token.lower() in read_word_counts() else "<unknown>"
        return next((name for name, pattern in _CLASSES.items() if re.fullmatch(pattern, token)), word)

    lines = parse_source(path, reduce, "a token, a tab and an ARK tag")
    tweets = [[token for token in tweet if token] for filled, tweet in groupby(lines, bool) if filled]
    if len({answer for tweet in tweets for _, _, answer in tweet}) < 3:
        raise LexiconError(f"{path} has fewer than three different tags")
    return tweets


def build_tagger(source: Path, folder: Path) -> None:
    """Fit one linear SVM per tag, and round the weights to bytes."""
    contexts, answers = [], []
    for tweet in read_tagged(source):
        traits = [traits_of(word) for word in ("<edge>", *(word for word, _, _ in tweet), "<edge>")]
        for at, (_, case, answer) in enumerate(tweet):
            context = {f"{side} {trait}": _SIDES[side] for side in range(3) for trait in traits[at + side]}
            before = tweet[at - 1][2] if at else len(TAGS)
            context |= {f"shape {2 * case + (at == 0)}": 1, f"after {before}": 1}
            contexts.append(context)
            answers.append(answer)
    vectoriser = DictVectorizer()
    inputs = vectoriser.fit_transform(contexts)
    inputs.indices, inputs.indptr = inputs.indices.astype(np.int32), inputs.indptr.astype(np.int32)
    svm = LinearSVC(C=0.3, fit_intercept=False, random_state=0).fit(inputs, answers)
    learnt = np.zeros((inputs.shape[1] + 1, len(TAGS)))
    learnt[:-1, svm.classes_] = svm.coef_.T * 127 / np.abs(svm.coef_).max()

    def rows(features: list[str], scale: float = 1) -> np.ndarray:
        return np.rint(scale * learnt[[vectoriser.vocabulary_.get(f, -1) for f in features]]).astype(np.int8)

    names = ["", *(feature[2:] for feature in vectoriser.feature_names_ if feature.startswith("1 "))]
    names += sorted(set(traits_of("<edge>")) - set(names))
    np.savez_compressed(
        folder / WEIGHTS,
        names=np.array(names),
        rows=np.stack([rows([f"{side} {name}" for name in names], _SIDES[side]) for side in range(3)], 1),
        shapes=rows([f"shape {shape}" for shape in range(6)]),
        transitions=rows([f"after {before}" for before in range(len(TAGS) + 1)]),
    )


def tagger_accuracy(source: Path, folder: Path = DATA) -> float:
    """The share of tokens in `source` that get their tag."""
    tweets = read_tagged(source)
    words = ["<edge>", *sorted({word for tweet in tweets for word, _, _ in tweet})]
    tagger, index = read_weights(words, folder).tagger(), {word: at for at, word in enumerate(words)}
    right = 0
    for tweet in tweets:
        ids, cases, answers = np.array([(index[word], *rest) for word, *rest in tweet], np.int32).T.copy()
        tags = np.empty(len(tweet), np.uint8)
        tag(tagger, ids, cases.astype(np.uint8), tags)
        right += int((tags == answers).sum())
    return right / sum(map(len, tweets))
