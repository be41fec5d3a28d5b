"""Small dense networks, trained on labels."""

from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from oddwire.arrays import Floats, Ints, Singles, kernel
from oddwire.detectors.lanes import LANES, fill_block, new_block
from oddwire.detectors.linear import affine

INPUT_LIMIT = 12.0
"""Inputs are clipped to this, in training too: a network's answer far outside is arbitrary."""


class Layer(msgspec.Struct, frozen=True):
    weights: np.ndarray
    """A row per unit."""
    bias: np.ndarray


class Network(msgspec.Struct, frozen=True, dict=True, tag="network"):
    columns: np.ndarray
    folds: tuple[tuple[Layer, Layer, Layer], ...]
    """One network per cross-fitting fold: two ReLU layers and a linear output."""

    @cached_property
    def _stacked(self) -> tuple[Singles, ...]:
        return tuple(
            np.stack([getattr(layers[depth], part) for layers in self.folds])
            for depth in range(3)
            for part in ("weights", "bias")
        )

    def score(self, features: Singles) -> Floats:
        """The log odds of fraud, averaged over the folds."""
        return _mean_logit(features, self.columns, self._stacked)


@kernel
def _mean_logit(features: Singles, columns: Ints, stacked: Any) -> Floats:
    weights1, bias1, weights2, bias2, weights3, bias3 = stacked
    logits = np.zeros(features.shape[1])
    block, last = new_block(len(columns)), new_block(1)
    first, second = new_block(bias1.shape[1]), new_block(bias2.shape[1])
    for start in range(0, features.shape[1], LANES):
        rows = fill_block(features, columns, start, block)
        _clip(block, rows, np.float32(-INPUT_LIMIT), np.float32(INPUT_LIMIT))
        for fold in range(len(bias1)):
            affine(block, weights1[fold], bias1[fold], first)
            _clip(first, rows, np.float32(0), np.float32(np.inf))
            affine(first, weights2[fold], bias2[fold], second)
            _clip(second, rows, np.float32(0), np.float32(np.inf))
            affine(second, weights3[fold], bias3[fold], last)
            for row in range(rows):
                logits[np.uint64(start) + row] += last[0, row]
    return logits / len(bias1)


@kernel
def _clip(block: Singles, rows: np.uint64, low: np.float32, high: np.float32) -> None:
    for unit in range(len(block)):
        for row in range(rows):
            block[unit, row] = min(max(block[unit, row], low), high)
