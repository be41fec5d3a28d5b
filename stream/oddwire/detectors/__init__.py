"""From features to a raw score. Detectors are plain arrays and kernels; training fits them.

A detector holds what is stored, and gives a `formula()` that scores. All keep one contract:
`score(features)` takes a row per feature and a column per transaction, changes nothing, and returns
one finite number per transaction. Higher is more anomalous, and a transaction's score does not
depend on its neighbours.
"""

from oddwire.detectors.boosted_trees import BoostedTrees
from oddwire.detectors.gaussian import Gaussian
from oddwire.detectors.isolation_forest import IsolationForest
from oddwire.detectors.network import Layer, Network
from oddwire.detectors.pca import Pca

Detector = Gaussian | Pca | IsolationForest | Network | BoostedTrees

__all__ = ["BoostedTrees", "Detector", "Gaussian", "IsolationForest", "Layer", "Network", "Pca"]
