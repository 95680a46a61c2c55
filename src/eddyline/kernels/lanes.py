"""Sixteen floats that a kernel treats as one value, held in vector registers.

LLVM will not keep a running sum per centre in registers by itself, and `fastmath` changes results.
Each lane does exactly what scalar code would, in the same order, so results match it to the bit
on every processor. Lanes take ``+ - * /`` with each other, and exist only in compiled code. They
are of float64, or of float32 if spread or loaded from that.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel
from numpy.typing import DTypeLike, NDArray

WIDTH = 16

Lanes = Any

_intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"lanes({dtype})")
        self.dtype = dtype


class _LanesModel(PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        vector = ir.VectorType(manager[numba_type.dtype].get_value_type(), WIDTH)
        super().__init__(manager, numba_type, vector)  # type: ignore[no-untyped-call]


extending.register_model(_LanesType)(_LanesModel)


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that start on a 64-byte line of the cache, so that no vector straddles two."""
    spare = np.zeros(math.prod(shape) + WIDTH, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][: math.prod(shape)].reshape(shape)


@_intrinsic
def spread(_: Any, value: Any) -> Any:
    """``spread(value)``: the same value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = context.get_value_type(signature.return_type)(None)
        first = builder.insert_element(empty, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INDICES(None))

    dtype = value if value == types.float32 else types.float64
    return _LanesType(dtype)(dtype), emit


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """``load(array, (i, j))``: ``array[i, j : j + WIDTH]``, in any number of dimensions."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return _LanesType(array.dtype)(array, _index_type(array)), emit


@_intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """``store(array, (i, j), lanes)``: ``array[i, j : j + WIDTH] = lanes``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)
        return context.get_dummy_value()

    return types.none(array, _index_type(array), _LanesType(array.dtype)), emit


@_intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    """``lane(lanes, i)``: the value in one lane."""
    return lanes.dtype(lanes, types.intp), _emitting(ir.IRBuilder.extract_element)


@_intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    """``maximum(a, b)``, lane by lane."""
    return left(left, left), _emitting(_choosing(">"))


@_intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    """``minimum(a, b)``, lane by lane."""
    return left(left, left), _emitting(_choosing("<"))


@_intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """``add_product(a, b, c)``: a + b * c, for estimates. Some processors round it only once."""

    def fuse(builder: Any, a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(a, builder.fmul(b, c, flags=["contract"]), flags=["contract"])

    return total(total, total, total), _emitting(fuse)


@_intrinsic
def below(_: Any, left: Any, right: Any) -> Any:
    """``below(a, b)``: an integer whose bit i says that a < b in lane i."""
    return types.int64(left, left), _emitting(_comparing("<"))


@_intrinsic
def at_most(_: Any, left: Any, right: Any) -> Any:
    """``at_most(a, b)``: an integer whose bit i says that a <= b in lane i."""
    return types.int64(left, left), _emitting(_comparing("<="))


@_intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """``first_lane(bits)``: the lowest set bit's position. ``bits &= bits - 1`` then clears it."""
    count = _emitting(lambda builder, value: builder.cttz(value, cgutils.false_bit))
    return types.int64(types.int64), count


def _index_type(array: Any) -> Any:
    if not isinstance(array.dtype, types.Float) or array.layout != "C":
        raise TypeError(f"lanes need a C-contiguous array of floats, not {array}")
    return types.UniTuple(types.intp, array.ndim)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    view = context.make_array(array_type)(context, builder, array)
    indices = cgutils.unpack_tuple(builder, index)
    checked = context.enable_boundscheck
    if checked:
        last = [*indices[:-1], builder.add(indices[-1], indices[-1].type(WIDTH - 1))]
        cgutils.get_item_pointer(context, builder, array_type, view, last, boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, array_type, view, indices, False, checked)
    return builder.bitcast(first, context.get_value_type(_LanesType(array_type.dtype)).as_pointer())


def _emitting(instruction: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, args: instruction(builder, *args)


def _choosing(order: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(order, a, b), a, b)


def _comparing(order: str) -> Callable[..., Any]:
    def compare(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(order, a, b), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return compare


def _define(operators: list[Any], instruction: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return left if left == right and isinstance(left, _LanesType) else None

    for symbol in operators:
        extending.type_callable(symbol)(lambda context: typer)
        extending.lower_builtin(symbol, _LanesType, _LanesType)(_emitting(instruction))


_define([operator.add, operator.iadd], ir.IRBuilder.fadd)
_define([operator.sub, operator.isub], ir.IRBuilder.fsub)
_define([operator.mul, operator.imul], ir.IRBuilder.fmul)
_define([operator.truediv, operator.itruediv], ir.IRBuilder.fdiv)
