"""Explicit vectors for kernels: a row of an array, held in registers, on any processor that LLVM supports.

Numba's own vectoriser stores every partial sum and checks for aliasing in every short loop. In the
arithmetic here, either argument may be a plain float, which stands for that value in every lane.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from stripewise.core.arrays import Floats
from stripewise.core.jit import kernel

# The lowest argument of `exp_in_place`: three factors of its result still multiply without underflow.
LOWEST_EXPONENT = -230.0

_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.vector = ir.VectorType(ir.DoubleType(), width)
        super().__init__(name=f"lanes{width}")

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return _Lanes, (self.vector.count,)


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _intrinsic(definition: Any) -> Any:
    return intrinsic(definition)


def _as_vector(builder: Any, value: Any, vector: Any) -> Any:
    if value.type == vector:
        return value
    first = builder.insert_element(vector(ir.Undefined), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector.count)(None))


def row_access(width: int) -> tuple[Any, Any]:
    """`load(array, row)` and `store(array, row, value)`, which see a contiguous array as rows of `width`."""
    lanes = _Lanes(width)

    def pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        row = context.cast(builder, arguments[1], signature.args[1], types.intp)
        return builder.gep(builder.bitcast(data, lanes.vector.as_pointer()), [row])

    @_intrinsic
    def load(_: Any, array: Any, row: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(pointer(context, builder, signature, arguments), align=8)

        return lanes(array, row), generate

    @_intrinsic
    def store(_: Any, array: Any, row: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            vector = _as_vector(builder, arguments[2], lanes.vector)
            builder.store(vector, pointer(context, builder, signature, arguments), align=8)

        return types.void(array, row, value), generate

    return load, store


def _arithmetic(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    @_intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _Lanes) else right

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return instruction(builder, *(_as_vector(builder, argument, lanes.vector) for argument in arguments))

        return lanes(left, right), generate

    return operation


add = _arithmetic(lambda builder, left, right: builder.fadd(left, right, flags=("contract",)))
minus = _arithmetic(lambda builder, left, right: builder.fsub(left, right, flags=("contract",)))
times = _arithmetic(lambda builder, left, right: builder.fmul(left, right, flags=("contract",)))
divide = _arithmetic(lambda builder, left, right: builder.fdiv(left, right))
smaller = _arithmetic(lambda builder, left, right: builder.select(builder.fcmp_ordered("<", left, right), left, right))


@_intrinsic
def sum_lanes(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), value.vector])
        name = f"llvm.vector.reduce.fadd.v{value.vector.count}f64"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [ir.DoubleType()(-0.0), arguments[0]], fastmath=("reassoc",))

    return types.float64(value), generate


@kernel
def exp_in_place(values: Floats) -> None:
    """exp of values up to 0, floored at `LOWEST_EXPONENT`, to 13 digits. Unlike a call to exp, it vectorises."""
    for index in range(len(values)):
        small, result = max(values[index], LOWEST_EXPONENT) / 512, 0.0
        for coefficient in _TAYLOR:
            result = result * small + coefficient
        for _ in range(9):
            result *= result
        values[index] = result
