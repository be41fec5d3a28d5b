"""The rows that fitting looks at: the non-test rows, or a sample where there are very many."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddwire.arrays import Flags, Floats, Ints, Singles
from oddwire_training.dataset import Dataset
from oddwire_training.precision import average_precision
from oddwire_training.splits import FOLDS, TEST

_MOST_NORMALS = 250_000
_MOST_CELLS = 15_000_000
_MOST_FRAUDS = 20_000


@dataclass(frozen=True)
class Study:
    rows: Ints
    """Positions in the dataset."""
    measurements: Floats
    fraud: Flags
    """Without labels, every row is taken as normal."""
    folds: Ints
    normal_weight: float = 1.0
    """How many normal rows each one stands for, relative to frauds."""

    @classmethod
    def of(cls, data: Dataset, rng: np.random.Generator) -> "Study":
        labelled = ~np.isnan(data.labels)
        rows = np.flatnonzero((data.folds != TEST) & (labelled | ~labelled.any()))
        fraud = data.labels[rows] == 1
        most = min(_MOST_NORMALS, _MOST_CELLS // data.measurements.shape[1])
        kept, weight = _sample(fraud, most, _MOST_FRAUDS, rng)
        weight *= data.normal_weight(rows)
        rows, fraud = rows[kept], fraud[kept]
        # Each class is dealt again, in the same order, so that no fold is left without frauds.
        # A random split that has it in every fold stands, since that keeps copies together.
        folds = data.folds[rows]
        for group in (fraud, ~fraud):
            if data.split == "time" or len(np.unique(folds[group])) < FOLDS:
                rank = np.argsort(np.argsort(folds[group], kind="stable"))
                folds[group] = rank * FOLDS // max(len(rank), 1)
        return cls(rows, data.measurements[rows], fraud, folds, weight)

    def at_most(self, normals: int, frauds: int, rng: np.random.Generator) -> "Study":
        kept, weight = _sample(self.fraud, normals, frauds, rng)
        return Study(
            self.rows[kept],
            self.measurements[kept],
            self.fraud[kept],
            self.folds[kept],
            self.normal_weight * weight,
        )

    @cached_property
    def frauds(self) -> int:
        return int(self.fraud.sum())

    def precision_of(self, scores: Floats | Singles) -> float:
        return average_precision(scores, self.fraud, self.normal_weight)


def _sample(
    fraud: Flags, normals: int, frauds: int, rng: np.random.Generator
) -> tuple[Ints, float]:
    kept, shares = [], []
    for rows, most in ((np.flatnonzero(~fraud), normals), (np.flatnonzero(fraud), frauds)):
        kept.append(rng.choice(rows, most, replace=False) if len(rows) > most else rows)
        shares.append(min(most / max(len(rows), 1), 1.0))
    return np.sort(np.concatenate(kept)), shares[1] / shares[0]
