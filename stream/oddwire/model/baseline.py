"""How measurements and scores were distributed in training, and how far a sample is from that."""

import msgspec
import numpy as np

from oddwire.arrays import Floats, Ints, kernel

BINS = 10
_SMALLEST_SHARE = 1e-3


class Baseline(msgspec.Struct, frozen=True):
    edges: np.ndarray
    """A row of deciles per column."""
    shares: np.ndarray

    @classmethod
    def of(cls, sample: Floats) -> "Baseline":
        filled = np.where(np.isnan(sample).all(axis=0), 0.0, sample)
        deciles = np.nanquantile(filled, np.arange(1, BINS) / BINS, axis=0, method="lower")
        edges = np.ascontiguousarray(deciles.T)
        return cls(edges, _count(np.ascontiguousarray(sample), edges) / len(sample))

    def drift(self, sample: Floats) -> Floats:
        """Each column's population stability index: 0.1 is a small shift, 0.25 a large one."""
        seen = np.maximum(_count(sample, self.edges) / len(sample), _SMALLEST_SHARE)
        expected = np.maximum(self.shares, _SMALLEST_SHARE)
        indices: Floats = np.sum((seen - expected) * np.log(seen / expected), axis=1)
        return indices


@kernel
def _count(sample: Floats, edges: Floats) -> Ints:
    """Bins between the edges, one more for values below the first edge, and one for blanks."""
    counts = np.zeros((len(edges), BINS + 2), np.int64)
    for row in range(len(sample)):
        for column in range(len(edges)):
            value = sample[row, column]
            place = int(value >= edges[column, 0]) + (BINS + 1) * int(np.isnan(value))
            for edge in range(BINS - 1):
                place += value > edges[column, edge]
            counts[column, place] += 1
    return counts
