"""Every feature that a detector might use."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from oddwire.arrays import Floats
from oddwire.features.encoder import Feature
from oddwire.features.history import Measurer
from oddwire.features.sources import Source, sources_of
from oddwire_training import shaping
from oddwire_training.study import Study


@dataclass(frozen=True)
class Candidates:
    plain: list[Feature]
    """Two-sided: one for each measurement, and one more where it has blanks."""
    label_free: list[Feature]
    """Those that mean something without labels, cut to their suspicious side."""
    guarded: list[Feature]
    """The same, but the file's own numbers keep both sides."""
    indicators: list[Feature]
    """Single categories and the time of day, which only supervised members can use."""
    usual: Floats
    notes: list[str]


def propose(study: Study, measurer: Measurer, days: float) -> Candidates:
    """`days` is how long the history is."""
    schema = measurer.schema
    normal = study.measurements[~study.fraud]
    found = Candidates([], [], [], [], np.zeros(normal.shape[1]), [])
    for index, source in enumerate(sources_of(schema)):
        values = np.ascontiguousarray(normal[:, index])
        if source.origin == "category":
            codes = len(measurer.levels[index - len(schema.numbers)]) + 1
            feature = shaping.for_rarity(index, values, codes)
            telling = study.measurements[study.fraud, index]
            found.indicators.extend(shaping.indicators(index, (values, telling), codes))
        elif source.origin == "clock":
            feature = shaping.for_rarity(index, values, 24)
            found.indicators.extend(shaping.around_the_clock(index))
        else:
            feature = shaping.for_number(index, values)
        found.usual[index] = feature.usual
        derived = source.origin in ("card", "merchant")
        if derived and np.ptp(study.measurements[:, index]) == 0:
            continue  # such as merchant risk without labels
        if derived and days < source.days_to_fill:
            continue  # live values would soon pass all that training saw, and alert
        _add(found, feature, source, values)
        if np.isnan(values).any():
            blank = shaping.for_blanks(index, values)
            _add(found, blank, Source(source.name, "category", "high", ""), values)
    found.notes.extend(_oddities(normal[:, : len(schema.numbers)], schema.numbers))
    return found


def _add(found: Candidates, feature: Feature, source: Source, normal: Floats) -> None:
    found.plain.append(feature)
    if source.side == "neither":
        return
    sided = shaping.one_sided(feature, source.side)
    found.guarded.append(feature if source.origin == "number" else sided)
    if source.origin != "number" and not source.about_money:
        # An odd hour or two quick payments are rare but mostly harmless, so they count for less.
        width = shaping.tail_width(shaping.encode_one(sided, normal), 1e-3)
        sided = replace(sided, spread=sided.spread * max(width, 1.0) * 2**0.5)
    found.label_free.append(sided)


def _oddities(normal: Floats, names: tuple[str, ...]) -> list[str]:
    notes, first_with = [], dict[bytes, str]()
    for name, values in zip(names, normal.T, strict=True):
        share = np.unique(values, return_counts=True)[1].max() / len(values)
        if share == 1:
            notes.append(f"{name} is constant in normal rows, so any change in it will alert.")
        elif (twin := first_with.setdefault(values.tobytes(), name)) != name:
            notes.append(f"{name} duplicates {twin}.")
        elif share >= 0.98:
            notes.append(f"{name} has one value in {share:.1%} of normal rows.")
    return notes
