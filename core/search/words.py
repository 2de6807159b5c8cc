"""What a word can be in a theme, and which words are forms or synonyms of one another."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ...lexicons.glosses import bundled_glosses
from ...lexicons.stem.words import read_word_counts

BREAK, JOINING, VAGUE, SUBJECT = range(4)
_WORDS_IN_A_TWEET = 16
_RARE_PHRASE = 1e-4  # the share of tweets at large that is assumed for a phrase of the thesaurus


class Word(NamedTuple):
    role: int
    stem: str  # shared by its inflections
    meaning: str  # shared by its synonyms and translations
    usual: float  # the share of tweets at large that have it


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("theme-words.toml").read_text())


@cache
def _roles() -> dict[str, int]:
    roles = {"joining": JOINING, "vague": VAGUE, "feelings": BREAK, "markup": BREAK}
    listed = {word: role for name, role in roles.items() for word in _lists()[name].split()}
    return {stem(word): role for word, role in listed.items() if role != JOINING} | listed


@cache
def thesaurus(*sections: str) -> dict[str, str]:
    """Each word's stem, or each phrase, with the first entry of its line."""
    lines = [line.split(", ") for name in sections or ("troubles", "things") for line in _lists()[name]]
    return {entry if " " in entry else stem(entry): line[0] for line in lines for entry in line}


@cache
def _whole() -> set[str]:
    return set(_lists()["whole"].split())


def stem(word: str) -> str:
    """An English word without -s, -ed or -ing, if what is left is a word.

    >>> [stem(word) for word in ("sitting", "sites", "cancelled", "hoping", "hopping", "news")]
    ['sit', 'site', 'cancel', 'hope', 'hop', 'news']
    """
    if len(word) < 4 or word in _whole():
        return word
    if word.endswith(("ies", "ied")):
        bases = [word[:-3] + "y", word[:-1]]
    elif word.endswith("s") and not word.endswith(("ss", "us", "is")):
        sounded = word.endswith(("sses", "uses", "shes", "ches", "xes", "oes")) and len(word) > 4
        return stem(max([word[:-1], word[:-2]], key=_uses) if sounded else word[:-1])
    elif ending := re.fullmatch(r"(.*[aeiouy].*)(?:(?<!e)ed|ing)", word):
        base = ending[1]
        if re.fullmatch(r"[^aeiou]*[aeiouy][^aeiouwxy]", base):  # or else the consonant would be doubled
            bases = [base + "e"]
        else:
            is_doubled = re.search(r"(?<=..)([^aeioulsfz])\1$|(?<=...[eo])ll$", base)
            bases = [base[:-1]] if is_doubled else [base, base + "e"]
    else:
        return word
    return max(bases, key=_uses) if any(map(_uses, bases)) else word


@lru_cache(maxsize=1 << 15)
def read_word(word: str, language: str) -> Word:
    """A word of another language is what its English gloss is."""
    gloss = None if language == "en" else _glosses(language).get(word)
    if gloss is None:
        base, role = stem(word), _role(word)
        usual = _RARE_PHRASE if " " in word else _share(word) + _share(base) * (base != word)
        return Word(
            role, word if " " in word else base, thesaurus().get(base, thesaurus().get(word, base)), usual
        )
    parts = [read_word(part, "en") for part in re.findall(r"\w+", re.sub(r"n't|'\w+", "", gloss.lower()))]
    telling = [part for part in parts if part.role != JOINING]
    if not telling:
        return Word(JOINING, word, word, 0)
    role = BREAK if any(part.role == BREAK for part in telling) else max(part.role for part in telling)
    meaning = thesaurus().get(gloss) or " ".join(part.meaning for part in telling)
    return Word(role, f"{word[:4]} {meaning}", meaning, min(part.usual for part in telling))


@cache
def _glosses(language: str) -> dict[str, str]:
    """As the scanner spells them: ß is ss, and an apostrophe is a token of its own."""
    glosses = reversed(bundled_glosses(language).items())
    return {word.casefold().removesuffix("'"): gloss for word, gloss in glosses if word.casefold().isascii()}


def _role(word: str) -> int:
    if word in _roles():
        return _roles()[word]
    if (role := _roles().get(stem(word), JOINING)) != JOINING:  # "cans" is a subject, though "can" is not
        return role
    if word[0].isdigit() or len(word) == 1:
        return JOINING
    # "sooo" and "hahahah" are feelings too.
    return BREAK if len(word) <= 1 + word.isascii() or re.search(r"([a-z]{1,2})\1\1", word) else SUBJECT


def _uses(word: str) -> int:
    usage = read_word_counts().get(word)
    return usage.uses if usage else 0


def _share(word: str) -> float:
    return _uses(word) / _tweets_counted()


@cache
def _tweets_counted() -> float:
    return sum(usage.uses for usage in read_word_counts().values()) / _WORDS_IN_A_TWEET
