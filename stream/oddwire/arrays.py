"""Array types, and the one way in which functions over them are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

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
    return _compiled(function, cache=True, nogil=True)


def lean(function: _Function) -> _Function:
    """A kernel that makes no array, and so need not count references at every call it makes."""
    return _compiled(function, cache=True, nogil=True, forceinline=True, _nrt=False)


def _compiled(function: _Function, **options: Any) -> _Function:
    import numba  # here, so that modules which need only the types load quickly

    # Numba's cache watches only a kernel's own file, so it would keep the old code of one that is
    # called from there. But it names its files after the function.
    function.__qualname__ += f"_{_shared_source_checksum():x}"
    return cast(_Function, numba.njit(error_model="numpy", **options)(function))


@cache
def _shared_source_checksum() -> int:
    """Of every file whose kernels or constants another file's kernels may use."""
    patterns = ("arrays.py", "bundles.py", "detectors/*.py", "features/*.py", "model/*.py")
    files = sorted(file for pattern in patterns for file in Path(__file__).parent.glob(pattern))
    return zlib.crc32(b"".join(map(Path.read_bytes, files)))
