"""Whether the network learnt its training rows by heart."""

from dataclasses import astuple, dataclass

import numpy as np

from oddwire_training.fit.network import Epoch

_WIDEST_RECALL_GAP = 0.1
_WIDEST_LOSS_GAP = 0.05
"""A quarter of the loss of a network that knows nothing."""


@dataclass(frozen=True)
class Learning:
    folds: list[list[Epoch]]

    @property
    def restored_at(self) -> list[int]:
        """Each fold's epoch of least validation loss, from 0. Later ones are not in the model."""
        return [int(np.argmin([epoch.validation_loss for epoch in fold])) for fold in self.folds]

    @property
    def restored(self) -> Epoch:
        """The mean over the folds."""
        epochs = [astuple(fold[at]) for fold, at in zip(self.folds, self.restored_at, strict=True)]
        return Epoch(*np.mean(epochs, axis=0).tolist())

    @property
    def overfitted(self) -> bool:
        epoch = self.restored
        loss_gap = epoch.validation_loss - epoch.loss
        recall_gap = epoch.recall - epoch.validation_recall
        return recall_gap > _WIDEST_RECALL_GAP or loss_gap > _WIDEST_LOSS_GAP
