"""What is remembered of a card, and how one payment changes it.

The layout and the update depend on no model, so state outlives retraining. Changing either changes
the stored format.
"""

from typing import Any

import numpy as np

from oddwire.arrays import Floats, lean
from oddwire.features.values import DAY_S

HALF_LIVES_S = (300.0, 3600.0, DAY_S, 7 * DAY_S, 30 * DAY_S)
MINUTES, HOUR, DAY, WEEK, MONTH = range(5)

IDLE_S = 90 * DAY_S
"""A payment further than this from a card's last one, either way, starts a separate history."""

_VERY_LATE_S = 3600.0
_LARGEST_AMOUNT = 1e15
_MOST_TIMES_USUAL = 50.0

CARD = np.dtype(
    [
        ("key", "<u8"),
        ("first_s", "<f8"),
        ("last_s", "<f8"),
        ("payments", "<f4", 5),  # decayed sums as of `last_s`, one per half-life
        ("spent", "<f4", 5),
        ("log_amounts", "<f4", 3),  # count, sum and sum of squares, decayed like MONTH
        ("merchants", "<u2", 32),  # short hashes, the latest first; 0 is an empty place
        ("categories", "<u2", 8),
        ("partition", "<i2"),
        ("was_very_late", "?"),
        ("unsaved", "?"),
    ]
)


@lean
def decay_over(seconds: float, factors: Floats) -> None:
    for span in range(5):
        factors[span] = np.exp2(-abs(seconds) / HALF_LIVES_S[span])


@lean
def spending(amount: float) -> float:
    """Refunds and blanks spend nothing."""
    return min(amount, _LARGEST_AMOUNT) if amount > 0 else 0.0


@lean
def start_afresh(card: Any, time_s: float) -> None:
    card["first_s"] = card["last_s"] = time_s
    card["was_very_late"] = False
    card["payments"].fill(0)
    card["spent"].fill(0)
    card["log_amounts"].fill(0)
    card["merchants"].fill(0)
    card["categories"].fill(0)


@lean
def add_payment(card: Any, time_s: float, amount: float, factors: Floats) -> None:
    """Count a payment. `factors` is the decay between its time and the card's last."""
    very_late = time_s < card["last_s"] - _VERY_LATE_S
    # Two very late payments in a row mean that the card's clock ran ahead: follow them back.
    moves_clock = time_s >= card["last_s"] or (very_late and card["was_very_late"])
    card["was_very_late"] = very_late and not moves_clock
    card["first_s"] = min(card["first_s"], time_s)
    if moves_clock:
        card["last_s"] = time_s

    logs = card["log_amounts"]
    spent = spending(amount)
    if logs[0] >= 1:  # one absurd amount must not colour the card's spending for months
        spent = min(spent, _MOST_TIMES_USUAL * np.exp(logs[1] / logs[0]))
    old = new = 1.0
    for span in range(5):
        old, new = (factors[span], 1.0) if moves_clock else (1.0, factors[span])
        card["payments"][span] = card["payments"][span] * old + new
        card["spent"][span] = card["spent"][span] * old + new * spent
    term, log_amount = (new if spent > 0 else 0.0), np.log1p(spent)
    for power in range(3):
        logs[power] = logs[power] * old + term
        term *= log_amount


@lean
def visit(recent: Any, key: np.uint64) -> float:
    """Move a name to the front of a card's recent ones. 1.0 if it is new and others are known."""
    if key == 0:
        return 0.0
    mark = np.uint16(key % np.uint64(65535) + np.uint64(1))
    carried = mark
    for place in range(len(recent)):
        recent[place], carried = carried, recent[place]
        if carried == mark:
            return 0.0
        if carried == 0:
            return 1.0 if place else 0.0
    return 1.0
