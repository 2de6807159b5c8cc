"""How hot loops are compiled: cached on disk, and free of the GIL."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])
COMPILING = "skipstream: compiling for this machine. It takes a few seconds, the first time only."
_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]+) import", re.MULTILINE)

# Casts for compiled code. An unsigned index spares each access the test for a negative one.
at = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)


def compiled(function: Function) -> Function:
    """Compile a loop that may allocate arrays."""
    return _compile(function)


def kernel(function: Function) -> Function:
    """Compile a loop that only reads and fills the arrays it is given, to be inlined where it is called.

    Without numba's runtime, passing arrays between kernels costs no reference counting.
    """
    return _compile(function, forceinline=True, _nrt=False)


def _compile(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles for itself
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only a function's own file, and would miss a change to a kernel inlined from another.
        self._cache_file._source_stamp = _digest_of_sources(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own method first sets up the whole compiler, which adds a third of a second to each start.
        rtsys.initialize(context)
        loaded = self._load_overload(signature, context)
        if loaded is None:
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
