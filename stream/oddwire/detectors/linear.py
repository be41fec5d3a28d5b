"""Matrix products over blocks of transactions.

BLAS would round a row differently depending on the size of its batch; these loops never do.
Indices are unsigned so that Numba leaves out its check for negative ones, and can vectorise.
"""

import numpy as np

from oddwire.arrays import Floats, Ints, Singles, kernel

BLOCK = 128


@kernel
def load_block(features: Singles, columns: Ints, start: int, block: Singles) -> np.uint64:
    """Copy some features of the next transactions into `block`, and return how many there are."""
    first, rows = np.uint64(start), np.uint64(min(BLOCK, features.shape[1] - start))
    for place, column in enumerate(columns):
        for row in range(rows):
            block[place, row] = features[column, first + row]
    return rows


@kernel
def affine(block: Singles, rows: np.uint64, weights: Singles, bias: Singles, out: Singles) -> None:
    """`out = weights @ block + bias`. Zero weights, as in a triangular matrix, cost little."""
    inputs = weights.shape[1]
    for unit in range(len(weights)):
        offset = bias[unit]
        for row in range(rows):
            out[unit, row] = offset
        for i in range(0, inputs - 3, 4):
            a, b = weights[unit, i], weights[unit, i + 1]
            c, d = weights[unit, i + 2], weights[unit, i + 3]
            if a != 0 or b != 0 or c != 0 or d != 0:
                for row in range(rows):
                    out[unit, row] += (a * block[i, row] + b * block[i + 1, row]) + (
                        c * block[i + 2, row] + d * block[i + 3, row]
                    )
        for i in range(inputs - inputs % 4, inputs):
            a = weights[unit, i]
            for row in range(rows):
                out[unit, row] += a * block[i, row]


@kernel
def squared_length(
    features: Singles, columns: Ints, weights: Singles, bias: Singles, scale: float, shift: float
) -> Floats:
    """`scale * |weights @ x + bias|² + shift` for each transaction."""
    lengths = np.zeros(features.shape[1])
    block = np.empty((len(columns), BLOCK), np.float32)
    projected = np.empty((len(weights), BLOCK), np.float32)
    for start in range(0, features.shape[1], BLOCK):
        rows = load_block(features, columns, start, block)
        affine(block, rows, weights, bias, projected)
        for unit in range(len(weights)):
            for row in range(rows):
                lengths[np.uint64(start) + row] += np.float64(projected[unit, row]) ** 2
    for row in range(len(lengths)):
        lengths[row] = scale * lengths[row] + shift
    return lengths
