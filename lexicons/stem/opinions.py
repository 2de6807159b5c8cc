"""The word scores behind the stand-in for AlchemyAPI: VADER's, which owe nothing to SemEval's labels."""

from functools import cache
from pathlib import Path

from .tables import DATA, parse_score, parse_source, read_rows, write_rows

TABLE = "vader.tsv.xz"


def build_valences(vader_lexicon: Path, folder: Path) -> None:
    rows = parse_source(
        vader_lexicon,
        lambda word, score, *_: (word, parse_score(score, -4, 4)),
        "a word, a tab and a score from -4 to 4",
    )
    scores = {word: score for word, score in rows if word.isascii() and word.isalpha() and word.islower()}
    write_rows(folder / TABLE, scores.items())


@cache
def read_valences() -> dict[str, float]:
    """Each word's mean rating, from -4 to 4."""
    return {word: float(score) for word, score in read_rows(DATA / TABLE)}
