"""Matrix products over blocks of transactions.

BLAS would round a row differently depending on the size of its batch; these loops never do.
"""

from typing import NamedTuple

import numpy as np

from oddwire.arrays import Floats, Ints, Singles, kernel
from oddwire.detectors.lanes import LANES, add_product, fill_block, load, new_block, spread, store


@kernel
def affine(block: Singles, weights: Singles, bias: Singles, out: Singles) -> None:
    """`out = weights @ block + bias`. Zero weights, as in a triangular matrix, cost little."""
    for unit in range(len(weights)):
        total = spread(bias[unit])
        for place in range(weights.shape[1]):
            if weights[unit, place]:
                total = add_product(total, spread(weights[unit, place]), load(block, place))
        store(out, unit, total)


class SquaredLength(NamedTuple):
    """`scale * |weights @ x + bias|² + shift` for each transaction."""

    columns: Ints
    weights: Singles
    bias: Singles
    scale: float = 1.0
    shift: float = 0.0

    def score(self, features: Singles) -> Floats:
        lengths = np.zeros(features.shape[1])
        block, projected = new_block(len(self.columns)), new_block(len(self.weights))
        for start in range(0, features.shape[1], LANES):
            rows = fill_block(features, self.columns, start, block)
            affine(block, self.weights, self.bias, projected)
            for unit in range(len(self.weights)):
                for row in range(rows):
                    lengths[np.uint64(start) + row] += np.float64(projected[unit, row]) ** 2
        for row in range(len(lengths)):
            lengths[row] = self.scale * lengths[row] + self.shift
        return lengths
