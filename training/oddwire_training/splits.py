"""Which rows are kept back for the test, and the folds into which the others fall."""

import numpy as np
import polars as pl

from oddwire.arrays import Flags, Floats, Ints

FOLDS = 4
"""Each fold validates what the other three fit: 60% and 20% of the rows, beside a test of 20%."""

TEST = -1
_FRAUDS_PER_TEST_SHARE = 2.5
_MOST_COPIES = 10
"""A row that occurs more often is a common kind of payment, which every fold should have."""


def by_time(times: Floats, test_share: float) -> Ints:
    """Each row's fold, or TEST for the latest rows."""
    order = np.argsort(np.nan_to_num(times, nan=-np.inf), kind="stable")
    folds = np.empty(len(times), np.int64)
    folds[order] = _in_turn(len(times), test_share)
    return folds


def at_random(fraud: Flags, originals: Ints, test_share: float, rng: np.random.Generator) -> Ints:
    """Frauds are few, so the test gets more of them: half, beside 20% of the normal rows."""
    folds, drawn = np.empty(len(fraud), np.int64), originals == np.arange(len(fraud))
    fraud_share = max(test_share, min(0.5, test_share * _FRAUDS_PER_TEST_SHARE))
    for kind, share in ((drawn & ~fraud, test_share), (drawn & fraud, fraud_share)):
        folds[kind] = rng.permutation(_in_turn(int(kind.sum()), share))
    return folds[originals]  # a copy in another fold would give its original away


def originals_of(rows: pl.DataFrame, fraud: Flags) -> Ints:
    """The row that each one copies, or itself."""
    _, first, kind, counts = np.unique(
        rows.hash_rows().to_numpy(), return_index=True, return_inverse=True, return_counts=True
    )
    common = counts[kind] > _MOST_COPIES
    if 2 * common[~fraud].sum() < (~fraud).sum():
        common &= ~fraud  # where payments seldom look alike, these frauds were oversampled
    return np.where(common, np.arange(rows.height), first[kind])


def _in_turn(rows: int, test_share: float) -> Ints:
    kept = rows - round(rows * test_share)
    return np.concatenate([np.arange(kept) * FOLDS // max(kept, 1), np.full(rows - kept, TEST)])
