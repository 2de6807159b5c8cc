"""Finds the posts that files hold more than once, as overlapping exports and lists of mentions do."""

import duckdb
import numpy as np
import pyarrow as pa

from ..batch import to_numpy

# An id alone is not enough: it may name the thread, or only number the rows of its own file. A short one
# is likely such a number, so there the times must agree too.
_KEYS = "hash(id, text, author, CASE WHEN strlen(id) < 8 THEN created_at END)"


class Repeats:
    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database, self.count = database, 0
        self._seen = np.empty(0, np.uint64)  # sorted

    def are_new(self, posts: pa.Table) -> np.ndarray:
        """For each post, whether this is the first time that it comes. The others are counted."""
        hashes = self._database.from_arrow(posts).select(_KEYS).to_arrow_table().column(0).combine_chunks()
        keys, firsts = np.unique(to_numpy(hashes), return_index=True)
        places = self._seen.searchsorted(keys)
        is_unseen = places == self._seen.searchsorted(keys, "right")
        self._seen = np.insert(self._seen, places[is_unseen], keys[is_unseen])
        are_new = np.zeros(len(posts), bool)
        are_new[firsts[is_unseen]] = True
        self.count += len(posts) - int(is_unseen.sum())
        return are_new
