"""The Gaussian and PCA detectors, which both come from the mean and covariance of normal rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from oddwire.arrays import Flags, Floats, Ints, Singles
from oddwire.detectors import Detector, Gaussian, Pca
from oddwire_training.fit.weights import weigh_parts
from oddwire_training.splits import FOLDS
from oddwire_training.study import Study

Form = Literal["per feature", "multivariate", "weighted"]

RIDGE = 1e-3
"""Added to each variance, so that collinear columns still give a covariance with an inverse."""

SMALLEST_VARIANCE = 0.1
"""Features are scaled to 1. Trimming, or a fold without a rare value, can leave one with none."""

_PENALTY = 10.0
_FURTHEST = 2500.0
"""A squared distance beyond this would decide its feature's weight alone."""


@dataclass(frozen=True)
class Moments:
    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, features: Singles) -> "Moments":
        covariance = np.atleast_2d(np.cov(features, dtype=np.float64))
        missing = np.maximum(SMALLEST_VARIANCE - covariance.diagonal(), 0)
        return cls(features.mean(axis=1, dtype=np.float64), covariance + np.diag(missing + RIDGE))

    def widened(self, variances: Floats) -> "Moments":
        """With at least these variances, and the same correlations."""
        factors = np.sqrt(np.maximum(variances / self.covariance.diagonal(), 1))
        return Moments(self.mean, self.covariance * np.outer(factors, factors))

    def gaussian(self, columns: Ints, *, multivariate: bool = True) -> Gaussian:
        covariance = self.covariance[np.ix_(columns, columns)]
        factor = cholesky(
            covariance if multivariate else np.diag(covariance.diagonal()), lower=True
        )
        whitening = solve_triangular(factor, np.eye(len(columns)), lower=True)
        normaliser = np.log(factor.diagonal()).sum() + len(columns) * np.log(2 * np.pi) / 2
        return Gaussian(columns, *self._centred(whitening, columns), float(normaliser))

    def weighted_gaussian(self, columns: Ints, weights: Floats) -> Gaussian:
        """Per feature, each made as much wider as it weighs less than the heaviest."""
        kept, variances = weights > 0, self.covariance.diagonal().copy()
        variances[columns[kept]] *= weights.max() / weights[kept]
        return self.widened(variances).gaussian(columns[kept], multivariate=False)

    def squared_distances(self, features: Singles, columns: Ints) -> Floats:
        """From the mean, along each feature alone."""
        variances = self.covariance.diagonal()[columns, None]
        distances: Floats = (features[columns] - self.mean[columns, None]) ** 2 / variances
        return distances

    def pca(self, columns: Ints, components: int) -> Pca:
        """Keeps at most all components but one, or there would be no error to measure."""
        _, vectors = np.linalg.eigh(self.covariance[np.ix_(columns, columns)])
        dropped = vectors.T[: max(len(columns) - components, 1)]
        return Pca(columns, *self._centred(dropped, columns), (0.0, 1.0))

    def components_explaining(self, columns: Ints, share: float) -> int:
        variances = np.linalg.eigvalsh(self.covariance[np.ix_(columns, columns)])[::-1]
        needed = int(np.searchsorted(variances.cumsum(), share * variances.sum())) + 1
        return min(needed, len(columns) - 1)

    def _centred(self, weights: Floats, columns: Ints) -> tuple[Singles, Singles]:
        bias = -weights @ self.mean[columns]
        return np.ascontiguousarray(weights, np.float32), bias.astype(np.float32)


def fold_moments(features: Singles, folds: Ints, usable: Flags) -> list[Moments]:
    """For each fold, the moments of the usable rows outside it. Last, those of them all."""
    return [Moments.of(features[:, usable & (folds != fold)]) for fold in range(FOLDS + 1)]


def fit_gaussian(
    features: Singles, columns: Ints, form: Form, moments: list[Moments], study: Study
) -> list[Gaussian]:
    """One from each fold's moments, and last from those of all rows."""
    if form != "weighted":
        return [own.gaussian(columns, multivariate=form == "multivariate") for own in moments]
    weights = weigh_features(features, columns, moments[-1], study)
    return [own.weighted_gaussian(columns, w) for own, w in zip(moments, weights, strict=True)]


def cross_fitted(detectors: Iterable[Detector], features: Singles, folds: Ints) -> Floats:
    """Each row's score from the detector of its own fold, which was fitted on the others."""
    scores = np.empty(len(folds))
    for fold, detector in zip(range(FOLDS), detectors, strict=False):
        scores[folds == fold] = detector.score(features.compress(folds == fold, axis=1))
    return scores


def weigh_features(
    features: Singles, columns: Ints, moments: Moments, study: Study
) -> list[Floats]:
    def parts_of(rows: Ints) -> Singles:
        distances = moments.squared_distances(features.take(rows, axis=1), columns)
        return np.minimum(distances, _FURTHEST).astype(np.float32)

    unweighted = moments.gaussian(columns, multivariate=False).score(features)
    return weigh_parts(parts_of, unweighted, study, _PENALTY)


def unsuspicious(features: Singles, columns: Ints, normal: Flags, share: float) -> Flags:
    """The normal rows, less the share that lies furthest out and may be unreported fraud."""
    kept = normal
    for _ in range(3 if share else 0):
        gaussian = Moments.of(features[:, kept]).gaussian(columns, multivariate=False)
        distances = gaussian.score(features)
        kept = normal & (distances <= np.quantile(distances[normal], 1 - share))
    return kept
