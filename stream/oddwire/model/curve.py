"""A rising curve, which is how a raw score is put on the common scale."""

import msgspec
import numpy as np

from oddwire.arrays import Floats, kernel


class Curve(msgspec.Struct, frozen=True):
    """Straight between knots, flat before the first, and logarithmic after the last."""

    xs: np.ndarray
    ys: np.ndarray
    tail_unit: float
    tail_slope: float
    """Past the last knot, the curve gains `tail_slope * log1p(distance / tail_unit)`."""

    def __call__(self, values: Floats) -> Floats:
        out = np.empty(len(values))
        follow(pack([self]), 0, np.ascontiguousarray(values, np.float64), out)
        return out


def pack(curves: list[Curve]) -> Floats:
    """For each curve: knots, heights, slopes and its tail, padded to one power of two."""
    width = 1 << max(2, *(len(curve.xs) for curve in curves)).bit_length()
    packed = np.zeros((len(curves), 4, width))
    packed[:, 0] = np.inf
    for row, curve in zip(packed, curves, strict=True):
        knots = len(curve.xs)
        row[0, :knots], row[1, :knots] = curve.xs, curve.ys
        row[2, : knots - 1] = np.diff(curve.ys) / np.diff(curve.xs)
        row[3, :3] = curve.xs[-1], curve.tail_unit, curve.tail_slope
    return packed


@kernel
def follow(packed: Floats, curve: int, values: Floats, out: Floats) -> None:
    """Apply one of the packed curves."""
    xs, ys, slopes = packed[curve, 0], packed[curve, 1], packed[curve, 2]
    last, unit, tail_slope = packed[curve, 3, 0], packed[curve, 3, 1], packed[curve, 3, 2]
    # A binary search for all values at once, so that no step waits on the one before.
    knots = np.zeros(len(values), np.uint32)
    step = np.uint32(len(xs) // 2)
    while step:
        for i in range(len(values)):
            knots[i] += step * np.uint32(xs[knots[i] + step] <= values[i])
        step = np.uint32(step // 2)
    for i, value in enumerate(values):
        knot = knots[i]
        out[i] = ys[knot] + slopes[knot] * max(value - xs[knot], 0.0)
        if value > last:
            out[i] += tail_slope * np.log1p((value - last) / unit)
