"""The sum of many decision trees, walked without a branch."""

import msgspec
import numpy as np

from oddwire.arrays import Floats, Ints, Singles, kernel
from oddwire.detectors.linear import BLOCK, load_block

MIN_DEPTH = 3


class Trees(msgspec.Struct, frozen=True):
    """Trees padded to one depth, a row each. Node 1 is the root; n has children 2n and 2n + 1."""

    columns: np.ndarray
    places: np.ndarray
    """Which of `columns` each node tests, times BLOCK: where that feature starts in a block."""
    thresholds: np.ndarray
    """A value above it goes right."""
    leaves: np.ndarray

    def total(self, features: Singles) -> Floats:
        return _total(features, self.columns, self.places, self.thresholds, self.leaves)


@kernel
def _total(
    features: Singles, columns: Ints, places: np.ndarray, thresholds: Singles, leaves: Singles
) -> Floats:
    totals = np.zeros(features.shape[1])
    block = np.empty((len(columns), BLOCK), np.float32)
    x = block.ravel()
    nodes = np.empty(BLOCK, np.uint32)
    width = np.uint64(leaves.shape[1])
    for start in range(0, features.shape[1], BLOCK):
        rows = load_block(features, columns, start, block)
        for tree in range(len(leaves)):
            # The top three levels are tested whole, which vectorises; walking them does not.
            p1, p2, p3 = places[tree, 1], places[tree, 2], places[tree, 3]
            p4, p5, p6, p7 = places[tree, 4], places[tree, 5], places[tree, 6], places[tree, 7]
            t1, t2, t3 = thresholds[tree, 1], thresholds[tree, 2], thresholds[tree, 3]
            t4, t5 = thresholds[tree, 4], thresholds[tree, 5]
            t6, t7 = thresholds[tree, 6], thresholds[tree, 7]
            for row in range(rows):
                first, at2, at3 = x[p1 + row] > t1, x[p2 + row] > t2, x[p3 + row] > t3
                left = _pick(at2, x[p5 + row] > t5, x[p4 + row] > t4)
                right = _pick(at3, x[p7 + row] > t7, x[p6 + row] > t6)
                nodes[row] = 8 + 4 * first + 2 * _pick(first, at3, at2) + _pick(first, right, left)
            reached = 1 << MIN_DEPTH
            while reached < leaves.shape[1]:
                reached *= 2
                for row in range(rows):
                    node = nodes[row]
                    goes_right = x[places[tree, node] + row] > thresholds[tree, node]
                    nodes[row] = node + node + np.uint32(goes_right)
            for row in range(rows):
                totals[np.uint64(start) + row] += leaves[tree, nodes[row] - width]
    return totals


@kernel
def _pick(condition: bool, if_true: bool, if_false: bool) -> bool:
    return (condition & if_true) | ((not condition) & if_false)
