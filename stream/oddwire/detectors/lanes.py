"""A number for each of LANES transactions, as one value inside a kernel.

Numba vectorises a loop by way of memory, whereas these stay in registers from one step to the next.
They are LLVM's own vectors, which it fits to whatever processor it finds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from oddwire.arrays import Ints, Singles, kernel

LANES = 64

_CACHE_LINE = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_numba: Any = extending


class _LanesType(types.Type): ...


_LANES, _BLOCK = _LanesType("lanes"), types.float32[:, ::1]
_numba.register_model(_LanesType)(lambda m, kind: _numba.models.PrimitiveModel(m, kind, _VECTOR))


@kernel
def new_block(height: int) -> Singles:
    """Rows of LANES zeros. They start on a cache line, or each would take twice as long to read."""
    room = np.zeros(height * LANES + _CACHE_LINE, np.float32)
    first = -room.ctypes.data % _CACHE_LINE // room.itemsize
    return room[first : first + height * LANES].reshape(height, LANES)


@kernel
def fill_block(features: Singles, columns: Ints, start: int, block: Singles) -> np.uint64:
    """Copy some features of the next transactions, and return how many transactions there are."""
    # Unsigned, so that Numba leaves out its check for negative indices, and can vectorise.
    first, rows = np.uint64(start), np.uint64(min(LANES, features.shape[1] - start))
    for place, column in enumerate(columns):
        for row in range(rows):
            block[place, row] = features[column, first + row]
    return rows


def _row(context: Any, builder: Any, block: Any, place: Any) -> Any:
    data = context.make_array(_BLOCK)(context, builder, block).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [place])


def _load(_: Any, block: Any, place: Any) -> Any:
    """`block[place]`."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_row(context, builder, *given), align=4)

    return _LANES(_BLOCK, types.uint64), emit


def _store(_: Any, block: Any, place: Any, lanes: Any) -> Any:
    """`block[place] = lanes`."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.store(given[2], _row(context, builder, *given[:2]), align=4)

    return types.void(_BLOCK, types.uint64, _LANES), emit


def _spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _LANES(types.float32), emit


def _if_above(_: Any, value: Any, bar: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(value > bar, then, otherwise)`."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *given[:2]), *given[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), emit


def _add_product(_: Any, total: Any, factor: Any, value: Any) -> Any:
    """`total + factor * value`."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.fadd(given[0], builder.fmul(*given[1:]))

    return _LANES(_LANES, _LANES, _LANES), emit


load, store, spread, if_above, add_product = map(
    _numba.intrinsic, (_load, _store, _spread, _if_above, _add_product)
)
