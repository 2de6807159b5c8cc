"""How hot loops are compiled: cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a loop that may allocate arrays."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def kernel(function: Function) -> Function:
    """Compile a loop that only reads and fills the arrays it is given.

    Without numba's runtime, passing arrays between kernels costs no reference counting.
    """
    options = {"cache": True, "nogil": True, "error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(**options)(function))
