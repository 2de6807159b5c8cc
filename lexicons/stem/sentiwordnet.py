"""SentiWordNet by word instead of by sense: a (negative, neutral, positive) triple per part of speech."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from .tables import DATA, parse_score, parse_source, read_rows, write_rows

TABLE = "sentiwordnet.tsv.xz"
PARTS_OF_SPEECH = "arvn"  # WordNet's letters for adjective, adverb, verb and noun

# WordNet lists only base forms. These endings lead from a regular inflection back to one.
_ENDINGS = {
    "a": (("er", ""), ("est", ""), ("er", "e"), ("est", "e"), ("ier", "y"), ("iest", "y")),
    "r": (),
    "v": (
        ("s", ""),
        ("es", ""),
        ("ies", "y"),
        ("ied", "y"),
        ("ed", "e"),
        ("ed", ""),
        ("ing", "e"),
        ("ing", ""),
    ),
    "n": (("s", ""), ("es", ""), ("ies", "y"), ("men", "man"), ("'s", "")),
}


def build_sentiwordnet(source: Path, folder: Path) -> None:
    """Average each word's senses. Sense number n weighs 1/n, since WordNet lists the commonest first."""
    senses = defaultdict(list)
    expected = "part of speech, id, two scores from 0 to 1 and terms, with tabs"
    for synset in parse_source(source, _senses, expected):
        for word, part, *sense in synset:
            senses[word, part].append(sense)

    def percent(scored: list[list[float]], column: int) -> int:
        return int(100 * sum(s[0] * s[column] for s in scored) / sum(s[0] for s in scored) + 1e-9)

    write_rows(folder / TABLE, ((*entry, percent(s, 1), percent(s, 2)) for entry, s in senses.items()))


def _senses(part: str, *columns: str) -> list[tuple]:
    """The single words of one synset, each as (word, part of speech, weight, negative, positive)."""
    if part.startswith("#") or not part.strip():
        return []
    _, positive, negative, terms, *_ = columns
    scores = parse_score(negative, 0, 1), parse_score(positive, 0, 1.000001 - float(negative))
    ranked = (term.rsplit("#", 1) for term in terms.split())
    return [(word, part, 1 / parse_score(n, 1, 999), *scores) for word, n in ranked if word.isalpha()]


@cache
def read_sentiwordnet() -> dict[tuple[str, str], tuple[int, int]]:
    """Negative and positive percentages by base form and part of speech. The rest of 100 is neutral."""
    return {(word, part): (int(neg), int(pos)) for word, part, neg, pos in read_rows(DATA / TABLE)}


def look_up(word: str, part: str) -> tuple[int, int] | None:
    """The percentages of `word`, or else of its base form, as that part of speech."""
    table = read_sentiwordnet()
    if found := table.get((word, part)):
        return found
    for ending, replacement in _ENDINGS[part]:
        if word.endswith(ending) and len(base := word.removesuffix(ending) + replacement) > 1:
            undoubled = base[:-1] if base[-1] == base[-2] else base  # stopped, saddest
            if found := table.get((base, part)) or table.get((undoubled, part)):
                return found
    return None
