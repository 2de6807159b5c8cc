"""How hot loops are compiled: cached on disk, and free of the GIL."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np

from .caching import Cache
from .linking import Dispatcher, WholeCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for compiled code. An unsigned index spares each access the test for a negative one.
at = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)

# glibc hands freed memory back to the system unless it has once seen a larger block freed. Without this
# untouched one, each batch's buffers are fresh pages, and faulting them in takes longer than scanning.
bytes(30 << 20)


def compiled(function: Function) -> Function:
    """Compile a loop that may allocate arrays."""
    return _compile(function)


def kernel(function: Function) -> Function:
    """Compile a loop that only reads and fills the arrays it is given, to be inlined where it is called.

    Without numba's runtime, passing arrays between kernels costs no reference counting.
    """
    return _compile(function, forceinline=True, _nrt=False)


def _compile(function: Function, **options: bool) -> Function:
    options |= {"nogil": True, "no_cfunc_wrapper": True, "nopython": True}
    dispatcher = Dispatcher(
        function, targetoptions={**options, "error_model": "numpy"}, pipeline_class=WholeCompiler
    )
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles for itself
        dispatcher._cache = Cache(function)
    return cast(Function, dispatcher)
