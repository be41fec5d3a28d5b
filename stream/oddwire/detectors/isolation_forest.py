"""How few random splits it takes to set a transaction apart from normal ones."""

from oddwire.detectors.formula import BaseDetector
from oddwire.detectors.trees import LeafSum, Trees


class IsolationForest(BaseDetector, frozen=True, tag="isolation_forest"):
    trees: Trees
    """Their leaves add up to minus the mean path length, relative to that of an average point."""

    def formula(self) -> LeafSum:
        """The anomaly score of Liu, Ting and Zhou, between 0 and 1."""
        return self.trees.formula(as_power=True)
