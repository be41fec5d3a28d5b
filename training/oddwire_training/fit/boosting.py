"""The boosted trees."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from oddwire.arrays import Floats, Ints, Singles
from oddwire.detectors import BoostedTrees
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
    held_out, sizes = np.empty(len(inputs)), []
    for fold in range(FOLDS):
        held = study.folds == fold
        fitted = _classifier(seed, MOST_TREES, stop_early=True)
        fitted.fit(inputs[~held], study.fraud[~held], X_val=inputs[held], y_val=study.fraud[held])
        held_out[held] = export_boosting(fitted, columns).score(features.compress(held, axis=1))
        sizes.append(fitted.n_iter_)
    trees = max(round(float(np.mean(sizes))), _FEWEST_TREES)
    fitted = _classifier(seed, trees, stop_early=False).fit(inputs, study.fraud)
    return export_boosting(fitted, columns), held_out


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
