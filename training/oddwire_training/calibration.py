"""Fitting the curve from a raw score to `-log10` of the share of normal rows that score as high."""

import numpy as np
from msgspec.structs import replace

from oddwire.arrays import Floats
from oddwire.model.curve import Curve

_LEVELS = np.concatenate([[0, 0.01, 0.03, 0.06], np.arange(0.1, 1, 0.1), np.arange(1, 7, 0.125)])
_FEWEST_ABOVE = 5
_ROUNDING_NOISE = 1e-6
_TAIL_SLOPES = (0.25, 8.0)
_STRAIGHT_FOR = 20.0


def recalibrate(normal: Floats) -> Curve:
    """For a mix of scores that are on the scale already, so that its tail goes on one for one."""
    return replace(calibrate(normal), tail_unit=_STRAIGHT_FOR, tail_slope=_STRAIGHT_FOR)


def calibrate(normal: Floats) -> Curve:
    """`normal` must come from rows that the detector was not fitted on."""
    ordered = np.sort(normal)
    above = np.rint(len(ordered) * 10**-_LEVELS).astype(np.int64)
    xs = np.unique(ordered[-np.maximum(above, min(_FEWEST_ABOVE, len(ordered)))])
    xs = xs[np.diff(xs, prepend=-np.inf) > _ROUNDING_NOISE]
    ys = np.log10(len(ordered) / (len(ordered) - np.searchsorted(ordered, xs)))

    # Past the data, go on as the last stretch did, on a log scale of distance from the median.
    middle = float(np.median(ordered))
    unit = max(float(xs[-1]) - middle, 1e-3)
    start = int(np.searchsorted(ys, max(ys[-1] - 1.25, ys[-1] / 2)))
    stretch = np.log(unit / max(xs[start] - middle, 1e-9))
    slope = (ys[-1] - ys[start]) / stretch if start < len(xs) - 1 and stretch > 0 else 1.0
    return Curve(xs, ys, unit, float(np.clip(slope, *_TAIL_SLOPES)))
