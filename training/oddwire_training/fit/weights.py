"""Weighing the parts of a detector's score, such as its trees, by how well each tells fraud apart.

The parts themselves are fitted on normal rows, and no weight is negative. So labels only choose
which ways of being unusual count, as feature selection does, but by degrees.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from oddwire.arrays import Flags, Floats, Ints, Singles
from oddwire_training.splits import FOLDS
from oddwire_training.study import Study

_MOST_OF_A_KIND = 3000
_MOST_STEPS = 100


def weigh_parts(
    parts_of: Callable[[Ints], Singles], unweighted: Floats, study: Study, penalty: float
) -> list[Floats]:
    """Weights that add up to 1: for each fold as fitted on the others, and last from all rows.

    `parts_of` gives a row per part for some of the study's rows. `penalty` evens the weights out.
    """
    rows, counts = _telling_rows(unweighted, study.fraud)
    parts, fraud = parts_of(rows), study.fraud[rows]
    return [
        _logistic(parts.compress(used, axis=1), fraud[used], counts[used], penalty)
        for used in (study.folds[rows] != fold for fold in range(FOLDS + 1))
    ]


def _telling_rows(scores: Floats, fraud: Flags) -> tuple[Ints, Floats]:
    """Frauds, the highest normal rows and a sample of the rest; and how many each stands for."""
    normal = np.flatnonzero(~fraud)
    normal = normal[np.argsort(-scores[normal], kind="stable")]
    rows, counts = [], []
    for kind in (np.flatnonzero(fraud), normal[:_MOST_OF_A_KIND], normal[_MOST_OF_A_KIND:]):
        step = len(kind) // (_MOST_OF_A_KIND + 1) + 1
        rows.append(kind[::step])
        counts.append(np.full(len(rows[-1]), float(step)))
    return np.concatenate(rows), np.concatenate(counts)


def _logistic(parts: Singles, fraud: Flags, counts: Floats, penalty: float) -> Floats:
    """A logistic regression without negative weights, which scikit-learn does not offer."""
    centred = parts - np.median(parts, axis=1, keepdims=True)

    def loss(guess: Floats) -> tuple[float, Floats]:
        weights = guess[1:]
        logits = guess[0] + weights.astype(np.float32) @ centred
        errors = counts * (expit(logits) - fraud)
        value = counts @ (np.logaddexp(0, logits) - fraud * logits)
        slopes = centred @ errors.astype(np.float32) + penalty * weights
        return value + penalty * (weights @ weights) / 2, np.append(errors.sum(), slopes)

    start = np.append(np.log(counts[fraud].sum() / counts.sum()), np.zeros(len(parts)))
    bounds = [(None, None), *[(0, None)] * len(parts)]
    weights = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": _MOST_STEPS}).x[1:]
    return weights / weights.sum() if weights.any() else np.full(len(parts), 1 / len(parts))
