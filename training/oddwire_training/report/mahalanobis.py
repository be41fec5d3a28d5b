"""A check without labels: do flagged rows lie further out than they would in mere noise?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtri

from oddwire.arrays import Flags, Floats, Ints, Singles
from oddwire.model.model import Model
from oddwire_training.fit.linear import Moments, cross_fitted, fold_moments, unsuspicious
from oddwire_training.report.straightening import Skewed, continuous
from oddwire_training.splits import FOLDS

DETECTORS = ("gaussian", "pca", "isolation_forest")
FEWEST_ROWS = 200

_MOST_ROWS = 200_000
_MOST_CELLS = 5_000_000
_COMPLETE_SHARE = 0.8
_TRIMMED = 0.03
_RIDGE = 0.02
"""Straightening bends near-duplicate columns a little apart. That must not count as distance."""
_FLAGGED = (5, 15, 45, 135, 405, 1215)
_MOST_FLAGGED_SHARE = 0.02
_CHANCE = 0.005
_IQR_OF_NORMAL = 1.349


@dataclass(frozen=True)
class Split:
    """Cube roots of squared Mahalanobis distances, which in normal data are about normal."""

    flagged: Floats
    unflagged: Floats

    @classmethod
    def of(cls, ranked: Floats, flagged: int) -> "Split":
        return cls(ranked[:flagged], ranked[flagged:])

    @property
    def separation(self) -> float:
        """From median to median, in robust standard deviations of the unflagged rows."""
        low, median, high = np.quantile(self.unflagged, [0.25, 0.5, 0.75])
        return float((np.median(self.flagged) - median) * _IQR_OF_NORMAL / max(high - low, 1e-9))


@dataclass(frozen=True)
class Comparison:
    real: Split
    simulated: Split

    @property
    def needed(self) -> float:
        """More than in the simulated rows, and than all but the luckiest other draw of them."""
        flagged = len(self.real.flagged)
        rows, middle = flagged + len(self.real.unflagged), (flagged + 1) // 2
        luckiest = -ndtri(betaincinv(middle, rows - middle + 1, _CHANCE))
        # The shapes and the covariance are estimates, the more so in a small table.
        allowance = 0.1 + 8 / np.sqrt(rows)
        return float(max(self.simulated.separation, luckiest) + allowance)

    @property
    def passed(self) -> bool:
        return self.real.separation > self.needed


@dataclass(frozen=True)
class Check:
    rows: int
    columns: int
    detectors: dict[str, Comparison]

    @property
    def passed(self) -> bool:
        return any(comparison.passed for comparison in self.detectors.values())


def check(model: Model, measurements: Floats) -> Check | None:
    """None where there are too few rows, or no continuous measurement."""
    rng = np.random.default_rng(model.about.seed)
    most = min(_MOST_ROWS, _MOST_CELLS // measurements.shape[1], len(measurements))
    sample = measurements[rng.choice(len(measurements), most, replace=False)]
    columns = _columns(model, sample)
    sample = sample[~np.isnan(sample[:, columns]).any(axis=1)]
    columns = np.array([c for c in columns if continuous(sample[:, c])], np.int64)
    if len(sample) < FEWEST_ROWS or not len(columns):
        return None

    values = np.ascontiguousarray(sample[:, columns].T)
    real = _ranked(model, columns, values)
    simulated = _ranked(model, columns, _simulate(values, rng))
    compared = {name: _compare(real[name], simulated[name]) for name in DETECTORS}
    return Check(len(sample), len(columns), compared)


def _columns(model: Model, measurements: Floats) -> Ints:
    """The continuous measurements, for as long as their blanks leave most rows complete."""
    columns = np.flatnonzero(
        [
            (source.origin == "number" or source.about_money) and continuous(values)
            for source, values in zip(model.sources, measurements.T, strict=True)
        ]
    )
    blank = np.isnan(measurements[:, columns])
    order = np.argsort(blank.sum(axis=0), kind="stable")
    incomplete = np.logical_or.accumulate(blank[:, order], axis=1).mean(axis=0)
    kept: Ints = columns[order[incomplete <= 1 - _COMPLETE_SHARE]]
    return kept


def _simulate(values: Floats, rng: np.random.Generator) -> Floats:
    """As many rows, with the covariance and skew of the bulk, and no anomaly."""
    shapes, z, bulk = _straightened(values)
    moments = Moments.of(z[:, bulk])
    noise = rng.multivariate_normal(moments.mean, moments.covariance, len(bulk), method="cholesky")
    return np.array([shape.bend(row) for shape, row in zip(shapes, noise.T, strict=True)])


def _straightened(values: Floats) -> tuple[list[Skewed], Singles, Flags]:
    """Each measurement's shape, the values without their skew, and which rows are the bulk."""
    shapes = [Skewed.of(row) for row in values]
    z = np.array([shape.straighten(row) for shape, row in zip(shapes, values, strict=True)])
    return shapes, z, unsuspicious(z, np.arange(len(z)), np.ones(z.shape[1], np.bool_), _TRIMMED)


def _distances(values: Floats) -> Floats:
    """Each row is measured against the bulk of other rows, so that outliers cannot hide."""
    _, z, bulk = _straightened(values)
    folds, ridge = np.arange(len(bulk)) % FOLDS, _RIDGE * np.eye(len(z))
    gaussians = [
        Moments(moments.mean, moments.covariance + ridge).gaussian(np.arange(len(z)))
        for moments in fold_moments(z, folds, bulk)
    ]
    normalisers = np.array([gaussian.log_normaliser for gaussian in gaussians])
    squared = 2 * (cross_fitted(gaussians, z, folds) - normalisers[folds])
    roots: Floats = np.cbrt(np.maximum(squared, 0))
    return roots


def _ranked(model: Model, columns: Ints, values: Floats) -> dict[str, Floats]:
    """The distances in each detector's order, the most suspect row first.

    Other measurements are held at their usual values. The distance cannot see them, and rows with
    a rare flag would crowd a handful of outliers out of the top.
    """
    measurements = np.tile(model.usual, (values.shape[1], 1))
    measurements[:, columns] = values.T
    scores, distances = model.judge(measurements).detectors, _distances(values)
    return {name: distances[np.argsort(-scores[name])] for name in DETECTORS}


def _compare(real: Floats, simulated: Floats) -> Comparison:
    """Flag as many rows as still pass, since anomalies may be a handful or one row in fifty."""
    most = max(_FLAGGED[0], _MOST_FLAGGED_SHARE * len(real))
    tried = [Comparison(Split.of(real, n), Split.of(simulated, n)) for n in _FLAGGED if n <= most]
    return next((comparison for comparison in reversed(tried) if comparison.passed), tried[-1])
