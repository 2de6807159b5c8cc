"""A model's gloss tables: which languages it reads through them, and how far it trusts each."""

from collections.abc import Iterable
from functools import cached_property

import msgspec
import numpy as np

from ...lexicons.arrays import checked
from ...lexicons.glosses import bundled_glosses, glossed_languages
from ..errors import ModelError, SkipstreamError
from ..labels import NEUTRAL
from ..language.glossary import Glossary, table_of
from ..recipes.base import Arrays
from ..text.people import group_terms, lines_by_role
from ..text.tokens import Tokens
from .modelfile import Calibration, Header

TABLE = "glosses_"  # with a language, the name of an array
# Chosen on real tweets in each language: see tests/benchmarks/languages.py.
_SCALE = 0.75
_TOWARD_NEUTRAL = {"es": 0.2, "fr": -0.6, "pt": 0.4}


def with_glosses(header: Header, arrays: Arrays, languages: Iterable[str]) -> tuple[Header, Arrays]:
    """A model's parts with the tables of these languages alone. It keeps those that it has."""
    glosses, kept = {}, {name: array for name, array in arrays.items() if not name.startswith(TABLE)}
    for language in sorted(languages):
        if language in header.glosses:
            glosses[language], kept[TABLE + language] = header.glosses[language], arrays[TABLE + language]
        elif language in glossed_languages():
            glosses[language] = Calibration(_SCALE, _TOWARD_NEUTRAL.get(language, 0.0))
            kept[TABLE + language] = table_of(bundled_glosses(language).items())
        else:
            raise SkipstreamError(
                f"there are no glosses for {language!r}, only {', '.join(glossed_languages())}"
            )
    return msgspec.structs.replace(header, glosses=glosses), kept


class Glosser:
    """Its methods take each text's index in `languages`. At -1 a text is read as it stands."""

    def __init__(self, language: str, header: Header, arrays: Arrays) -> None:
        self.languages = tuple(dict.fromkeys([language, *header.glosses]))
        self._tables = [_checked_table(arrays, TABLE + each) for each in header.glosses]
        self._people = arrays["people"].tobytes().decode(errors="replace") if "people" in arrays else ""
        self._stand_ins = list(header.stand_ins.values())  # a correction writes these into any language
        places = {each: place for place, each in enumerate(header.glosses)}
        self._table_of = np.array([*(places.get(each, -1) for each in self.languages), -1])
        self._is_glossed = self._table_of >= 0
        calibrations = [*(header.glosses.get(each, Calibration()) for each in self.languages), Calibration()]
        self.scales = np.array([[each.scale] for each in calibrations], np.float32)
        self._neutral = np.array([each.neutral for each in calibrations], np.float32)

    def rows(self, languages: np.ndarray) -> np.ndarray:
        """The texts that need a gloss."""
        return self._is_glossed.take(languages).nonzero()[0]

    def apply(self, tokens: Tokens, languages: np.ndarray) -> Tokens:
        return (
            self._glossary.apply(tokens, self._table_of[languages]) if len(self.rows(languages)) else tokens
        )

    def calibrated(self, logits: np.ndarray, languages: np.ndarray) -> np.ndarray:
        logits[:, NEUTRAL] += self._neutral[languages]
        return logits * self.scales[languages]

    @cached_property
    def _glossary(self) -> Glossary:
        people = group_terms(self._people)
        people += [name for line in lines_by_role(self._people)["name"] for name in line]
        # "Costa Rica" is no delicious coast. Such a phrase is its own gloss, and a word is kept as a name is.
        phrases = table_of((term, term) for term in people if not term.isalpha())
        tables = [np.concatenate((phrases, table)) for table in self._tables]
        return Glossary(tables, [*filter(str.isalpha, people)], [*filter(str.isalpha, self._stand_ins)])


def _checked_table(arrays: Arrays, name: str) -> np.ndarray:
    table = checked(arrays, name, np.uint8, None)
    try:
        text = table.tobytes().decode()
    except UnicodeDecodeError as error:
        raise ModelError(f"the model's array {name} is not text") from error
    if text.count("\n") % 2 or not text.endswith("\n"):
        raise ModelError(f"the model's array {name} has a term without a gloss")
    return table
