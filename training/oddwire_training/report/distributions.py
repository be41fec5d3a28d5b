"""How two groups of rows are spread over the measurements that the detectors use."""

from dataclasses import dataclass

import numpy as np

from oddwire.arrays import Flags, Floats, Ints
from oddwire.detectors import Gaussian, IsolationForest, Pca
from oddwire.model.ensemble import GUARD
from oddwire.model.model import Model

RARE_LEVEL = "(a rare value)"

_BINS = 30
_MOST_LEVELS = 6
_MOST_ROWS = 20_000
_LONG_TAIL = 20


@dataclass(frozen=True)
class Distribution:
    name: str
    shares: Floats
    """A row for the ordinary group and one for the suspect group, a column per bin or level."""
    edges: Floats | None = None
    levels: tuple[str, ...] = ()
    logarithmic: bool = False

    @property
    def difference(self) -> float:
        """The widest gap between the two cumulative distributions."""
        return float(np.abs((self.shares[0] - self.shares[1]).cumsum()).max())


def of_chosen(
    model: Model, measurements: Floats, ordinary: Flags, suspect: Flags
) -> list[Distribution]:
    """One per measurement that the three detectors read, the most different first."""
    groups = [measurements[_some(np.flatnonzero(group))] for group in (ordinary, suspect)]
    found = []
    for index in _chosen(model):
        source, values = model.sources[index], [group[:, index] for group in groups]
        if source.origin == "category":
            found.append(_of_levels(source.name, values, level_names(model, index)))
        elif not np.isnan(np.concatenate(values)).all():
            found.append(_of_numbers(source.name, [v[~np.isnan(v)] for v in values]))
    return sorted(found, key=lambda distribution: -distribution.difference)


def of_pca_error(errors: Floats, ordinary: Flags, suspect: Flags) -> Distribution:
    groups = [errors[ordinary], errors[suspect]]
    unit = max(float(np.median(errors)), 1e-6)
    logarithmic = unit < 1 / _LONG_TAIL
    edges = _edges(0, 1, unit if logarithmic else None)
    return Distribution("PCA error", _shares(groups, edges), edges, logarithmic=logarithmic)


def level_names(model: Model, source: int) -> tuple[str, ...]:
    """What each code of a category stands for."""
    return (*model.measurer.levels[source - len(model.schema.numbers)], RARE_LEVEL)


def _chosen(model: Model) -> list[int]:
    columns: list[int] = []
    for member in model.ensemble.members:
        if isinstance(member.detector, IsolationForest):
            columns += member.detector.trees.columns.tolist()
        elif isinstance(member.detector, Gaussian | Pca) and member.name != GUARD:
            columns += member.detector.columns.tolist()
    return sorted({model.encoder.features[column].source for column in columns})


def _some(rows: Ints) -> Ints:
    return rows[:: len(rows) // _MOST_ROWS + 1]


def _of_numbers(name: str, groups: list[Floats]) -> Distribution:
    ends = np.array([np.quantile(g, [0.01, 0.99], method="nearest") for g in groups if len(g)])
    low, high = float(ends.min()), float(ends.max())
    values = np.concatenate(groups)
    typical, logarithmic = float(np.median(values)), False
    if high - low < 2 * _BINS and abs(high) < 1e9 and (values == values.round()).all():
        # A bin to each whole number, since bins that fall between them would look like gaps.
        edges = np.arange(low - 0.5, high + 1, dtype=np.float64)
    elif logarithmic := low >= 0 and high > _LONG_TAIL * typical > 0:
        edges = _edges(low, high, max(typical / 4, high / 1e4))
    else:
        margin = 0 if high - low > abs(high) * 1e-9 else max(abs(high), 1) / 2
        edges = _edges(low - margin, high + margin, None)
    return Distribution(name, _shares(groups, edges), edges, logarithmic=logarithmic)


def _of_levels(name: str, groups: list[Floats], levels: tuple[str, ...]) -> Distribution:
    shares = _shares(groups, np.arange(len(levels) + 1, dtype=np.float64))
    top = np.argsort(-shares.max(axis=0), kind="stable")[:_MOST_LEVELS]
    top = top[shares[:, top].any(axis=0)]
    return Distribution(name, shares[:, top], levels=tuple(levels[code] for code in top))


def _edges(low: float, high: float, unit: float | None) -> Floats:
    """Evenly spaced, or with a `unit`, even up to about there and logarithmic beyond."""
    if unit is None:
        return np.linspace(low, high, _BINS + 1)
    return unit * np.sinh(np.linspace(np.arcsinh(low / unit), np.arcsinh(high / unit), _BINS + 1))


def _shares(groups: list[Floats], edges: Floats) -> Floats:
    """Values beyond the edges count in the outer bins."""
    counts = [np.histogram(np.clip(group, edges[0], edges[-1]), edges)[0] for group in groups]
    return np.array([count / max(count.sum(), 1) for count in counts])
