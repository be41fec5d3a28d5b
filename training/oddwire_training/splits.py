"""Which rows are kept back for the test, and the folds into which the others fall."""

import numpy as np

from oddwire.arrays import Flags, Floats, Ints

FOLDS = 4
"""Each fold validates what the other three fit: 60% and 20% of the rows, beside a test of 20%."""

TEST = -1
_FRAUDS_PER_TEST_SHARE = 2.5


def by_time(times: Floats, test_share: float) -> Ints:
    """Each row's fold, or TEST for the latest rows."""
    order = np.argsort(np.nan_to_num(times, nan=-np.inf), kind="stable")
    folds = np.empty(len(times), np.int64)
    folds[order] = _in_turn(len(times), test_share)
    return folds


def at_random(fraud: Flags, test_share: float, rng: np.random.Generator) -> Ints:
    """Frauds are few, so the test gets more of them: half, beside 20% of the normal rows."""
    folds = np.empty(len(fraud), np.int64)
    fraud_share = max(test_share, min(0.5, test_share * _FRAUDS_PER_TEST_SHARE))
    for rows, share in ((~fraud, test_share), (fraud, fraud_share)):
        folds[rows] = rng.permutation(_in_turn(int(rows.sum()), share))
    return folds


def _in_turn(rows: int, test_share: float) -> Ints:
    kept = rows - round(rows * test_share)
    return np.concatenate([np.arange(kept) * FOLDS // max(kept, 1), np.full(rows - kept, TEST)])
