"""Who posts most about a topic."""

from typing import Any

from .store import Store
from .tables import DRAWS
from .tweets import Selection

TOP_AUTHORS = 10
_GROUPED = 500_000  # tweets, beyond which the candidates come from a sample


def top_authors(store: Store, selection: Selection) -> dict[str, Any]:
    """Each one's counts are those of the stored tweets that can be listed. `read` tweets name an author."""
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
