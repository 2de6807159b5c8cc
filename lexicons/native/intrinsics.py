"""Processor operations that numba has no name for: prefetching, choosing, and vectors that stay in registers.

They are written in LLVM's portable terms, so each host gets its own instructions. With numba's bounds
check on, they check their bounds too.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_INT = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any, vector: Vector) -> Any:
    array = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(vector.lanes - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), context.get_value_type(vector).as_pointer())


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch `array.flat[index]` into the cache. It reads nothing, so any index is safe."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(instruction, [builder.bitcast(address, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.intp), generate


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, which the compiler may not turn into a branch."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        choice = builder.select(*values)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return if_true(types.boolean, if_true, if_true), generate


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """`array.flat[start:start + lanes]` of a contiguous array. `lanes` is a constant."""
    vector = Vector(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], vector), align=1)

    return vector(array, types.intp, lanes), generate


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], vector), align=1)

    return types.void(array, types.intp, Vector(array.dtype, vector.lanes)), generate


@intrinsic(prefer_literal=True)
def splat(_: Any, number: Any, lanes: Any) -> Any:
    """A vector with `number` in every lane."""
    vector = Vector(number, lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        blank = context.get_value_type(vector)(ir.Undefined)
        first = builder.insert_element(blank, values[0], _INT(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(_INT, vector.lanes)(None))

    return vector(number, lanes), generate


@intrinsic
def widen(_: Any, vector: Any, dtype: Any) -> Any:
    """A vector of signed integers as wider integers, or as floats."""
    wide = Vector(dtype.dtype, vector.lanes)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convert = builder.sitofp if isinstance(wide.dtype, types.Float) else builder.sext
        return convert(values[0], context.get_value_type(wide))

    return wide(vector, dtype), generate


def _lane_by_lane(function: Callable, on_integers: Callable, on_floats: Callable) -> None:
    @intrinsic
    def operate(_: Any, left: Any, right: Any) -> Any:
        emit = on_floats if isinstance(left.dtype, types.Float) else on_integers
        return left(left, left), lambda context, builder, _, values: emit(builder, *values)

    overload(function)(
        lambda left, right: (lambda left, right: operate(left, right)) if isinstance(left, Vector) else None
    )


def maximum(left: Any, right: Any) -> Any:
    """The greater of two vectors, lane by lane."""
    raise NotImplementedError("vectors exist only in compiled code")


_lane_by_lane(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_lane_by_lane(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
_lane_by_lane(
    maximum,
    lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b),
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
)
