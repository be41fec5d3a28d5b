"""Gradient-boosted trees, trained on labels."""

import msgspec

from oddwire.arrays import Floats, Singles
from oddwire.detectors.trees import Trees


class BoostedTrees(msgspec.Struct, frozen=True, tag="boosted_trees"):
    trees: Trees
    baseline: float

    def score(self, features: Singles) -> Floats:
        """The log odds of fraud."""
        return self.trees.total(features) + self.baseline
