"""How hot loops are compiled: cached on disk, and free of the GIL."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.cgutils import unpack_tuple
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.types.containers import StarArgTuple
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
COMPILING = "skipstream: compiling for this machine. It takes a few seconds, the first time only."
_ENVIRONMENT = "_ZN08NumbaEnv"
_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]+) import", re.MULTILINE)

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
    dispatcher = _Dispatcher(
        function, targetoptions={**options, "error_model": "numpy"}, pipeline_class=_Compiler
    )
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles for itself
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Dispatcher(CPUDispatcher):
    """Only a call from Python makes machine code. For compiled code, the function is a part of its caller.

    numba would optimise and assemble it by itself, and again inside each caller, which doubles a first run.
    """

    @cached_property
    def _numba_type_(self) -> Any:
        flags = self.targetdescr.options.parse_as_flags(Flags(), self.targetoptions)
        flags.no_compile = flags.no_cpython_wrapper = True

        @intrinsic
        def part(typing: Any, *arguments: Any) -> Any:
            target = self.targetctx
            library = _Part(target.codegen(), self.__name__)
            result = compile_extra(typing, target, self.py_func, arguments, None, flags, {}, library)

            def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
                context.add_linking_libs([library])
                return context.call_internal(
                    builder, result.fndesc, result.signature, unpack_tuple(builder, values[0])
                )

            return result.signature.return_type(StarArgTuple.from_types(arguments)), generate

        self.typingctx.refresh()
        return self.typingctx.resolve_value_type(part)


class _Library(JITCodeLibrary):
    _own_variables: frozenset[str] = frozenset()

    def _optimize_functions(self, ll_module: Any) -> None:
        """They are optimised as a module, once their parts are inlined."""
        ll_module.data_layout = self._codegen._data_layout
        self._own_variables |= {variable.name for variable in ll_module.global_variables}


class _Whole(_Library):
    def _get_module_for_linking(self) -> Any:
        """Nothing is linked with it, so the cache needs only its names, not code that is slow to parse."""
        names = (function.name for function in self.get_defined_functions())
        return llvm.parse_assembly("".join(f'define void @"{name}"() {{ ret void }}' for name in names))

    def _optimize_final_module(self) -> None:
        """One run of LLVM's usual passes, where numba makes two."""
        for variable in self._final_module.global_variables:
            # Else loading it would import each part's module, for an environment that is never used.
            if variable.name.startswith(_ENVIRONMENT) and variable.name not in self._own_variables:
                variable.linkage = "internal"
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = True
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _Part(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Compiler(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _Whole(self.state.targetctx.codegen(), "skipstream")
        self.state.library.enable_object_caching()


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
