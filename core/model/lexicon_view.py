"""A model's lexicon for people: every term's scores, the strongest terms, and what another model changed."""

import csv
import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from ..errors import ModelError, lexicon_errors_as
from ..escaping import cell
from ..labels import LABELS
from ..recipes.known import recipe_class
from ..recipes.words import UNSPELT, unspelt
from ..text.batch import pack
from ..text.scanner import scan
from ..text.tokens import keys_of
from .model import Model

_VISIBLE_CHANGE = 0.0005


class Entry(NamedTuple):
    """A term's scores in the lexicon, and the score from -1 to 1 of a post that is the term `alone`."""

    term: str
    negative: float | None
    neutral: float | None
    positive: float | None
    alone: float | None


_SCORES = len(Entry._fields) - 1


class Lexicon(NamedTuple):
    terms: list[str]
    scores: np.ndarray  # each term's, as in `Entry`, NaN where it has none

    def entries(self, places: list[int] | None = None) -> Iterator[Entry]:
        """Those at these places, or all."""
        terms = self.terms if places is None else [self.terms[place] for place in places]
        scores = (self.scores if places is None else self.scores[places]).round(4)
        return map(Entry, terms, *np.where(np.isnan(scores), np.array(None), scores).T.tolist())

    def write_csv(self, out: BinaryIO) -> None:
        table = io.StringIO()
        rows = ((cell(term), *scores) for term, *scores in self.entries())
        csv.writer(table).writerows([Entry._fields, *rows])
        out.write(table.getvalue().encode("utf-8-sig"))

    def top(self, label: str, count: int) -> list[Entry]:
        """The terms that score highest for a label. A tie goes to the one that says so most plainly alone."""
        column, (own, alone) = LABELS.index(label), np.split(np.nan_to_num(self.scores), [len(LABELS)], 1)
        plainness = -np.abs(alone[:, 0] - (column - 1))
        return list(self.entries(np.lexsort((plainness, own[:, column]))[::-1][:count].tolist()))


class Change(NamedTuple):
    term: str
    old: Entry | None
    new: Entry | None


class Difference(NamedTuple):
    added: int
    removed: int
    changed: int
    corrections: dict[str, tuple[str | None, str | None]]  # those that differ: the old label and the new
    largest: list[Change]


@lexicon_errors_as(ModelError)
def lexicon_of(model: Model, spelt_like: Model | None = None) -> Lexicon:
    """Every word and skipgram. `spelt_like` lends its spellings to a model of format 1, which has few."""
    sections = _terms_by_section(model, _spellings(spelt_like) if spelt_like else {})
    scored, own = sections[-1], recipe_class(model.recipe).label_scores(model.arrays)
    terms = list(dict.fromkeys([*scored, *(term for section in sections for term in section)]))
    scores = np.full((len(terms), _SCORES), np.nan)
    scores[: len(scored), : len(LABELS)] = own
    probabilities = model.probabilities(
        scan(pack([_as_typed(term) for term in terms])), np.full(len(terms), -1)
    )
    legible = [not UNSPELT.search(term) for term in terms]
    scores[legible, -1] = (probabilities[:, -1] - probabilities[:, 0])[legible]
    return Lexicon(terms, scores)


def difference(old: Model, new: Model, count: int) -> Difference:
    """A term that only one model has is compared with scores of 0."""
    before, after = lexicon_of(old, new), lexicon_of(new, old)
    places = {term: place for place, term in enumerate(dict.fromkeys(before.terms + after.terms))}
    rows = np.full((2, len(places)), -1)
    scores = np.full((2, len(places), _SCORES), np.nan)
    for side, lexicon in enumerate((before, after)):
        own = [places[term] for term in lexicon.terms]
        rows[side, own], scores[side, own] = range(len(own)), lexicon.scores
    scores[:, :, : len(LABELS)] = np.nan_to_num(scores[:, :, : len(LABELS)])
    moved = np.nan_to_num(np.abs(scores[1] - scores[0])).max(axis=1)
    largest = [place for place in np.argsort(-moved, kind="stable")[:count] if moved[place] > _VISIBLE_CHANGE]
    terms = list(places)

    def entry(lexicon: Lexicon, row: int) -> Entry | None:
        return None if row < 0 else next(lexicon.entries([row]))

    return Difference(
        added=int((rows[0] < 0).sum()),
        removed=int((rows[1] < 0).sum()),
        changed=int(((rows >= 0).all(axis=0) & (moved > _VISIBLE_CHANGE)).sum()),
        corrections={
            term: (old.corrections.get(term), new.corrections.get(term))
            for term in old.corrections | new.corrections
            if old.corrections.get(term) != new.corrections.get(term)
        },
        largest=[Change(terms[at], entry(before, rows[0, at]), entry(after, rows[1, at])) for at in largest],
    )


def _terms_by_section(model: Model, spellings: dict[str, str]) -> list[list[str]]:
    sections: list[list[str]] = []
    for section in recipe_class(model.recipe).SECTIONS:
        terms = section.terms(model.arrays, [word for earlier in sections for word in earlier])
        sections.append([spellings.get(term, term) for term in terms])
    return sections


def _spellings(model: Model) -> dict[str, str]:
    terms = (term for section in _terms_by_section(model, {}) for term in section)
    words = [term for term in terms if " " not in term and not UNSPELT.fullmatch(term)]
    return dict(zip(map(unspelt, keys_of(words).tolist()), words, strict=True))


def _as_typed(term: str) -> str:
    """The scanner's names for a handle, a link and a number, as a post would have them."""
    return term.replace("USERNAME", "@name").replace("URL", "https://a.b").replace("NUMBER", "40417")
