"""How unlikely a transaction is under one normal distribution."""

import numpy as np

from oddwire.detectors.formula import BaseDetector
from oddwire.detectors.linear import SquaredLength


class Gaussian(BaseDetector, frozen=True, tag="gaussian"):
    columns: np.ndarray
    whitening: np.ndarray
    """The inverse of the covariance's Cholesky factor. Diagonal in the per-feature form."""
    bias: np.ndarray
    """`-whitening @ mean`."""
    log_normaliser: float

    def formula(self) -> SquaredLength:
        """The negative log density: half the squared Mahalanobis distance, and a constant."""
        return SquaredLength(self.columns, self.whitening, self.bias, 0.5, self.log_normaliser)
