"""Array types, and the one way in which functions over them are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Records = NDArray[np.void]

_Function = TypeVar("_Function", bound=Callable[..., object])


def kernel(function: _Function) -> _Function:
    """Compile on first use, and cache the result on disk.

    There is no fast-math: it would let a row's score depend on its position in a batch.
    """
    import numba  # here, so that modules which need only the types load quickly

    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
