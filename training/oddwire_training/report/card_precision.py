"""Precision as investigators meet it: they can look into so many cards a day."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddwire.arrays import Flags, Floats
from oddwire.features.values import DAY_S

CARDS_PER_DAY = 100


def card_precision_at(
    scores: Floats, fraud: Flags, cards: NDArray[Any], times_s: Floats, k: int = CARDS_PER_DAY
) -> float:
    """The share of defrauded cards among each UTC day's top `k`, averaged over the days.

    A card ranks by its highest score of the day, and is left out once it has been caught. On a day
    with fewer than `k` cards, the empty places count as misses.
    """
    _, codes = np.unique(cards, return_inverse=True)
    days = times_s // DAY_S
    order = np.lexsort((-scores, days))
    caught, hits = np.zeros(codes.max() + 1, np.bool_), []
    for rows in np.split(order, np.flatnonzero(np.diff(days[order])) + 1):
        rows = rows[~caught[codes[rows]]]
        _, best_places = np.unique(codes[rows], return_index=True)
        top = codes[rows[np.sort(best_places)[:k]]]
        found = np.intersect1d(top, codes[rows[fraud[rows]]])
        caught[found] = True
        hits.append(len(found))
    return float(np.mean(hits) / k)
