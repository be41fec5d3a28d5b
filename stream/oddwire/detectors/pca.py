"""How much of a transaction the principal components of normal ones fail to reconstruct."""

import numpy as np

from oddwire.arrays import Floats
from oddwire.detectors.formula import BaseDetector
from oddwire.detectors.linear import SquaredLength


class Pca(BaseDetector, frozen=True, tag="pca"):
    columns: np.ndarray
    dropped: np.ndarray
    """The components that were not kept, at least one. The error is the projection on them."""
    bias: np.ndarray
    """`-dropped @ mean`."""
    error_range: tuple[float, float]
    """The least and greatest error in training."""

    def formula(self) -> SquaredLength:
        """The summed squared reconstruction error."""
        return SquaredLength(self.columns, self.dropped, self.bias)

    def scaled(self, errors: Floats) -> Floats:
        """Errors min-max scaled to 0..1."""
        return np.interp(errors, self.error_range, (0.0, 1.0))
