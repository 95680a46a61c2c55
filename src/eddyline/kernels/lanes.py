"""Sixteen floats that a kernel treats as one value, held in vector registers.

LLVM will not keep a running sum per centre in registers by itself, and `fastmath` changes results.
Each lane does exactly what scalar code would, in the same order, so results match it to the bit
on every processor. Lanes take ``+ - * /`` with each other, and exist only in compiled code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel

WIDTH = 16

Lanes = Any

_intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    pass


class _LanesModel(PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)  # type: ignore[no-untyped-call]


_LANES = _LanesType("lanes")
extending.register_model(_LanesType)(_LanesModel)


@_intrinsic
def spread(_: Any, value: Any) -> Any:
    """``spread(value)``: the same value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INDICES(None))

    return _LANES(types.float64), emit


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """``load(array, (i, j))``: ``array[i, j : j + WIDTH]``, in any number of dimensions."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=8, typ=_VECTOR)

    return _LANES(array, _index_type(array)), emit


@_intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """``store(array, (i, j), lanes)``: ``array[i, j : j + WIDTH] = lanes``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=8)
        return context.get_dummy_value()

    return types.none(array, _index_type(array), _LANES), emit


@_intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    """``lane(lanes, i)``: the value in one lane."""
    return types.float64(_LANES, types.intp), _emitting(ir.IRBuilder.extract_element)


@_intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    """``maximum(a, b)``, lane by lane."""
    return _LANES(_LANES, _LANES), _emitting(_choosing(">"))


@_intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    """``minimum(a, b)``, lane by lane."""
    return _LANES(_LANES, _LANES), _emitting(_choosing("<"))


@_intrinsic
def below(_: Any, left: Any, right: Any) -> Any:
    """``below(a, b)``: an integer whose bit i says that a < b in lane i."""
    return types.int64(_LANES, _LANES), _emitting(_comparing("<"))


@_intrinsic
def at_most(_: Any, left: Any, right: Any) -> Any:
    """``at_most(a, b)``: an integer whose bit i says that a <= b in lane i."""
    return types.int64(_LANES, _LANES), _emitting(_comparing("<="))


@_intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """``first_lane(bits)``: the lowest set bit's position. ``bits &= bits - 1`` then clears it."""
    count = _emitting(lambda builder, value: builder.cttz(value, cgutils.false_bit))
    return types.int64(types.int64), count


def _index_type(array: Any) -> Any:
    if array.dtype != types.float64 or array.layout != "C":
        raise TypeError(f"lanes need a C-contiguous float64 array, not {array}")
    return types.UniTuple(types.intp, array.ndim)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    view = context.make_array(array_type)(context, builder, array)
    indices = cgutils.unpack_tuple(builder, index)
    checked = context.enable_boundscheck
    if checked:
        last = [*indices[:-1], builder.add(indices[-1], indices[-1].type(WIDTH - 1))]
        cgutils.get_item_pointer(context, builder, array_type, view, last, boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, array_type, view, indices, False, checked)
    return builder.bitcast(first, _VECTOR.as_pointer())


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
        return _LANES if left == right == _LANES else None

    for symbol in operators:
        extending.type_callable(symbol)(lambda context: typer)
        extending.lower_builtin(symbol, _LanesType, _LanesType)(_emitting(instruction))


_define([operator.add, operator.iadd], ir.IRBuilder.fadd)
_define([operator.sub, operator.isub], ir.IRBuilder.fsub)
_define([operator.mul, operator.imul], ir.IRBuilder.fmul)
_define([operator.truediv, operator.itruediv], ir.IRBuilder.fdiv)
