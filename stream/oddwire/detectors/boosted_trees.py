"""Gradient-boosted trees, trained on labels."""

from oddwire.detectors.formula import BaseDetector
from oddwire.detectors.trees import LeafSum, Trees


class BoostedTrees(BaseDetector, frozen=True, tag="boosted_trees"):
    trees: Trees
    baseline: float

    def formula(self) -> LeafSum:
        """The log odds of fraud."""
        return self.trees.formula(self.baseline)
