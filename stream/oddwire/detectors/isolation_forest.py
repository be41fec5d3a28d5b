"""How few random splits it takes to set a transaction apart from normal ones."""

import msgspec
import numpy as np

from oddwire.arrays import Floats, Singles
from oddwire.detectors.trees import Trees


class IsolationForest(msgspec.Struct, frozen=True, tag="isolation_forest"):
    trees: Trees
    """Their leaves add up to minus the mean path length, relative to that of an average point."""

    def score(self, features: Singles) -> Floats:
        """The anomaly score of Liu, Ting and Zhou, between 0 and 1."""
        return np.exp2(self.trees.total(features))
