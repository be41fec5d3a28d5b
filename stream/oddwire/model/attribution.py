"""Which features lift a score, found by asking the ensemble itself about variants of a row.

A group of features' effect is the mean of two changes in the score: when it alone is made usual,
and when it alone is unusual. This explains every kind of detector in the same way. Only the
groups furthest from usual are tried.
"""

from typing import NamedTuple

import numpy as np

from oddwire.arrays import Floats, Ints, Singles, kernel
from oddwire.bundles import Bundle
from oddwire.features.encoder import Plan, encode
from oddwire.model.ensemble import Packed, opinions

MOST_REASONS = 3
_CANDIDATES = 8


class Inquiry(NamedTuple):
    plan: Plan
    ensemble: Bundle[Packed]
    usual: Singles
    usual_score: float
    owners: Ints
    """The source that each feature speaks for."""
    group_of: Ints


@kernel
def attribute(inquiry: Bundle[Inquiry], measurements: Floats) -> tuple[Ints, Floats]:
    """For each row, its most telling sources and their shares."""
    plan, ensemble, usual, usual_score, owners, group_of = inquiry.contents
    variants, leaders, away = _variants_of(encode(plan, measurements), usual, group_of)
    return _top_shares(opinions(ensemble, variants)[1][-1], usual_score, owners, leaders, away)


@kernel
def _variants_of(features: Singles, usual: Singles, group_of: Ints) -> tuple[Singles, Ints, Floats]:
    """For each transaction: itself, then each candidate group alone, and all but that group.

    Also each candidate's furthest feature, and how far that is from usual.
    """
    rows, groups = features.shape[1], group_of.max() + 1
    tried = min(groups, _CANDIDATES)
    variants = np.empty((len(usual), rows * (2 * tried + 1)), np.float32)
    leaders, away = np.empty((rows, tried), np.int64), np.empty((rows, tried))
    for row in range(rows):
        furthest, leader = np.full(groups, -1.0), np.zeros(groups, np.int64)
        for feature, group in enumerate(group_of):
            distance = abs(features[feature, row] - usual[feature])
            if distance > furthest[group]:
                furthest[group], leader[group] = distance, feature
        first = row * (2 * tried + 1)
        for feature in range(len(usual)):
            variants[feature, first] = features[feature, row]
        for place in range(tried):
            group = furthest.argmax()
            leaders[row, place], away[row, place] = leader[group], furthest[group]
            furthest[group] = -1.0
            for feature in range(len(usual)):
                own, other = features[feature, row], usual[feature]
                alone, without = (own, other) if group_of[feature] == group else (other, own)
                variants[feature, first + 2 * place + 1] = alone
                variants[feature, first + 2 * place + 2] = without
    return variants, leaders, away


@kernel
def _top_shares(
    scores: Floats, usual: float, owners: Ints, leaders: Ints, away: Floats
) -> tuple[Ints, Floats]:
    rows, tried = leaders.shape
    top = np.empty((rows, min(tried, MOST_REASONS)), np.int64)
    shares, effects = np.empty(top.shape), np.empty(tried)
    for row in range(rows):
        first = row * (2 * tried + 1)
        for place in range(tried):
            alone, without = scores[first + 2 * place + 1], scores[first + 2 * place + 2]
            effect = alone - usual + scores[first] - without
            tie_break = 1e-9 * away[row, place] + 1e-18
            effects[place] = max(effect, 0.0) + tie_break
        total = effects.sum()
        for rank in range(top.shape[1]):
            place = int(effects.argmax())
            top[row, rank] = owners[leaders[row, place]]
            shares[row, rank] = np.floor(effects[place] / total * 1000) / 1000
            effects[place] = -1.0
    return top, shares
