"""Several detectors' opinions as one score.

The score is `-log10` of the share of normal transactions that score as high.
"""

from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
from numba import literal_unroll

from oddwire.arrays import Floats, Singles, kernel
from oddwire.bundles import Bundle, bundle
from oddwire.detectors import Detector
from oddwire.detectors.formula import Formula, evaluate
from oddwire.model.curve import Curve, follow, pack

GUARD = "guard"


class Member(msgspec.Struct, frozen=True):
    name: str
    detector: Detector
    calibration: Curve
    """From the detector's raw score to the common scale."""
    vote: Curve
    """From its raw score to its term in the weighted sum."""
    weight: float = 0.0


class Packed(NamedTuple):
    """An ensemble as kernels take it. They are compiled once for each line-up of members."""

    formulas: tuple[Formula, ...]
    curves: Floats
    weights: Floats


class Ensemble(msgspec.Struct, frozen=True, dict=True):
    """`final(max(blend(weighted sum of the members), handicap(guard)))`.

    The guard, the last member, is a Gaussian over all features. It catches what feature selection
    and old labels would hide.
    """

    members: tuple[Member, ...]
    blend: Curve
    handicap: Curve
    final: Curve

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members)

    @cached_property
    def packed(self) -> Bundle[Packed]:
        formulas = tuple(member.detector.formula() for member in self.members)
        return bundle(Packed(formulas, *self._voting()))

    def combine(self, raw: Floats) -> Floats:
        """From a row of raw scores per member to calibrated ones, and last the ensemble's."""
        return _combine(raw, *self._voting())

    def _voting(self) -> tuple[Floats, Floats]:
        curves = [curve for member in self.members for curve in (member.calibration, member.vote)]
        weights = np.array([member.weight for member in self.members])
        return pack([*curves, self.blend, self.handicap, self.final]), weights


@kernel
def opinions(ensemble: Bundle[Packed], features: Singles) -> tuple[Floats, Floats]:
    """The members' raw scores, and what `Ensemble.combine` makes of them."""
    formulas, curves, weights = ensemble.contents
    raw, member = np.empty((len(weights), features.shape[1])), 0
    for formula in literal_unroll(formulas):
        for row, score in enumerate(evaluate(formula, features)):
            raw[member, row] = score
        member += 1  # noqa: SIM113 - `enumerate` cannot be unrolled
    return raw, _combine(raw, curves, weights)


@kernel
def _combine(raw: Floats, curves: Floats, weights: Floats) -> Floats:
    members, rows = raw.shape
    scores = np.empty((members + 1, rows))
    total, blend, guard = np.zeros(rows), np.empty(rows), np.empty(rows)
    for member in range(members):
        follow(curves, 2 * member, raw[member], scores[member])
        if weights[member]:
            follow(curves, 2 * member + 1, raw[member], blend)
            total += weights[member] * blend
    follow(curves, 2 * members, total, blend)
    follow(curves, 2 * members + 1, scores[members - 1], guard)
    follow(curves, 2 * members + 2, np.maximum(blend, guard), scores[members])
    return scores
