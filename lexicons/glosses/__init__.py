"""Gloss tables, by which an English model reads other languages. To add a language, add its file.

A line is a word or phrase, a tab, and the English that a post most likely means by it, or `-` for nothing.
The commonest come first. The tables are model-written.
"""

import re
import unicodedata
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent
_ACCENTS = "[\u0300-\u036f]"
# How people type without accents: "schoen", "perche'", or with none at all.
_RESPELLINGS = ("(?<=[aou])\u0308", "e"), ("[\u0300\u0301](?= |$)", "'"), (_ACCENTS, "")


def glossed_languages() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.tsv"))


@cache
def bundled_glosses(language: str) -> dict[str, str]:
    """Each term's gloss, which is empty for a word that is dropped. Spellings without accents come last.

    >>> bundled_glosses("es")["pesimo"] == bundled_glosses("es")["pésimo"]
    True
    """
    glosses: dict[str, str] = {}
    for line in (_FOLDER / f"{language}.tsv").read_text("utf-8").splitlines():
        term, tab, gloss = line.partition("\t")
        if tab:
            glosses.setdefault(term, "" if gloss == "-" else gloss)
    accented = {unicodedata.normalize("NFD", term): glosses[term] for term in glosses if not term.isascii()}
    for pattern, replacement in _RESPELLINGS:
        for term, gloss in accented.items():
            if (respelt := re.sub(pattern, replacement, term)) != term:
                glosses.setdefault(re.sub(_ACCENTS, "", respelt), gloss)
    return glosses
