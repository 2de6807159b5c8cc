"""How likely each common word, and each script, is in each language.

The table ships as a resource, derived from wordfreq (Robyn Speer; its data is CC BY-SA 4.0, as is this
table). `python -m skipstream.core.language.table` rebuilds it.
"""

from collections import Counter
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...lexicons.glosses import glossed_languages
from ...lexicons.native.keytable import KeyTable, build_table, find_all
from ...lexicons.window import aligned_zeros
from ..errors import import_extra
from ..text.batch import pack
from ..text.characters import WORD
from ..text.people import bundled_list, group_terms, lines_by_role, phrase_table
from ..text.scanner import scan

ENGLISH, GERMAN = 0, 1  # their columns
OTHER = "und"  # stands for every language that wordfreq lacks
WIDTH = 64  # columns: the last is repeated to fill whole vector registers
STEPS_PER_NAT = 2
UNLISTED = -128  # in place of the margin of a word that the table lacks
BLOCK_SHIFT = 4  # Unicode blocks start at multiples of 16

_RESOURCE = Path(__file__).parents[1] / "data" / "languages.npz"
_BLOCKS = (0x10000 >> BLOCK_SHIFT) + 1  # the last holds all the higher planes
_WORDS_EACH, _WORDS_GLOSSED, _WORDS_ENGLISH = 2_500, 12_000, 20_000
_WEB_WORDS = ["http", "https", "www", "com", "rt", "via", "amp"]  # common in posts of any language
_GROUP_FREQUENCY = 1e-5  # in English, at least
_PAST_LATIN = "\u02b0"
_CODES = {"fil": "tl", "nb": "no"}


class Table(NamedTuple):
    """Scores are log-likelihoods in steps, with each row's best at 0."""

    languages: list[str]
    vocabulary: KeyTable  # from a token's key to its row of `words`
    words: np.ndarray  # the first row is for a word that the table lacks, and the last for what is no word
    blocks: np.ndarray
    margins: np.ndarray  # for each word, how far English is ahead of the best other language


@cache
def load_table() -> Table:
    with np.load(_RESOURCE) as stored:
        languages, words, blocks = (stored[name] for name in ("languages", "words", "blocks"))
        spellings = scan(pack([stored["spellings"].tobytes().decode()]))
    return Table(
        np.pad(languages, (0, WIDTH - len(languages)), "edge").tolist(),
        build_table(spellings.keys),
        _padded(words),
        _padded(blocks),
        np.r_[np.int8(UNLISTED), (words[ENGLISH] - words[ENGLISH + 1 :].max(axis=0))[1:]],
    )


@cache
def group_phrases() -> tuple[KeyTable, np.ndarray]:
    """The phrases for groups and countries, and for each word whether it ends one that has a foreign word."""
    table, terms = load_table(), scan(pack(group_terms(bundled_list())))
    ids, ends = find_all(table.vocabulary, terms.keys), np.zeros(len(table.words), bool)
    is_foreign = np.logical_or.reduceat((table.margins[ids] < 0) & (ids > 0), terms.offsets[:-1])
    ends[ids[terms.offsets[1:][is_foreign] - 1]], ends[0] = True, False
    return phrase_table(terms), ends


def margins_by_id(table: KeyTable, keys: np.ndarray) -> np.ndarray:
    """`Table.margins` for the ids of another table, whose first keys are these."""
    margins, own = np.full(len(table.slots), UNLISTED, np.int8), load_table()
    margins[1 : len(keys) + 1] = own.margins[find_all(own.vocabulary, keys)]
    return margins


def _padded(by_language: np.ndarray) -> np.ndarray:
    padded = aligned_zeros(by_language.shape[1], WIDTH, np.int8)  # so a row is one cache line
    padded[:, : len(by_language)], padded[:, len(by_language) :] = by_language.T, by_language[-1:].T
    return padded


def _frequencies(language: str) -> Counter[str]:
    """wordfreq's list, split into words as the scanner splits them."""
    listed = import_extra("wordfreq", "distill").get_frequency_dict(language, "small")
    tokens = scan(pack(list(listed)))
    shares = np.repeat(list(listed.values()), np.diff(tokens.offsets))
    frequencies: Counter[str] = Counter()
    for token in np.flatnonzero(tokens.kinds == WORD).tolist():
        frequencies[tokens.term(token)] += shares[token]
    return frequencies


