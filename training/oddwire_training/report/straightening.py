"""Taking the skew out of measurements, so that a long tail is not mistaken for anomalies."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from oddwire.arrays import Floats, Singles
from oddwire.features.encoder import LIMIT

_TAIL = 0.05
"""This share at each end has no say in the fit, so that outliers cannot explain themselves."""
_EDGE = float(-ndtri(_TAIL))
_SKEWS = (1e-6, 4.0)


@dataclass(frozen=True)
class Skewed:
    """`median + scale * expm1(skew * z) / skew` of a standard normal z: Tukey's g distribution.

    It covers the normal and every log-normal. A negative scale puts the long tail on the left.
    """

    median: float
    scale: float
    skew: float

    @classmethod
    def of(cls, values: Floats) -> "Skewed":
        """The values must be `continuous`."""
        low, median, high = np.quantile(values, [_TAIL, 0.5, 1 - _TAIL], method="lower")
        short, long = sorted((low - median, high - median), key=abs)
        skew = float(np.clip((np.log(abs(long)) - np.log(abs(short))) / _EDGE, *_SKEWS))
        return cls(float(median), float(long * skew / np.expm1(skew * _EDGE)), skew)

    def straighten(self, values: Floats) -> Singles:
        """Each value's z. The short tail goes straight on, where a logarithm would end."""
        grown = self.skew * (values - self.median) / self.scale
        inside = np.maximum(grown, np.expm1(-self.skew * _EDGE))
        z = (np.log1p(inside) + (grown - inside) / (1 + inside)) / self.skew
        straight: Singles = np.clip(z, -LIMIT, LIMIT).astype(np.float32)
        return straight

    def bend(self, z: Floats) -> Floats:
        values: Floats = self.median + self.scale * np.expm1(self.skew * z) / self.skew
        return values


def continuous(values: Floats) -> bool:
    """False for flags and mostly constant columns, whose rare values are far from any normal."""
    known = values[~np.isnan(values)]
    if not len(known):
        return False
    marks = np.quantile(known, [_TAIL, 0.25, 0.5, 0.75, 1 - _TAIL], method="lower")
    return bool(marks[0] < marks[2] < marks[4] and len(set(marks)) >= 4)
