"""A detector in the form that kernels take, so that a whole ensemble is scored in one call."""

from typing import Any, Protocol

import msgspec
from numba import extending

from oddwire.arrays import Floats, Singles, kernel

_numba: Any = extending


class Formula(Protocol):
    """A named tuple of arrays and numbers, whose `score` Numba can compile."""

    def score(self, features: Singles) -> Floats: ...


class BaseDetector(msgspec.Struct, frozen=True):
    def formula(self) -> Formula:
        raise NotImplementedError

    def score(self, features: Singles) -> Floats:
        return evaluate(self.formula(), features)


@kernel
def evaluate(formula: Formula, features: Singles) -> Floats:
    return _call_score(formula, features)


def _call_score(formula: Formula, features: Singles) -> Floats:
    return formula.score(features)


# Numba knows a named tuple's fields, but not its methods.
_numba.overload(_call_score, strict=False, jit_options={"error_model": "numpy"})(
    lambda self, features: self.instance_class.score
)
