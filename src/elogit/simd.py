"""SIMD vectors of floats for numba kernels, with elementwise arithmetic and comparison.

LLVM's loop vectoriser adds aliasing checks and a scalar remainder to every loop, which for a few
dozen elements cost as much as the arithmetic. Explicit vectors need neither. LLVM splits them into
the processor's registers without reordering operations, so results are the same on every processor.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending, types
from numpy.typing import ArrayLike

from elogit.arrays import FloatArray
from elogit.jit import jit_without_allocation

type Vector = Any
"""A fixed number of floats, called lanes, passed by value. It exists only inside a kernel."""

_ALIGNMENT = 16  # In floats.


class _VectorType(types.Type):  # type: ignore[misc]
    """numba's type for a `Vector`."""

    def __init__(self, lane_count: int) -> None:
        self.lane_count = lane_count
        super().__init__(f"elogit.Vector{lane_count}")


extending.register_model(_VectorType)(
    lambda manager, vector_type: extending.models.PrimitiveModel(
        manager, vector_type, ir.VectorType(ir.DoubleType(), vector_type.lane_count)
    )
)


def create_aligned_array(shape: tuple[int, ...], values: ArrayLike) -> FloatArray:
    """Return `values` broadcast to `shape`, in an array that starts at a cache line.

    NumPy aligns only to 16 bytes, and rows that straddle cache lines can double a kernel's time.
    """
    size = math.prod(shape)
    buffer = np.empty(size + _ALIGNMENT)
    offset = -buffer.ctypes.data // buffer.itemsize % _ALIGNMENT
    array = buffer[offset : offset + size].reshape(shape)
    array[...] = values
    return array


def define_vector_load(lane_count: int) -> Callable[[FloatArray], Vector]:
    """Return a function for kernels that loads the first `lane_count` elements of an array.

    The array must be contiguous. Its length is not checked.
    """
    vector_type = _VectorType(lane_count)

    def define_load(_typing_context: Any, array_type: Any) -> Any:
        def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            llvm_type = context.get_value_type(vector_type)
            pointer = _get_pointer(context, builder, array_type, arguments[0], llvm_type)
            return builder.load(pointer, align=8, typ=llvm_type)

        return (vector_type(array_type), generate_code) if _is_contiguous(array_type) else None

    return cast("Callable[[FloatArray], Vector]", extending.intrinsic(define_load))


@jit_without_allocation
def store_vector(array: FloatArray, vector: Vector) -> None:
    """Overwrite the first elements of a contiguous `array`, with no bounds check."""
    _store(array, vector)


@jit_without_allocation
def sum_lanes(vector: Vector) -> float:
    """Return the sum of the elements, by pairwise summation. Their count must be a power of 2."""
    total: float = _sum(vector)
    return total


def _select_lanes(builder: Any, vector: Any, indices: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), indices)
    return builder.shuffle_vector(vector, vector, mask)


def _get_pointer(context: Any, builder: Any, array_type: Any, array: Any, llvm_type: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, llvm_type.as_pointer())


def _is_contiguous(array_type: Any) -> bool:
    return bool(array_type.dtype == types.float64 and array_type.layout == "C")


def _define_store(_typing_context: Any, array_type: Any, vector_type: Any) -> Any:
    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        array, vector = arguments
        builder.store(vector, _get_pointer(context, builder, array_type, array, vector.type), 8)

    is_valid = _is_contiguous(array_type) and array_type.mutable
    return (types.void(array_type, vector_type), generate_code) if is_valid else None


def _define_sum(_typing_context: Any, vector_type: Any) -> Any:
    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (vector,) = arguments
        while half := vector.type.count // 2:
            halves = list(range(half)), list(range(half, 2 * half))
            vector = builder.fadd(*(_select_lanes(builder, vector, lanes) for lanes in halves))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float64(vector_type), generate_code


_store, _sum = map(extending.intrinsic, (_define_store, _define_sum))


def _register_operator(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Define `function` elementwise on two vectors, or on a vector and a broadcast float."""

    def infer_type(x: Any, y: Any) -> Any:
        vector_type, *others = {x, y} - {types.float64} or {None}
        return vector_type if isinstance(vector_type, _VectorType) and not others else None

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        llvm_type = context.get_value_type(signature.return_type)

        def broadcast_scalar(value: Any) -> Any:
            if value.type == llvm_type:
                return value
            first_lane = builder.insert_element(llvm_type(None), value, ir.IntType(32)(0))
            return _select_lanes(builder, first_lane, [0] * llvm_type.count)

        return emit(builder, *map(broadcast_scalar, arguments))

    extending.type_callable(function)(lambda _: infer_type)
    for other in _VectorType, types.float64:
        extending.lower_builtin(function, _VectorType, other)(generate_code)
    extending.lower_builtin(function, types.float64, _VectorType)(generate_code)


_OPERATORS: dict[Callable[..., Any], Callable[[Any, Any, Any], Any]] = {
    operator.add: ir.IRBuilder.fadd,
    operator.iadd: ir.IRBuilder.fadd,
    operator.sub: ir.IRBuilder.fsub,
    operator.mul: ir.IRBuilder.fmul,
    operator.imul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
    min: lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y),
    max: lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y),
    # A comparison gives 1.0 or 0.0 in each lane.
    operator.gt: lambda builder, x, y: builder.select(
        builder.fcmp_ordered(">", x, y), x.type([1.0] * x.type.count), x.type(None)
    ),
}
for _function, _emit in _OPERATORS.items():
    _register_operator(_function, _emit)
