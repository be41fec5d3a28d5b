"""scikit-learn's trees as the padded arrays that `Trees` walks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddwire.arrays import Floats, Ints
from oddwire.detectors.trees import PLACE_UNIT, Trees

_LEAST_DEPTH = 3
"""Fixed by the format of model files."""


class Nodes(NamedTuple):
    """One tree, its root first. A leaf is its own left and right child."""

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    value: Floats


def padded(trees: Sequence[Nodes], depth: int, columns: Ints) -> Trees:
    depth = max(depth, _LEAST_DEPTH)
    places = np.zeros((len(trees), 2**depth), np.uint32)
    thresholds = np.zeros(places.shape, np.float32)
    leaves = np.zeros(places.shape, np.float32)
    for row, tree in enumerate(trees):
        level = np.zeros(1, np.int64)
        for _ in range(depth):
            here = slice(len(level), 2 * len(level))
            places[row, here] = np.maximum(tree.feature[level], 0) * PLACE_UNIT
            thresholds[row, here] = _rounded_down(tree.threshold[level])
            level = np.column_stack([tree.left[level], tree.right[level]]).ravel()
        leaves[row] = tree.value[level]
    return Trees(columns, places, thresholds, leaves)


def _rounded_down(thresholds: Floats) -> np.ndarray:
    """So that a single-precision value exceeds the result just when it exceeds the original."""
    nearest = np.clip(thresholds, -1e38, 1e38).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
