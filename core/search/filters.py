"""The parts of a query that ask about a post, and not its words: `lang:`, `from:` and `is:retweet`."""

import locale
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ...lexicons.glosses import glossed_languages
from ..errors import SkipstreamError
from ..language import choose_models, language_of_tag
from ..text.scanner import scan
from ..text.tokens import Tokens

if TYPE_CHECKING:
    import pyarrow as pa

Posts: TypeAlias = "pa.RecordBatch | pa.Table"  # with `lang`, `author`, `author_id` and `retweet`

_LANGUAGES = {language_of_tag(name) for name in locale.locale_alias.values()} - {None}
# The other operators of X, Bluesky and Mastodon.
_UNSUPPORTED = re.compile(
    r"is|has|to|url|filter|since|until|before|after|during|near|within|place\w*|geocode|point_radius|list"
    r"|bounding_box|source|context|entity|bio\w*|sample|domain|mentions|language|author|min_\w+|\w+_(of|id)"
)


@dataclass(frozen=True)
class Filter:
    field: str
    value: str


def filter_of(piece: str) -> Filter | None:
    """None for what is no operator. Raises for an operator that is not one of the three.

    >>> filter_of("from:@Ann"), filter_of("re:Invent")
    (Filter(field='from', value='ann'), None)
    """
    field, colon, value = piece.casefold().partition(":")
    if not colon:
        return None
    if field == "lang":
        if (code := language_of_tag(value)) is None or code not in _LANGUAGES:
            raise SkipstreamError("lang: takes a language's two letters, as in lang:en or lang:ja")
        return Filter(field, code)
    if field == "from":
        if not re.fullmatch(r"@?\w[\w.:@-]*", value):
            raise SkipstreamError("from: takes one account, with no space or quotes, as in from:ann")
        return Filter(field, value.removeprefix("@"))
    if (field, value) == ("is", "retweet"):
        return Filter(field, value)
    if _UNSUPPORTED.fullmatch(field):
        raise SkipstreamError(f"{piece[:40]} is not an operator here. There are lang:, from: and is:retweet")
    return None


def passing(filters: Sequence[Filter], tokens: Tokens, posts: Posts) -> tuple[np.ndarray, np.ndarray]:
    """Each post and filter that go together, by their numbers. No filter may be given twice."""
    pairs = [np.empty((2, 0), np.int64)]
    accounts = {each.value: number for number, each in enumerate(filters) if each.field == "from"}
    for column in ("author", "author_id") if accounts else ():
        names = ((name or "").casefold().removeprefix("@") for name in posts[column].to_pylist())
        numbers = np.fromiter((accounts.get(name, -1) for name in names), np.int64, len(posts))
        pairs.append(np.stack((np.flatnonzero(numbers >= 0), numbers[numbers >= 0])))
    for number, each in enumerate(filters):
        if each.field != "from":
            is_retweet = each.field == "is"
            rows = np.flatnonzero(
                posts["retweet"].to_pylist() if is_retweet else _are_in(each.value, tokens, posts)
            )
            pairs.append(np.stack((rows, np.full(len(rows), number))))
    rows, numbers = np.concatenate(pairs, axis=1)
    return rows, numbers


def _are_in(language: str, tokens: Tokens, posts: Posts) -> np.ndarray:
    """Whether each post would be read in the language, by its tag and its words together."""
    languages = tuple(dict.fromkeys((language, "en", *glossed_languages())))
    return choose_models(posts["lang"].to_pylist(), scan(tokens.batch), languages) == 0
