"""Small dense networks, trained on labels."""

from typing import NamedTuple

import msgspec
import numpy as np

from oddwire.arrays import Floats, Ints, Singles, kernel
from oddwire.detectors.formula import BaseDetector
from oddwire.detectors.lanes import LANES, fill_block, new_block
from oddwire.detectors.linear import affine

INPUT_LIMIT = 12.0
"""Inputs are clipped to this, in training too: a network's answer far outside is arbitrary."""


class Layer(msgspec.Struct, frozen=True):
    weights: np.ndarray
    """A row per unit."""
    bias: np.ndarray


class MeanLogit(NamedTuple):
    columns: Ints
    weights: tuple[Singles, ...]
    """For each layer, those of all the folds."""
    bias: tuple[Singles, ...]

    def score(self, features: Singles) -> Floats:
        weights, bias, logits = self.weights, self.bias, np.zeros(features.shape[1])
        block, last = new_block(len(self.columns)), new_block(1)
        first, second = new_block(bias[0].shape[1]), new_block(bias[1].shape[1])
        for start in range(0, features.shape[1], LANES):
            rows = fill_block(features, self.columns, start, block)
            _clip(block, rows, np.float32(-INPUT_LIMIT), np.float32(INPUT_LIMIT))
            for fold in range(len(bias[0])):
                affine(block, weights[0][fold], bias[0][fold], first)
                _clip(first, rows, np.float32(0), np.float32(np.inf))
                affine(first, weights[1][fold], bias[1][fold], second)
                _clip(second, rows, np.float32(0), np.float32(np.inf))
                affine(second, weights[2][fold], bias[2][fold], last)
                for row in range(rows):
                    logits[np.uint64(start) + row] += last[0, row]
        return logits / len(bias[0])


class Network(BaseDetector, frozen=True, tag="network"):
    columns: np.ndarray
    folds: tuple[tuple[Layer, Layer, Layer], ...]
    """One network per cross-fitting fold: two ReLU layers and a linear output."""

    def formula(self) -> MeanLogit:
        """The log odds of fraud, averaged over the folds."""
        depths = list(zip(*self.folds, strict=True))
        weights = tuple(np.stack([layer.weights for layer in depth]) for depth in depths)
        bias = tuple(np.stack([layer.bias for layer in depth]) for depth in depths)
        return MeanLogit(self.columns, weights, bias)


@kernel
def _clip(block: Singles, rows: np.uint64, low: np.float32, high: np.float32) -> None:
    for unit in range(len(block)):
        for row in range(rows):
            block[unit, row] = min(max(block[unit, row], low), high)
