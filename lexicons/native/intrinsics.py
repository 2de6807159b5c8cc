"""Processor operations that numba has no name for: prefetching, choosing, and vectors that stay in registers.

They are written in LLVM's portable terms, so each host gets its own instructions. With numba's bounds
check on, they check their bounds too.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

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


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """A number stands for the vector that has it in every lane."""
    if kind == vector:
        return value
    blank = context.get_value_type(vector)(ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, vector.dtype), _INT(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(_INT, vector.lanes)(None))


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
        return _as_vector(context, builder, values[0], number, vector)

    return vector(number, lanes), generate


@intrinsic
def widen(_: Any, vector: Any, dtype: Any) -> Any:
    """A vector of signed integers as wider integers, or as floats."""
    wide = Vector(dtype.dtype, vector.lanes)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convert = builder.sitofp if isinstance(wide.dtype, types.Float) else builder.sext
        return convert(values[0], context.get_value_type(wide))

    return wide(vector, dtype), generate


@intrinsic
def shorten(_: Any, vector: Any) -> Any:
    """A vector of floats as 16-bit integers, which they must fit."""
    short = Vector(types.int16, vector.lanes)
    return short(vector), lambda context, builder, _, values: builder.fptosi(
        values[0], context.get_value_type(short)
    )


@intrinsic
def pair_products(_: Any, vector: Any, pair: Any) -> Any:
    """The dot product of each two lanes of 16 bits with a pair, in 32 bits. x86 has it as one instruction."""
    lanes = vector.lanes

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def chosen(value: Any, places: Any) -> Any:
            return builder.shuffle_vector(value, value, ir.VectorType(_INT, len(places))(list(places)))

        wide = ir.VectorType(_INT, lanes)
        repeated = _as_vector(
            context, builder, builder.bitcast(values[1], _INT), types.int32, Vector(types.int32, lanes // 2)
        )
        products = builder.mul(
            builder.sext(values[0], wide), builder.sext(builder.bitcast(repeated, values[0].type), wide)
        )
        return builder.add(chosen(products, range(0, lanes, 2)), chosen(products, range(1, lanes, 2)))

    return Vector(types.int32, lanes // 2)(vector, pair), generate


@intrinsic
def bytes_of(_: Any, vector: Any) -> Any:
    """The low bytes of eight lanes as one number, with the first lane's highest."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        narrow = builder.trunc(values[0], ir.VectorType(ir.IntType(8), 8))
        number = builder.bitcast(narrow, ir.IntType(64))
        return builder.bswap(number) if sys.byteorder == "little" else number

    return types.uint64(vector), generate


@intrinsic
def blend(_: Any, bits: Any, if_set: Any, if_clear: Any) -> Any:
    """Each lane from one vector or the other, by its bit. `if_set` may be a number."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        mask = builder.bitcast(values[0], ir.VectorType(ir.IntType(1), if_clear.lanes))
        return builder.select(mask, _as_vector(context, builder, values[1], if_set, if_clear), values[2])

    return if_clear(types.int64, if_set, if_clear), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector of integers, in their own type."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lanes = values[0].type
        name = f"llvm.vector.reduce.add.v{lanes.count}{lanes.element}"
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(lanes.element, [lanes]), name
        )
        return builder.call(function, values)

    return vector.dtype(vector), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(
        values[0], cgutils.false_bit
    )


def maximum(left: Any, right: Any) -> Any:
    """The greater of two signed vectors, lane by lane."""
    raise NotImplementedError("vectors exist only in compiled code")


def minimum(left: Any, right: Any) -> Any:
    raise NotImplementedError("vectors exist only in compiled code")


def _lane_by_lane(
    function: Callable, on_integers: Callable, on_floats: Any = None, result: Any = None
) -> None:
    """Define `function` of a vector, and of another or a number."""
    type_callable(function)(
        lambda _: lambda left, right: (result or left) if isinstance(left, Vector) else None
    )

    @lower_builtin(function, Vector, types.Any)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, other = signature.args
        emit = on_floats if isinstance(vector.dtype, types.Float) else on_integers
        return emit(builder, values[0], _as_vector(context, builder, values[1], other, vector))


def _comparison(sign: str) -> Callable:
    """Of 64 unsigned lanes. It gives a number, with a bit for each."""
    return lambda builder, a, b: builder.bitcast(builder.icmp_unsigned(sign, a, b), ir.IntType(64))


_lane_by_lane(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_lane_by_lane(operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub)
_lane_by_lane(operator.truediv, ir.IRBuilder.sdiv, ir.IRBuilder.fdiv)
_lane_by_lane(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
_lane_by_lane(operator.and_, ir.IRBuilder.and_)
_lane_by_lane(operator.or_, ir.IRBuilder.or_)
_lane_by_lane(operator.lshift, ir.IRBuilder.shl)
_lane_by_lane(operator.lt, _comparison("<"), result=types.int64)
_lane_by_lane(operator.eq, _comparison("=="), result=types.int64)
_lane_by_lane(
    minimum,
    lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b),
    lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b),
)
_lane_by_lane(
    maximum,
    lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b),
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
)
