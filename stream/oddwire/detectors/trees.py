"""The sum of many decision trees.

A few transactions walk down each tree. For more, it is quicker to test every fork for a whole block
of them at once, from the leaves up. Both add the same leaves in the same order.
"""

import math
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from oddwire.arrays import Floats, Ints, Records, Singles, kernel
from oddwire.detectors.formula import evaluate
from oddwire.detectors.lanes import LANES, fill_block, if_above, load, new_block, spread, store

PLACE_UNIT = 128
"""Fixed by the format of model files."""

_WORTH_A_BLOCK = 6
_LEFT_FORKS, _RIGHT_FORKS = 1, 2
_FORK = np.dtype(
    [("place", "u2"), ("kind", "u2"), ("threshold", "f4"), ("left", "f4"), ("right", "f4")]
)
"""`left` and `right` are leaves, unless `kind` says that a side forks again."""


class LeafSum(NamedTuple):
    """`shift` and the leaves that each transaction reaches, or 2 to the power of that."""

    columns: Ints
    places: np.ndarray
    thresholds: Singles
    leaves: Singles
    forks: Records
    ends: Ints
    shift: float
    as_power: bool

    def score(self, features: Singles) -> Floats:
        if features.shape[1] < _WORTH_A_BLOCK:
            totals = _walk(features, self.columns, self.places, self.thresholds, self.leaves)
        else:
            totals = _sweep(features, self.columns, self.forks, self.ends, self.leaves.shape[1])
        for row, total in enumerate(totals):
            totals[row] = np.exp2(total + self.shift) if self.as_power else total + self.shift
        return totals


class Trees(msgspec.Struct, frozen=True, dict=True):
    """Trees padded to one depth, a row each. Node 1 is the root; n has children 2n and 2n + 1."""

    columns: np.ndarray
    places: np.ndarray
    """Which of `columns` each node tests, times PLACE_UNIT."""
    thresholds: np.ndarray
    """A value above it goes right."""
    leaves: np.ndarray

    @cached_property
    def _forks(self) -> tuple[Records, Ints]:
        return _real_forks(self.places, self.thresholds, self.leaves)

    def formula(self, shift: float = 0.0, *, as_power: bool = False) -> LeafSum:
        padded = self.columns, self.places, self.thresholds, self.leaves
        return LeafSum(*padded, *self._forks, shift, as_power)

    def total(self, features: Singles) -> Floats:
        return evaluate(self.formula(), features)


@kernel
def _walk(
    features: Singles, columns: Ints, places: np.ndarray, thresholds: Singles, leaves: Singles
) -> Floats:
    totals, (trees, width) = np.zeros(features.shape[1]), leaves.shape
    nodes = np.empty(trees, np.uint64)
    for row in range(len(totals)):
        # A level of every tree at a time, so that their waits for memory overlap.
        nodes[:] = 1
        for _ in range(_depth(width)):
            for tree, node in enumerate(nodes):
                value = features[np.uint64(columns[places[tree, node] // PLACE_UNIT]), row]
                nodes[tree] = node + node + np.uint64(value > thresholds[tree, node])
        for tree, node in enumerate(nodes):
            totals[row] += leaves[tree, node - np.uint64(width)]
    return totals


@kernel
def _real_forks(places: np.ndarray, thresholds: Singles, leaves: Singles) -> tuple[Records, Ints]:
    """The nodes that are not padding, each after its children, and where each tree's stop."""
    (trees, width), count = leaves.shape, 0
    forks, ends = np.empty(leaves.size, _FORK), np.empty(trees, np.int64)
    values = np.empty(2 * width, np.float32)  # of all the leaves below a node; NaN if they differ
    for tree in range(trees):
        values[width:] = leaves[tree]
        for node in range(width, 2 * width):
            while node > 1 and node % 2:
                left, right, node = values[node - 1], values[node], node // 2
                values[node] = left if left == right and node > 1 else np.nan
                if np.isnan(values[node]):
                    fork, count = forks[count], count + 1
                    fork["place"] = places[tree, node] // PLACE_UNIT
                    fork["kind"] = _LEFT_FORKS * np.isnan(left) + _RIGHT_FORKS * np.isnan(right)
                    fork["threshold"] = thresholds[tree, node]
                    fork["left"], fork["right"] = left, right
        ends[tree] = count
    return forks[:count].copy(), ends


@kernel
def _sweep(features: Singles, columns: Ints, forks: Records, ends: Ints, width: int) -> Floats:
    totals = np.zeros(features.shape[1])
    block, waiting = new_block(len(columns)), new_block(_depth(width))
    for start in range(0, features.shape[1], LANES):
        rows, first = fill_block(features, columns, start, block), 0
        for end in ends:
            leaf, depth = spread(0), 0  # that each transaction reaches below the last fork
            for fork in forks[first:end]:
                value, bar = load(block, fork["place"]), spread(fork["threshold"])
                if fork["kind"] == _LEFT_FORKS:
                    leaf = if_above(value, bar, spread(fork["right"]), leaf)
                elif fork["kind"] == _RIGHT_FORKS:
                    leaf = if_above(value, bar, leaf, spread(fork["left"]))
                elif fork["kind"]:
                    depth -= 1
                    leaf = if_above(value, bar, leaf, load(waiting, depth))
                else:
                    store(waiting, depth, leaf)
                    depth += 1
                    leaf = if_above(value, bar, spread(fork["right"]), spread(fork["left"]))
            store(waiting, 0, leaf)
            for row in range(rows):
                totals[np.uint64(start) + row] += waiting[0, row]
            first = end
    return totals


@kernel
def _depth(width: int) -> int:
    return round(math.log2(width))