def _is_informative(word: str) -> bool:
    """Lone letters of other alphabets also draw faces, as in (ツ). Each word must scan as itself."""
    return (len(word) > 1 or not _PAST_LATIN <= word < "\u4e00") and scan(pack([word])).terms() == [word]


def _steps(likelihoods: np.ndarray) -> np.ndarray:
    """A row for each language, which compresses best."""
    ratios = likelihoods / likelihoods.max(axis=1, keepdims=True)
    return np.rint(np.log(ratios.T) * STEPS_PER_NAT).astype(np.int8, order="C")


def _words_for_people() -> tuple[list[str], list[str]]:
    """First names, and the words of the terms for groups. The short words of a phrase are not its own."""
    listed = bundled_list()
    names, groups = [name for line in lines_by_role(listed)["name"] for name in line], group_terms(listed)
    tokens = scan(pack([" ".join(names), *groups]))
    phrases = map(tokens.terms, range(1, tokens.text_count))
    return tokens.terms(), [word for own in phrases for word in own if len(word) > 3 or len(own) == 1]


def _word_likelihoods(lists: list[Counter[str]], vocabulary: list[str]) -> np.ndarray:
    own = np.array([[counts[word] for counts in lists] for word in vocabulary])
    anywhere = own.mean(axis=1, keepdims=True)
    # Any language borrows names and English. An unknown one shares a few short words with the others.
    known = own + 0.003 * own[:, :1] + 0.003 * anywhere + 2e-7
    unknown = 0.1 * anywhere + 0.003 * own[:, :1] + 2e-7
    # And few writers change script to borrow a word.
    is_latin = np.array([word[0] < _PAST_LATIN for word in vocabulary])
    known[np.ix_(~is_latin, own[is_latin].sum(axis=0) > 0.4)] *= 0.02
    # Who a post is about must not change its language, and with that its label.
    names, groups = _words_for_people()
    says_nothing, is_group = np.isin(vocabulary, [*_WEB_WORDS, *names]), np.isin(vocabulary, groups)
    known[is_group, ENGLISH] = np.maximum(known[is_group].max(axis=1), _GROUP_FREQUENCY)
    known[says_nothing] = unknown[says_nothing] = 1
    missing = np.append((1 - own.sum(axis=0)).clip(0.15, 0.3), 0.7)
    return np.vstack([missing, np.hstack([known, unknown]), np.ones_like(missing)])


def _block_likelihoods(lists: list[Counter[str]]) -> np.ndarray:
    shares = np.zeros((_BLOCKS, len(lists) + 1))
    for column, counts in enumerate(lists):
        for word, frequency in counts.items():
            for letter in word:
                shares[min(ord(letter) >> BLOCK_SHIFT, _BLOCKS - 1), column] += frequency
    shares[:, :-1] /= shares[:, :-1].sum(axis=0)
    # A letter counts against the languages that hardly use its block, and for none in particular.
    used = shares / np.maximum(shares.max(axis=1, keepdims=True), 1e-5)
    used[:, -1] = np.where(shares.max(axis=1) < 1e-5, 1, 0.05)
    latin, modifiers, accents = slice(0x370 >> BLOCK_SHIFT), 0x280 >> BLOCK_SHIFT, 0x300 >> BLOCK_SHIFT
    used[latin] = used[latin].clip(0.03)  # names keep their accents in any language
    used[modifiers:accents] = used[accents + 3 : latin.stop] = 1  # and these marks only decorate
    return used.clip(0.003, 0.1)


def build() -> None:
    names = sorted(
        import_extra("wordfreq", "distill").available_languages("small"),
        key=lambda name: (name != "en", name != "de", name),
    )
    lists = [_frequencies(name) for name in names]
    sizes = dict.fromkeys(glossed_languages(), _WORDS_GLOSSED) | {"en": _WORDS_ENGLISH}
    common = [
        counts.most_common(sizes.get(name, _WORDS_EACH)) for name, counts in zip(names, lists, strict=True)
    ]
    spellings = chain((word for words in common for word, _ in words), *_words_for_people())
    vocabulary = list(filter(_is_informative, dict.fromkeys(spellings)))
    np.savez_compressed(
        _RESOURCE,
        languages=[_CODES.get(name, name) for name in names] + [OTHER],
        spellings=np.frombuffer(" ".join(vocabulary).encode(), np.uint8),
        words=_steps(_word_likelihoods(lists, vocabulary)),
        blocks=_steps(_block_likelihoods(lists)),
    )


if __name__ == "__main__":
    build()
