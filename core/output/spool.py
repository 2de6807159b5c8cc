"""Holds tables on disk until all their kept columns, and the types of each, are known."""

import pickle
import tempfile
from collections.abc import Iterator
from typing import Self

from .table import Kinds, Table, check_width


class Spool:
    def __init__(self) -> None:
        self.kinds: Kinds = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, table: Table) -> None:
        for name, column in table.kept.items():
            kinds = set(map(type, column)) - {type(None)} if isinstance(column, list) else {str}
            self.kinds.setdefault(name, set()).update(kinds)
        check_width(len(self.kinds))
        pickle.dump(table, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[Table]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))
