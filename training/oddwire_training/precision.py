"""Measures of a ranking, quick enough to try hundreds of candidates."""

import numpy as np

from oddwire.arrays import Flags, Floats, Ints, Singles


def average_precision(scores: Floats | Singles, fraud: Flags, normal_weight: float = 1.0) -> float:
    """As scikit-learn defines it. Each normal row stands for `normal_weight` of them."""
    _, caught, false = _at_each_fraud(scores, fraud)
    return float(np.mean(caught / (caught + normal_weight * false)))


def recall_at(scores: Floats, fraud: Flags, false_positive_rate: float) -> float:
    _, _, false = _at_each_fraud(scores, fraud)
    return float(np.mean(false <= false_positive_rate * (~fraud).sum()))


def best_f1_threshold(scores: Floats, fraud: Flags, normal_weight: float = 1.0) -> float:
    """Halfway between the last fraud worth catching and the next row below it."""
    frauds, caught, false = _at_each_fraud(scores, fraud)
    last = frauds[np.argmax(caught / (caught + normal_weight * false + len(frauds)))]
    below = scores[scores < last]
    return float((last + below.max()) / 2 if len(below) else last)


def _at_each_fraud(scores: Floats | Singles, fraud: Flags) -> tuple[Floats, Ints, Ints]:
    """The frauds' scores, and how many frauds and normal rows score at least as high as each."""
    frauds, normals = np.sort(scores[fraud]), np.sort(scores[~fraud])
    caught = len(frauds) - np.searchsorted(frauds, frauds)
    false = len(normals) - np.searchsorted(normals, frauds)
    return frauds.astype(np.float64), caught, false
