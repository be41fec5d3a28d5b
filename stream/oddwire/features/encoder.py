"""From measurements to features: roughly normal, centred, and of unit spread."""

from functools import cached_property
from typing import Any, Literal, get_args

import msgspec
import numpy as np

from oddwire.arrays import Floats, Records, Singles, kernel
from oddwire.bundles import Bundle, bundle

Shape = Literal["linear", "sqrt", "log", "lookup", "blank"]
_LINEAR, _SQRT, _LOG, _LOOKUP, _BLANK = range(5)
_BLOCK = 128

LIMIT = 1e12
"""No feature exceeds this, so that its square stays finite in single precision."""


class Feature(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`clip((curve(x) - mean) / spread, floor, ceiling)` of one measurement.

    "sqrt" and "log" bend `(x - origin) / unit` between `low` and `high`, and go straight on
    outside, so that an absurd value still looks absurd. "lookup" reads `table[x]`, and "blank" is
    1 for a blank. Otherwise a blank counts as `usual`.
    """

    source: int
    shape: Shape = "linear"
    usual: float = 0.0
    origin: float = 0.0
    unit: float = 1.0
    low: float = 0.0
    high: float = 0.0
    mean: float = 0.0
    spread: float = 1.0
    floor: float = -LIMIT
    ceiling: float = LIMIT
    table: tuple[float, ...] = ()


_NUMBERS = ("usual", "origin", "unit", "low", "high", "mean", "spread", "floor", "ceiling")
_STEP = np.dtype(
    [("source", "u8"), ("shape", "i8"), ("table_start", "i8"), *((n, "f8") for n in _NUMBERS)]
)

Plan = Bundle[tuple[Records, Floats]]
"""A step for each feature, and all the lookup tables."""


class Encoder(msgspec.Struct, frozen=True, dict=True):
    features: tuple[Feature, ...]

    @cached_property
    def plan(self) -> Plan:
        rows, tables = [], list[float]()
        for feature in self.features:
            shape = get_args(Shape).index(feature.shape)
            rows.append(
                (feature.source, shape, len(tables), *(getattr(feature, n) for n in _NUMBERS))
            )
            tables += feature.table
        return bundle((np.array(rows, _STEP), np.array(tables, np.float64)))

    def encode(self, measurements: Floats) -> Singles:
        """A row per feature and a column per transaction, which is what detectors vectorise on."""
        return encode(self.plan, measurements)


@kernel
def encode(plan: Plan, measurements: Floats) -> Singles:
    steps, tables = plan.contents
    out = np.empty((len(steps), len(measurements)), np.float32)
    values = np.empty(_BLOCK)
    for start in range(0, len(measurements), _BLOCK):
        first, rows = np.uint64(start), np.uint64(min(_BLOCK, len(measurements) - start))
        for feature in range(len(steps)):
            step = steps[feature]
            source, shape, usual = step["source"], step["shape"], step["usual"]
            for row in range(rows):
                x = measurements[first + row, source]
                values[row] = np.isnan(x) if shape == _BLANK else usual if np.isnan(x) else x
            if shape == _LOOKUP:
                for row in range(rows):
                    values[row] = tables[step["table_start"] + int(values[row])]
            elif shape in (_SQRT, _LOG):
                for row in range(rows):
                    values[row] = _bend(values[row], step)
            mean, scale = step["mean"], 1 / step["spread"]
            floor, ceiling = step["floor"], step["ceiling"]
            for row in range(rows):
                out[feature, first + row] = min(max((values[row] - mean) * scale, floor), ceiling)
    return out


@kernel
def _bend(x: float, step: Any) -> float:
    inside = min(max(x, step["low"]), step["high"])
    offset = (inside - step["origin"]) / step["unit"]
    size = 1 + abs(offset)
    if step["shape"] == _LOG:
        bent, slope = np.log(size), 1 / size
    else:
        bent, slope = 2 * (np.sqrt(size) - 1), 1 / np.sqrt(size)
    return float(np.copysign(bent, offset) + (x - inside) / step["unit"] * slope)
