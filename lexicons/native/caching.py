"""numba's cache on disk, made to notice a change in any module that a function's parts come from."""

import hashlib
import logging
import re
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

COMPILING = "skipstream: compiling for this machine. It takes a few seconds, the first time only."
_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]+) import", re.MULTILINE)


class Cache(FunctionCache):
    last_missed = float("-inf")  # the monotonic time at which a function last had to be compiled

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only a function's own file, and would miss a change to a kernel inlined from another.
        self._cache_file._source_stamp = _digest_of_sources(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own method first sets up the whole compiler, which adds a third of a second to each start.
        rtsys.initialize(context)
        loaded = self._load_overload(signature, context)
        if loaded is None:
            Cache.last_missed = time.monotonic()
            _announce()
        return loaded


@cache
def _digest_of_sources(file: Path) -> str:
    """Of a module and of those that it imports from this project, however indirectly."""
    source = file.read_bytes()
    digest = hashlib.sha256(source)
    for dots, module in _RELATIVE_IMPORT.findall(source):
        path = file.parents[len(dots) - 1].joinpath(*module.decode().split("."))
        imported = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        digest.update(_digest_of_sources(imported).encode())
    return digest.hexdigest()


@cache
def _announce() -> None:
    logging.getLogger("skipstream").warning(COMPILING)
