"""The isolation forest."""

from typing import Any

import numpy as np
import sklearn.ensemble

from oddwire.arrays import Floats, Ints, Singles
from oddwire.detectors import IsolationForest
from oddwire.detectors.trees import Trees
from oddwire_training.fit.padding import Nodes, padded

TREES = 100


def fit_forest(
    features: Singles, columns: Ints, rows: Ints, seed: int, trees: int = TREES
) -> tuple[IsolationForest, Floats]:
    """Fit on `rows`. Also scores every transaction by those trees alone that never saw it."""
    fitted = sklearn.ensemble.IsolationForest(n_estimators=trees, random_state=seed)
    fitted.fit(features[np.ix_(columns, rows)].T)
    forest = export_forest(fitted, columns)
    whole = forest.trees
    total, voters = whole.total(features), np.full(features.shape[1], trees)
    for tree, sample in enumerate(fitted.estimators_samples_):
        one = slice(tree, tree + 1)
        alone = Trees(columns, whole.places[one], whole.thresholds[one], whole.leaves[one])
        total[rows[sample]] -= alone.total(features.take(rows[sample], axis=1))
        voters[rows[sample]] -= 1
    # In a small table every tree has seen nearly every row.
    unseen = np.exp2(total * trees / np.maximum(voters, 1))
    return forest, np.where(voters >= trees // 2, unseen, forest.score(features))


def export_forest(fitted: Any, columns: Ints) -> IsolationForest:
    trees = [estimator.tree_ for estimator in fitted.estimators_]
    scale = -1 / (len(trees) * _average_path(np.array([fitted.max_samples_]))[0])
    nodes = []
    for tree in trees:
        itself, is_leaf = np.arange(tree.node_count), tree.children_left < 0
        path = tree.compute_node_depths() - 1 + _average_path(tree.n_node_samples)
        left = np.where(is_leaf, itself, tree.children_left)
        right = np.where(is_leaf, itself, tree.children_right)
        nodes.append(Nodes(left, right, tree.feature, tree.threshold, path * scale))
    return IsolationForest(padded(nodes, max(tree.max_depth for tree in trees), columns))


def _average_path(sizes: Ints) -> Floats:
    """The mean depth at which a tree grown on this many points would isolate one."""
    n = np.maximum(sizes, 2)
    return np.where(sizes > 2, 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n, sizes - 1.0)
