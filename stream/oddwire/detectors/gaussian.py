"""How unlikely a transaction is under one normal distribution."""

import msgspec
import numpy as np

from oddwire.arrays import Floats, Singles
from oddwire.detectors.linear import squared_length


class Gaussian(msgspec.Struct, frozen=True, tag="gaussian"):
    columns: np.ndarray
    whitening: np.ndarray
    """The inverse of the covariance's Cholesky factor. Diagonal in the per-feature form."""
    bias: np.ndarray
    """`-whitening @ mean`."""
    log_normaliser: float

    def score(self, features: Singles) -> Floats:
        """The negative log density: half the squared Mahalanobis distance, and a constant."""
        return squared_length(
            features, self.columns, self.whitening, self.bias, 0.5, self.log_normaliser
        )
