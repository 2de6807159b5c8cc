"""The teaching set: written posts, a list of senses, and a grammar that multiplies both."""

import json
import math
import random
from collections import defaultdict
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...lexicons.stem.tables import parse_source, read_lines
from ..labels import LABELS
from ..training.examples import text_keys
from .grammar import Grammar

_SIGNS = dict(zip(LABELS, "-0+", strict=True))
_DIGITS_FOR_LETTERS = {"a": "4@*", "e": "3*", "i": "1!*", "o": "0*", "u": "*", "s": "$5"}


class Post(NamedTuple):
    label: str
    kind: str
    text: str


class SamplingWeights(NamedTuple):
    """How often a source of the pool, or a file of posts, is drawn from: whole, and to be spliced."""

    drawn: float = 1
    spliced: float = 1


class Template(NamedTuple):
    """A symbol of the grammar, its share of the texts, and how likely each label is for what it makes."""

    symbol: str
    share: float
    target: tuple[float, float, float]


def _both_ways(
    symbol: str, share: float, negative: float, neutral: float, positive: float
) -> tuple[Template, Template]:
    return (
        Template(f"{symbol}+", share / 2, (negative, neutral, positive)),
        Template(f"{symbol}-", share / 2, (positive, neutral, negative)),
    )


PATTERNS = (
    *_both_ways("plain", 0.32, 0.02, 0.08, 0.9),
    *_both_ways("rated", 0.04, 0.02, 0.06, 0.92),
    *_both_ways("hard", 0.14, 0.02, 0.06, 0.92),
    *_both_ways("strong", 0.02, 0.005, 0.015, 0.98),
    *_both_ways("mild", 0.02, 0.04, 0.18, 0.78),
    Template("denied+", 0.11, (0.03, 0.3, 0.67)),  # "not bad" is faint praise, and "not good" is plain blame
    Template("denied-", 0.11, (0.89, 0.09, 0.02)),
    Template("doubted+", 0.03, (0.02, 0.38, 0.6)),
    Template("doubted-", 0.03, (0.92, 0.07, 0.01)),
    Template("fact0", 0.18, (0.04, 0.92, 0.04)),
)
POSTS = (*_both_ways("post", 0.7, 0.03, 0.08, 0.89), Template("post0", 0.3, (0.04, 0.92, 0.04)))


def _rows(path: Path, *columns: str) -> list[list[str]]:
    def checked(*row: str) -> list[str]:
        if row != ("",) and (len(row) != len(columns) or (columns[0] == "label" and row[0] not in known)):
            raise ValueError(row)
        return list(row)

    known = {*LABELS, "label"}
    rows = parse_source(path, checked, f"{', '.join(columns)}, with tabs between")
    return [row for row in rows if row not in ([""], list(columns))]


def read_posts(*paths: Path) -> list[Post]:
    return [Post(*row) for path in paths for row in _rows(path, *Post._fields)]


def held_out_texts(folder: Path) -> list[str]:
    """The texts that are only for scoring."""
    cases = [json.loads(case)["text"] for case in read_lines(folder / "cases.jsonl")]
    return [post.text for post in read_posts(folder / "held-out.tsv")] + cases


def read_sources(folder: Path) -> defaultdict[str, SamplingWeights]:
    rows = _rows(folder / "sources.tsv", "source", *SamplingWeights._fields)
    return defaultdict(
        SamplingWeights, {name: SamplingWeights(*map(float, weights)) for name, *weights in rows}
    )


def read_grammar(folder: Path, posts: list[Post], *more: Path) -> Grammar:
    files = [*sorted(folder.glob("grammar/*.txt")), *more]
    grammar = Grammar(line for file in files for line in read_lines(file))
    literals = defaultdict(list)
    for label, _, text in posts:
        literals["written" + _SIGNS[label]].append(text)
    for label, _, slot, text in _rows(folder / "senses.tsv", "label", "kind", "slot", "text"):
        literals[f"sense-{slot}{_SIGNS[label]}"].append(text)
    choose = random.Random(0)
    for sign in "+-":
        literals["disguised" + sign] = [_disguised(word, choose) for word in grammar.draw("adj" + sign, 3000)]
    for symbol, texts in literals.items():
        grammar.add(symbol, texts)
    return grammar


def _disguised(word: str, choose: random.Random) -> str:
    """As "g r e a t", "gr3at" or "gr*at"."""
    letters = [letter for letter in word[1:] if letter in _DIGITS_FOR_LETTERS]
    if not letters or choose.random() < 0.5:
        return choose.choice("   .-").join(word)
    letter = choose.choice(letters)
    return word[0] + word[1:].replace(letter, choose.choice(_DIGITS_FOR_LETTERS[letter]), 1)


def generate(
    grammar: Grammar, templates: tuple[Template, ...], count: int, avoided: list[str]
) -> tuple[list[str], np.ndarray]:
    """About `count` texts and their targets, less any that chance makes the same as an `avoided` one."""
    counts = [math.ceil(template.share * count) for template in templates]
    texts = [
        text
        for template, some in zip(templates, counts, strict=True)
        for text in grammar.draw(template.symbol, some)
    ]
    targets = np.repeat(np.array([template.target for template in templates], np.float32), counts, axis=0)
    kept = ~np.isin(text_keys(texts), text_keys(avoided))
    return list(compress(texts, kept)), targets[kept]
