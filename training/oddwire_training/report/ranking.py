"""How well scores rank frauds before normal rows."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from oddwire.arrays import Flags, Floats, Ints
from oddwire_training.outcome import Truth
from oddwire_training.precision import average_precision

_RESAMPLES = 1000
_MOST_RESAMPLED = 5_000_000
_CURVE_POINTS = 400


@dataclass(frozen=True)
class Ranking:
    """How well one score orders frauds before normal rows. It needs some of each."""

    average_precision: float
    roc_auc: float
    recall_precision: Floats
    """Two rows: the curve's x and y."""
    roc: Floats

    @classmethod
    def of(cls, scores: Floats, truth: Truth) -> "Ranking":
        frauds, normals = _tally(scores, truth.fraud)
        places = np.tile(-np.arange(len(frauds)), 2)
        labels = np.repeat([1, 0], len(frauds))
        weights = np.concatenate([frauds, normals * truth.normal_weight])
        precision, recall, _ = precision_recall_curve(labels, places, sample_weight=weights)
        return cls(
            average_precision(scores, truth.fraud, truth.normal_weight),
            float(roc_auc_score(labels, places, sample_weight=weights)),
            _thinned(recall, precision),
            _thinned(*roc_curve(labels, places, sample_weight=weights)[:2]),
        )


def average_precision_interval(scores: Floats, truth: Truth) -> tuple[float, float]:
    """The middle 95% of a bootstrap that resamples frauds and normal rows, each among their own."""
    tallies, rng = _tally(scores, truth.fraud), np.random.default_rng(0)
    resamples = int(np.clip(_MOST_RESAMPLED // len(tallies[0]), 100, _RESAMPLES))
    precisions = []
    for _ in range(resamples):
        frauds, normals = (rng.multinomial(t.sum(), t / t.sum()) for t in tallies)
        caught, false = frauds.cumsum(), normals.cumsum() * truth.normal_weight
        precisions.append(np.average(caught / np.maximum(caught + false, 1), weights=frauds))
    low, high = np.quantile(precisions, [0.025, 0.975])
    return float(low), float(high)


def _tally(scores: Floats, fraud: Flags) -> tuple[Ints, Ints]:
    """Frauds and normal rows at and between the frauds' scores, highest first.

    That is all a ranking measure can see, and it is short however many normal rows there are.
    """
    levels = np.unique(scores[fraud])
    edges = np.column_stack([levels, np.nextafter(levels, np.inf)]).ravel()
    frauds, normals = (
        np.diff(np.searchsorted(np.sort(group), edges), prepend=0, append=len(group))[::-1]
        for group in (scores[fraud], scores[~fraud])
    )
    return frauds, normals


def _thinned(xs: Floats, ys: Floats) -> Floats:
    kept = np.unique(np.linspace(0, len(xs) - 1, _CURVE_POINTS).round().astype(np.int64))
    return np.array([xs[kept], ys[kept]])
