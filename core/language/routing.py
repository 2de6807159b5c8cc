"""Chooses each tweet's model, from its language tag and its words together."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..text.batch import pack
from ..text.scanner import scan
from ..text.tokens import Tokens
from .identify import Priors, identify
from .table import OTHER, STEPS_PER_NAT, load_table

# Log priors, in nats. A short text goes to a model that is loaded, and to English before another. A tag is
# believed unless the words plainly deny it: Bluesky's apps tag every post with the author's setting.
_LOADED, _ENGLISH, _TAGGED = 3, 2, 16
_SYNONYMS = {"in": "id", "iw": "he", "ji": "yi", "fil": "tl", "nb": "no", "nn": "no"}
_SYNONYMS |= dict.fromkeys(("bs", "hr", "sr"), "sh")
_UNTAGGED = 0
_SAMPLE = 2_000


@lru_cache(maxsize=1024)
def language_of_tag(tag: str | None) -> str | None:
    """`en` for `en-GB`. None for a tag that leaves it to the text, as `und`, `zxx` and Twitter's `qme` do."""
    code = re.split("[-_]", (tag or "").strip().lower())[0]
    code = _SYNONYMS.get(code, code)
    return code if re.fullmatch("[a-z]{2}", code) else None


def choose_models(
    tags: list[str | None], tokens: Tokens, languages: tuple[str, ...], tag_numbers: np.ndarray | None = None
) -> np.ndarray:
    """For each tweet, the index of its language in `languages`; -1 if it has none of them, or no text.

    `tags` has each tweet's tag, unless `tag_numbers` gives each tweet's index in it.
    """
    codes = _codes(languages)
    row_of = {tag: _row_of(tag, codes) for tag in set(tags)}
    rows = np.fromiter(map(row_of.__getitem__, tags), np.int16, len(tags))
    return _choose(tokens, codes, rows if tag_numbers is None else rows[tag_numbers])


def choose_by_words(tokens: Tokens, languages: tuple[str, ...]) -> np.ndarray:
    """`choose_models` for texts that have no tags."""
    return _choose(tokens, _codes(languages), np.zeros(tokens.text_count, np.int16))


def _choose(tokens: Tokens, codes: tuple[str, ...], rows: np.ndarray) -> np.ndarray:
    priors, model_indices = _routes(codes)
    chosen = model_indices[rows, identify(tokens, priors, rows)]
    chosen[tokens.are_empty] = -1
    return chosen


@lru_cache(maxsize=16)
def _codes(languages: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(language_of_tag(language) or language for language in languages)


def _row_of(tag: str | None, codes: tuple[str, ...]) -> int:
    code = language_of_tag(tag)
    if code is None and tag not in codes:
        return _UNTAGGED
    named = _named(codes)
    return 1 + named.index(code or tag) if (code or tag) in named else 1 + len(named)


@lru_cache(maxsize=16)
def _named(codes: tuple[str, ...]) -> tuple[str, ...]:
    """The tags that have a row of their own."""
    return tuple(dict.fromkeys([*codes, *(code for code in load_table().languages if code != OTHER)]))


@lru_cache(maxsize=16)
def _routes(codes: tuple[str, ...]) -> tuple[Priors, np.ndarray]:
    """Each language's log prior and model. The rows are for no tag, each named tag, and any other tag."""
    known, named = np.array(load_table().languages), _named(codes)
    priors = np.zeros((len(named) + 2, len(known)), np.int16)
    model_indices = np.full(priors.shape, -1, np.int8)
    for index, code in enumerate(codes):
        priors[:, known == code] = _LOADED + _ENGLISH * (code == "en")
        model_indices[:, known == code] = index
    for row, code in enumerate(named, 1):
        priors[row, known == code] = _TAGGED
        if code not in known:  # so only a tag can name it, and the words cannot deny it
            model_indices[row] = model_indices[_UNTAGGED, known == OTHER] = codes.index(code)
    # A language that the table lacks would pass for its neighbour, as Galician does for Portuguese.
    priors[-1, known == OTHER], model_indices[-1, known != "en"] = _TAGGED, -1
    return Priors.of(priors * STEPS_PER_NAT), model_indices


def commonest_language(texts: Sequence[str]) -> str:
    """The language of most of the texts; `und` if it is none of those that can be told."""
    sample = list(texts[:: len(texts) // _SAMPLE + 1])
    found = identify(scan(pack(sample)), _routes(("en",))[0], np.zeros(len(sample), np.int16))
    return load_table().languages[np.bincount(found, minlength=1).argmax()]
