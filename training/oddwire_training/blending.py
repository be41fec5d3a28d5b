"""Weighing the members, and placing the threshold and the guard."""

from itertools import product

import numpy as np
from msgspec.structs import replace

from oddwire.arrays import Floats
from oddwire.model.curve import Curve
from oddwire.model.ensemble import Ensemble, Member
from oddwire_training.calibration import recalibrate
from oddwire_training.precision import best_f1_threshold
from oddwire_training.study import Study

GUARD_LEVEL = 4.0
"""The guard alerts on at least one normal row in 10^4, a tenth of the default alert rate."""

_WITHOUT_LABELS = (9, 1, 10)
"""Gaussian, PCA, forest. On real tables, heavy tails mislead the first two more than the last."""
# The forest leads by default: its score is bounded, so a wild normal row cannot top the ranking.
_DETECTOR_MIXES = [
    *((1, 1, 4), (1, 1, 1), (4, 1, 1), (1, 4, 1), (4, 4, 1), (4, 1, 4), (1, 4, 4)),
    *((18, 1, 1), (1, 18, 1), (1, 1, 18)),
]
_SUPERVISED_SHARES = (0.85, 0.95, 0.7, 0.5, 0.2)
_SUPERVISED_MIXES: dict[int, list[tuple[int, ...]]] = {
    1: [(1,)],
    2: [(3, 1), (1, 1), (1, 3), (9, 1), (1, 9)],
}


def weigh(members: list[Member], held_out: Floats, study: Study | None) -> list[Member]:
    """Give every member but the guard a weight above zero. `study` is None without labels."""
    weights = _shares(_WITHOUT_LABELS)
    if study:
        terms = _terms(members, held_out)
        weights = _best([_shares(mix) for mix in _DETECTOR_MIXES], terms, study)
        if mixes := _SUPERVISED_MIXES.get(len(members) - len(weights) - 1):
            options = [
                np.concatenate([(1 - share) * weights, share * _shares(mix)])
                for share, mix in product(_SUPERVISED_SHARES, mixes)
            ]
            weights = _best(options, terms, study)
    return [replace(m, weight=float(w)) for m, w in zip(members, [*weights, 0], strict=True)]


def assemble(
    members: list[Member], held_out: Floats, study: Study, alert_rate: float | None
) -> tuple[Ensemble, float]:
    """The ensemble and its threshold: for an alert rate, or else for the best F1."""
    terms = _terms(members, held_out)
    total = np.array([member.weight for member in members]) @ terms
    blend = recalibrate(total[~study.fraud])
    if alert_rate:
        level = -float(np.log10(alert_rate))
        handicap = _handicap(level + 1, level)
    else:
        level = best_f1_threshold(blend(total), study.fraud, study.normal_weight)
        handicap = _handicap(min(level + 1, GUARD_LEVEL), level)
    final = recalibrate(np.maximum(blend(total), handicap(terms[-1]))[~study.fraud])
    threshold = level if alert_rate else float(final(np.array([level]))[0])
    return Ensemble(tuple(members), blend, handicap, final), threshold


def _handicap(guard_level: float, alert_level: float) -> Curve:
    """A tenth of the budget in the bulk, rising to meet the threshold at the guard's own level."""
    xs = np.array([guard_level - 5, guard_level - 0.5, guard_level])
    return Curve(xs, np.array([xs[0] - 1, xs[1] - 1, alert_level]), guard_level, 1.0)


def _terms(members: list[Member], held_out: Floats) -> Floats:
    return np.array([member.vote(raw) for member, raw in zip(members, held_out, strict=True)])


def _shares(mix: tuple[int, ...]) -> Floats:
    return np.array([part / sum(mix) for part in mix])


def _best(options: list[Floats], terms: Floats, study: Study) -> Floats:
    """The first option stands unless another beats it by more than noise would."""
    precisions = [study.precision_of(weights @ terms[: len(weights)]) for weights in options]
    precisions[0] += 0.25 / np.sqrt(study.frauds)
    return options[int(np.argmax(precisions))]
