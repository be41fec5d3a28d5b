"""The boosted trees."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from oddwire.arrays import Flags, Floats, Ints, Singles
from oddwire.detectors import BoostedTrees
from oddwire_training.fit.linear import cross_fitted
from oddwire_training.fit.padding import Nodes, padded
from oddwire_training.splits import FOLDS
from oddwire_training.study import Study

DEPTH = 2
TREES = 400

_QUANTILES = np.linspace(0, 1, 65)


def fit_boosting(
    features: Singles, columns: Ints, study: Study, seed: int
) -> tuple[BoostedTrees, Floats]:
    """Trees fitted on all rows, and out-of-fold scores."""
    chosen = features[columns]

    def fit(held: Flags) -> BoostedTrees:
        fraud = study.fraud[~held]
        edges = [bin_edges(values[~held], fraud) for values in chosen]
        # A thread each: OpenMP's own spin for each other, and crawl on a busy machine.
        with threadpool_limits(1, "openmp"):
            fitted = _classifier(seed).fit(binned(chosen, edges)[~held], fraud)
        return export_boosting(fitted, columns, edges)

    held = [study.folds == fold for fold in range(FOLDS)]
    with ThreadPoolExecutor(FOLDS) as pool:
        whole, *folds = pool.map(fit, [np.zeros_like(study.fraud), *held])
    return whole, cross_fitted(folds, features, study.folds)


def bin_edges(values: Singles, fraud: Flags) -> Floats:
    """Frauds place half of them. Quantiles of all rows would put the whole tail in one bin."""
    quantiles = [np.quantile(values[kind], _QUANTILES) for kind in (fraud, ~fraud)]
    return np.unique(np.array(quantiles, np.float64))


def binned(features: Singles, edges: list[Floats]) -> np.ndarray:
    """A row per transaction. A value is in bin k, or a lower one, if it is at most edge k."""
    pairs = zip(edges, features, strict=True)
    return np.column_stack([own.searchsorted(values).astype(np.uint8) for own, values in pairs])


def _classifier(seed: int) -> Any:
    # Without the L2 term, a leaf of a few frauds among many normal rows takes a wild first step.
    # No early stopping: the ranking goes on improving after the loss has levelled off.
    return HistGradientBoostingClassifier(
        learning_rate=0.1,
        max_iter=TREES,
        max_depth=DEPTH,
        min_samples_leaf=10,
        l2_regularization=1.0,
        max_features=0.3,
        early_stopping=False,
        random_state=seed,
    )


def export_boosting(fitted: Any, columns: Ints, edges: list[Floats]) -> BoostedTrees:
    """scikit-learn has no public view of these trees; a test holds this to its predictions."""
    trees = []
    for (predictor,) in fitted._predictors:
        nodes = predictor.nodes
        itself, is_leaf = np.arange(len(nodes)), nodes["is_leaf"] == 1
        left, right = (np.where(is_leaf, itself, nodes[side]) for side in ("left", "right"))
        splits = zip(nodes["feature_idx"], nodes["num_threshold"].astype(int), strict=True)
        thresholds = np.array([edges[feature][last_left] for feature, last_left in splits])
        trees.append(Nodes(left, right, nodes["feature_idx"], thresholds, nodes["value"]))
    depth = max(predictor.get_max_depth() for (predictor,) in fitted._predictors)
    return BoostedTrees(padded(trees, depth, columns), float(fitted._baseline_prediction.item()))
