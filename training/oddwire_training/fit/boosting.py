"""The boosted trees."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from oddwire.arrays import Floats, Ints, Singles
from oddwire.detectors import BoostedTrees
from oddwire_training.fit.linear import cross_fitted
from oddwire_training.fit.padding import Nodes, padded
from oddwire_training.splits import FOLDS
from oddwire_training.study import Study

DEPTH = 4
MOST_TREES = 200
_FEWEST_TREES = 30


def fit_boosting(
    features: Singles, columns: Ints, study: Study, seed: int
) -> tuple[BoostedTrees, Floats]:
    """Trees fitted on all rows, and out-of-fold scores. The folds decide how many trees to grow."""
    inputs = features[columns].T

    def fit(fold: int | None, trees: int = MOST_TREES) -> Any:
        held = study.folds == fold
        watched = {} if fold is None else {"X_val": inputs[held], "y_val": study.fraud[held]}
        # A thread each: OpenMP's own spin for each other, and crawl on a busy machine.
        with threadpool_limits(1, "openmp"):
            classifier = _classifier(seed, trees, stop_early=fold is not None)
            return classifier.fit(inputs[~held], study.fraud[~held], **watched)

    with ThreadPoolExecutor(FOLDS) as pool:
        folds = list(pool.map(fit, range(FOLDS)))
    held_out = cross_fitted((export_boosting(f, columns) for f in folds), features, study.folds)
    trees = max(round(float(np.mean([fitted.n_iter_ for fitted in folds]))), _FEWEST_TREES)
    return export_boosting(fit(None, trees), columns), held_out


def _classifier(seed: int, trees: int, stop_early: bool) -> Any:
    # Without the L2 term, a leaf of a few frauds among many normal rows takes a wild first step.
    return HistGradientBoostingClassifier(
        learning_rate=0.1,
        max_iter=trees,
        max_depth=DEPTH,
        min_samples_leaf=10,
        l2_regularization=10.0,
        max_features=0.5,
        early_stopping=stop_early,
        n_iter_no_change=20,
        random_state=seed,
    )


def export_boosting(fitted: Any, columns: Ints) -> BoostedTrees:
    """scikit-learn has no public view of these trees; a test holds this to its predictions."""
    trees = []
    for (predictor,) in fitted._predictors:
        nodes = predictor.nodes
        itself, is_leaf = np.arange(len(nodes)), nodes["is_leaf"] == 1
        left, right = (np.where(is_leaf, itself, nodes[side]) for side in ("left", "right"))
        trees.append(
            Nodes(left, right, nodes["feature_idx"], nodes["num_threshold"], nodes["value"])
        )
    depth = max(predictor.get_max_depth() for (predictor,) in fitted._predictors)
    return BoostedTrees(padded(trees, depth, columns), float(fitted._baseline_prediction.item()))
