"""Who posts most about a topic."""

from collections import Counter
from itertools import islice
from typing import Any

from .store import Store
from .tables import DRAWS
from .tweets import Selection, stretches

TOP_AUTHORS = 10
_GROUPED = 500_000  # tweets, beyond which the candidates come from a sample
_SEARCHED = 200_000


def top_authors(store: Store, selection: Selection) -> dict[str, Any]:
    """Each one's counts are those of the stored tweets that can be listed. `read` tweets name an author."""
    if selection.search:
        return _among_matches(store, selection)
    condition, values = selection.where()
    named = f"FROM tweets WHERE {condition} AND author != ''"
    read = store.value(f"SELECT count(*) {named}", **values)
    if sampled := read > _GROUPED:
        named += f""" AND author IN (SELECT author {named} AND draw <= {DRAWS * _GROUPED // read}
            GROUP BY author ORDER BY count(*) DESC, author LIMIT {100 * TOP_AUTHORS})"""
    counts = ", ".join(f"count_if({selection.label_column} = {label})" for label in range(4))
    query = f"SELECT author, [{counts}] {named} GROUP BY author ORDER BY count(*) DESC, author"
    found = store.rows(f"{query} LIMIT {TOP_AUTHORS}", **values) if read else []
    authors = [{"author": author, "counts": own} for author, own in found]
    return {"authors": authors, "read": read, "sampled": sampled}


def _among_matches(store: Store, selection: Selection) -> dict[str, Any]:
    """Only the newest tweets are searched, if there are many."""
    found: list[tuple[str | None, int]] = []
    for rows, reached in islice(stretches(store, selection, _SEARCHED // 10), 10):
        found += zip(rows["author"].to_pylist(), rows[selection.label_column].to_pylist(), strict=True)
        partial = reached is not None
    counts, named = Counter(found), Counter(sorted(author for author, _ in found if author))
    top = [author for author, _ in named.most_common(TOP_AUTHORS)]
    authors = [{"author": author, "counts": [counts[author, at] for at in range(4)]} for author in top]
    return {"authors": authors, "read": named.total(), "sampled": False, "partial": partial}
