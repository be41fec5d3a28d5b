"""Several detectors' opinions as one score.

The score is `-log10` of the share of normal transactions that score as high.
"""

from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from oddwire.arrays import Floats, Singles, kernel
from oddwire.detectors import BoostedTrees, Detector, Network
from oddwire.model.curve import Curve, follow, pack

GUARD = "guard"


class Member(msgspec.Struct, frozen=True):
    name: str
    detector: Detector
    calibration: Curve
    """From the detector's raw score to the common scale."""
    weight: float = 0.0

    @property
    def supervised(self) -> bool:
        return isinstance(self.detector, Network | BoostedTrees)


class Ensemble(msgspec.Struct, frozen=True, dict=True):
    """`final(max(blend(weighted sum of the members), handicap(guard)))`.

    The guard, the last member, is a Gaussian over all features. It catches what feature selection
    and old labels would hide. Supervised members enter the sum as powers of ten of their odds,
    which stay informative past the last normal row that calibration saw.
    """

    members: tuple[Member, ...]
    blend: Curve
    handicap: Curve
    final: Curve

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members)

    @cached_property
    def _packed(self) -> tuple[Floats, Floats, Floats]:
        curves = [member.calibration for member in self.members]
        weights = np.array([member.weight for member in self.members])
        supervised = np.array([member.supervised for member in self.members])
        packed = pack([*curves, self.blend, self.handicap, self.final])
        return packed, weights * ~supervised, weights * supervised / np.log(10)

    def raw(self, features: Singles) -> Floats:
        """A row of raw scores per member."""
        return np.array([member.detector.score(features) for member in self.members])

    def combine(self, raw: Floats) -> Floats:
        """A row of calibrated scores per member, and last the ensemble's."""
        return _combine(raw, *self._packed)


@kernel
def _combine(raw: Floats, curves: Any, weights: Floats, odds_weights: Floats) -> Floats:
    members, rows = raw.shape
    scores = np.empty((members + 1, rows))
    total, blend, guard = np.zeros(rows), np.empty(rows), np.empty(rows)
    for member in range(members):
        follow(curves, member, raw[member], scores[member])
        for row in range(rows):
            total[row] += weights[member] * scores[member, row]
            total[row] += odds_weights[member] * raw[member, row]
    follow(curves, members, total, blend)
    follow(curves, members + 1, scores[members - 1], guard)
    follow(curves, members + 2, np.maximum(blend, guard), scores[members])
    return scores
