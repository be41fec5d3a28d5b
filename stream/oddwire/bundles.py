"""Many arrays as one argument of a kernel.

For a single transaction, handing a model's arrays to a kernel takes about as long as scoring with
them. So they are handed over once, into a bundle, which then passes as one pointer.
"""

from typing import Any, Generic, TypeVar

from numba import types
from numba.experimental import structref

from oddwire.arrays import kernel

_Contents = TypeVar("_Contents")
_numba: Any = structref


class Bundle(structref.StructRefProxy, Generic[_Contents]):
    contents: _Contents
    """Only a kernel can read it."""


@_numba.register
class _BundleType(types.StructRef): ...


_numba.define_proxy(Bundle, _BundleType, ["contents"])


@kernel
def bundle(contents: _Contents) -> Bundle[_Contents]:
    """`contents` is a tuple, named or nested, of arrays and numbers."""
    return Bundle(contents)  # type: ignore[no-untyped-call]
