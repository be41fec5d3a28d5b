"""Fitting the features: how each measurement is bent, centred and scaled."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace
from scipy.special import ndtri
from scipy.stats import skew

from oddwire.arrays import Floats
from oddwire.features.encoder import Encoder, Feature, Shape
from oddwire.features.sources import Side

_SKEWED = 1.0
_TAIL = 0.02
"""This share at each end is not bent, and has no say in the scale."""
_BENDS: tuple[tuple[Shape, float], ...] = (("sqrt", 0.1), ("log", 1.0), ("log", 0.1))
_FEW_VALUES = 20
_MOST_INDICATORS = 12


def encode_one(feature: Feature, values: Floats) -> Floats:
    column = np.ascontiguousarray(values)[:, None]
    return np.array(Encoder((replace(feature, source=0),)).encode(column)[0], np.float64)


def for_number(source: int, normal: Floats) -> Feature:
    """Bend a skewed measurement by the mildest curve that makes it about symmetric."""
    values = normal[~np.isnan(normal)]
    if not len(values):
        return Feature(source=source)
    low, middle, high = map(float, np.quantile(values, [_TAIL, 0.5, 1 - _TAIL]))
    bulk = np.clip(values, low, high)
    if low == high:
        return _nearly_constant(source, values, middle)
    # Roughly scaled first, so that no measurement is too large for single precision.
    best = Feature(source=source, usual=middle, mean=middle, spread=high - low)
    lean = float(skew((bulk - middle) / (high - low)))
    if abs(lean) > _SKEWED and len(np.unique(bulk)) > _FEW_VALUES:
        origin = low if lean > 0 else high
        typical = float(np.median(np.abs(bulk - origin)[bulk != origin]))
        for shape, share in _BENDS:
            unit = typical * share
            best = Feature(
                source=source,
                shape=shape,
                usual=middle,
                origin=origin,
                unit=unit,
                low=low,
                high=high,
            )
            if skew(encode_one(best, bulk)) * np.sign(lean) < _SKEWED / 2:
                break
    bent = encode_one(best, bulk)
    mean, spread = best.mean + best.spread * bent.mean(), best.spread * bent.std()
    return replace(best, mean=float(mean), spread=float(spread))


def _nearly_constant(source: int, values: Floats, usual: float) -> Feature:
    """In a column that never varied, the least change is a large one."""
    changes = np.abs(values[values != usual] - usual)
    spread = float(np.median(changes)) / 10 if len(changes) else 1e-6 * (abs(usual) or 1.0)
    return Feature(source=source, usual=usual, mean=usual, spread=spread)


def for_blanks(source: int, normal: Floats) -> Feature:
    share = (np.isnan(normal).sum() + 1) / (len(normal) + 2)
    return Feature(source=source, shape="blank", spread=float(np.sqrt(share * (1 - share))))


def for_rarity(source: int, normal: Floats, codes: int) -> Feature:
    """The surprise of a category or an hour. The last code stands for all unknown values."""
    counts = np.bincount(normal[~np.isnan(normal)].astype(np.int64), minlength=codes).astype(float)
    seen = counts[counts > 0]
    # A new value counts as the rarest known one, unless the column never varied at all.
    rarest = seen.min() if len(seen) > 1 else 1e-30
    surprise = -np.log(np.where(counts > 0, counts, rarest) / max(counts.sum(), 1))
    mean = float(np.average(surprise, weights=counts + 1e-12))
    spread = max(1.0, float(np.sqrt(np.average((surprise - mean) ** 2, weights=counts + 1e-12))))
    table = tuple(surprise.tolist())
    usual = float(counts.argmax())
    return Feature(
        source=source, shape="lookup", usual=usual, table=table, mean=mean, spread=spread
    )


def indicators(source: int, groups: tuple[Floats, ...], codes: int) -> Iterator[Feature]:
    """One feature for each code that is among the commonest of some group of rows."""
    common = set()
    for values in groups:
        counts = np.bincount(values.astype(np.int64), minlength=codes)
        top = np.argsort(-counts, kind="stable")[:_MOST_INDICATORS]
        common |= set(top[counts[top] >= 10].tolist())
    for code in sorted(common):
        table = tuple(2.0 if other == code else 0.0 for other in range(codes))
        yield Feature(source=source, shape="lookup", table=table)


def around_the_clock(source: int) -> Iterator[Feature]:
    for wave in (np.sin, np.cos):
        table = tuple(wave(np.arange(24) * np.pi / 12).tolist())
        yield Feature(source=source, shape="lookup", table=table, spread=0.7)


def one_sided(feature: Feature, side: Side) -> Feature:
    """Keep only the suspicious side: all values on the other one look equally normal."""
    if side == "high":
        return replace(feature, floor=0.0)
    return replace(feature, ceiling=0.0) if side == "low" else feature


def tail_width(encoded: Floats, share: float) -> float:
    """The spread of a normal distribution that has the same `share` of values this far out."""
    return float(np.quantile(np.abs(encoded), 1 - share) / -ndtri(share / 2))
