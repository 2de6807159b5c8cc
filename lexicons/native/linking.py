"""Machine code only for what Python calls. A function that compiled code calls is a part of its caller.

numba would optimise and assemble each part by itself, and again inside each caller, at twice the cost.
"""

from functools import cached_property
from typing import Any

import llvmlite.binding as llvm
from numba.core.cgutils import unpack_tuple
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.registry import CPUDispatcher
from numba.core.types.containers import StarArgTuple
from numba.extending import intrinsic

_ENVIRONMENT = "_ZN08NumbaEnv"


class Dispatcher(CPUDispatcher):
    @cached_property
    def _numba_type_(self) -> Any:
        """What the function is to compiled code."""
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


class WholeCompiler(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _Whole(self.state.targetctx.codegen(), "skipstream")
        self.state.library.enable_object_caching()
