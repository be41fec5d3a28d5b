"""The isolation forest."""

from typing import Any

import numpy as np
import sklearn.ensemble

from oddwire.arrays import Floats, Ints, Singles
from oddwire.detectors import IsolationForest
from oddwire.detectors.trees import Trees
from oddwire_training.fit.padding import Nodes, padded
from oddwire_training.fit.weights import weigh_parts
from oddwire_training.study import Study

TREES = 100

_GROWN_TO_CHOOSE_FROM = 400
_PENALTY = 100.0


def fit_forest(
    features: Singles, columns: Ints, rows: Ints, seed: int, trees: int = TREES
) -> tuple[IsolationForest, Floats]:
    """Fit on `rows`. Also scores every transaction by those trees alone that never saw it."""
    grove, equal = _Grove(features, columns, rows, seed, trees), np.ones(trees)
    return grove.forest(equal), grove.unseen(equal)


def fit_weighted_forest(
    features: Singles, columns: Ints, study: Study, seed: int
) -> tuple[IsolationForest, Floats]:
    """The trees that best isolate fraud, out of more grown on normal rows; out-of-fold scores."""
    grove = _Grove(features, columns, np.flatnonzero(~study.fraud), seed, _GROWN_TO_CHOOSE_FROM)
    unweighted = grove.forest(_heaviest(np.ones(_GROWN_TO_CHOOSE_FROM))).score(features)
    *by_fold, whole = map(_heaviest, weigh_parts(grove.shortness, unweighted, study, _PENALTY))
    return grove.forest(whole), np.choose(study.folds, list(map(grove.unseen, by_fold)))


def _heaviest(weights: Floats) -> Floats:
    kept = weights.copy()
    kept[np.argsort(-weights, kind="stable")[TREES:]] = 0
    return kept


class _Grove:
    """Trees from which forests are made. A tree of weight 0 is left out."""

    def __init__(self, features: Singles, columns: Ints, rows: Ints, seed: int, trees: int) -> None:
        fitted = sklearn.ensemble.IsolationForest(n_estimators=trees, random_state=seed)
        fitted.fit(features[np.ix_(columns, rows)].T)
        self._features, self._all = features, export_forest(fitted, columns).trees
        self._seen = [rows[sample] for sample in fitted.estimators_samples_]

    def forest(self, weights: Floats) -> IsolationForest:
        kept = np.flatnonzero(weights)
        return IsolationForest(self._trees(kept, weights[kept] / weights.mean()))

    def shortness(self, rows: Ints) -> Singles:
        """Minus each tree's path length, in units of their spread."""
        some = self._features.take(rows, axis=1)
        lengths = np.array([self._alone(tree, some) for tree in range(len(self._seen))], np.float32)
        return lengths / (lengths.std() or 1)

    def unseen(self, weights: Floats) -> Floats:
        whole = self.forest(weights).trees.total(self._features)
        total, voting = whole.copy(), np.ones(len(whole))
        for tree in np.flatnonzero(weights).tolist():
            seen = self._seen[tree]
            own = self._alone(tree, self._features.take(seen, axis=1))
            total[seen] -= own * weights[tree] / weights.mean()
            voting[seen] -= weights[tree] / weights.sum()
        # In a small table every tree has seen nearly every row.
        return np.exp2(np.divide(total, voting, out=whole, where=voting >= 0.5))

    def _alone(self, tree: int, features: Singles) -> Floats:
        return self._trees(np.array([tree]), np.ones(1)).total(features)

    def _trees(self, kept: Ints, factors: Floats) -> Trees:
        every = self._all
        leaves = (every.leaves[kept] * factors[:, None]).astype(np.float32)
        return Trees(every.columns, every.places[kept], every.thresholds[kept], leaves)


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
