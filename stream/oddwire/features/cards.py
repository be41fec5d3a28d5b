"""Card history: each payment is described against its card's past, then added to it."""

from typing import Any

import msgspec
import numpy as np

from oddwire.arrays import Floats, Ints, Keys, Records, lean
from oddwire.features.card_state import (
    CARD,
    DAY,
    HALF_LIVES_S,
    HOUR,
    IDLE_S,
    MINUTES,
    MONTH,
    WEEK,
    add_payment,
    decay_over,
    spending,
    start_afresh,
    visit,
)
from oddwire.features.sources import CARD_SOURCES
from oddwire.features.table import ABSENT, Table, locate
from oddwire.features.values import DAY_S

_WIDTH = len(CARD_SOURCES)
_PRIOR_PAYMENTS = 2.0
_PRIOR_DAYS = 3.0
_MEAN_LIFE_DAYS = tuple(seconds / DAY_S / np.log(2) for seconds in HALF_LIVES_S)

CARD_BITS = np.uint64(2**62 - 1)
_HISTORIES = 4
"""How many separate histories a card may have. An absurd timestamp opens one of its own, and so
leaves the real one alone. The top two bits of a row's key number them."""


class CardPrior(msgspec.Struct, frozen=True):
    """What a new card is taken to be like."""

    log_amount: float = 0.0
    log_amount_variance: float = 1.0
    payments_per_day: float = 1.0


class Cards:
    """Live card state, over a read-only snapshot from training that serves cards without any."""

    def __init__(self, snapshot: Table, snapshot_end_s: float) -> None:
        self.live = Table(CARD)
        self.snapshot = snapshot
        self.snapshot_end_s = snapshot_end_s
        self.moved = 0
        """How many payments came on another partition than their card's previous one."""

    def observe(
        self,
        prior: CardPrior,
        keys: Keys,
        times: Floats,
        amounts: Floats,
        merchants: Keys,
        categories: Keys,
        partitions: Ints,
    ) -> Floats:
        """A row of `CARD_SOURCES` for each payment, in order."""
        live, snapshot = self.live, self.snapshot
        live.reserve(len(keys) + 1)
        if len(keys) > 100:
            live.prefetch(keys)
        described = np.empty((len(keys), _WIDTH))
        live.size, moved = _observe(
            (live.index, live.buffer, live.size),
            (snapshot.index, snapshot.buffer, self.snapshot_end_s),
            msgspec.structs.astuple(prior),
            (keys, times, amounts, merchants, categories, partitions),
            np.empty(len(HALF_LIVES_S)),
            described,
        )
        self.moved += moved
        return described


@lean
def _observe(
    live: Any, snapshot: Any, prior: Any, batch: Any, factors: Floats, out: Floats
) -> tuple[int, int]:
    index, rows, size = live
    keys, times, amounts, merchants, categories, partitions = batch
    moved = 0
    for i in range(len(keys)):
        time_s = times[i]
        if keys[i] == 0 or np.isnan(time_s):
            card, time_s = rows[size], 0.0  # the spare row after the last
            start_afresh(card, time_s)
        else:
            key, position = _nearest_history(index, rows, keys[i], time_s)
            if position == ABSENT:
                position = index[locate(index, rows, key)] = size
                size += 1
                _open_history(rows, position, snapshot, key, time_s)
            elif abs(time_s - rows[position]["last_s"]) > IDLE_S:
                start_afresh(rows[position], time_s)
            else:
                moved += rows[position]["partition"] != partitions[i]
            card = rows[position]
            card["partition"], card["unsaved"] = partitions[i], True
        decay_over(time_s - card["last_s"], factors)
        _describe(card, prior, time_s, amounts[i], factors, out[i])
        out[i, _WIDTH - 2] = visit(card["merchants"], merchants[i])
        out[i, _WIDTH - 1] = visit(card["categories"], categories[i])
        add_payment(card, time_s, amounts[i], factors)
    return size, moved


@lean
def _nearest_history(index: Any, rows: Records, card: np.uint64, time_s: float) -> tuple[Any, int]:
    """The key and position of the history near this time, else of a free one, else the thinnest."""
    spare_key, spare, fewest = card, ABSENT, np.inf
    for history in range(_HISTORIES):
        key = card & CARD_BITS | np.uint64(history) << np.uint64(62)
        position = index[locate(index, rows, key)]
        if position != ABSENT and abs(time_s - rows[position]["last_s"]) <= IDLE_S:
            return key, position
        payments = -1.0 if position == ABSENT else rows[position]["payments"][MONTH]
        if payments < fewest:
            spare_key, spare, fewest = key, position, payments
    return spare_key, spare


@lean
def _open_history(rows: Records, position: int, snapshot: Any, key: Any, time_s: float) -> None:
    index, known, end_s = snapshot
    found = _nearest_history(index, known, key, time_s)[1]
    # The snapshot may already hold a payment from before its end, which would then count twice.
    if found != ABSENT and end_s <= time_s <= known[found]["last_s"] + IDLE_S:
        rows[position] = known[found]
    else:
        start_afresh(rows[position], time_s)
    rows[position]["key"] = key


@lean
def _describe(card: Any, prior: Any, time_s: float, amount: float, decay: Any, out: Any) -> None:
    prior_log, prior_variance, prior_pace = prior
    payments, spent, logs = card["payments"], card["spent"], card["log_amounts"]
    amount = spending(amount)

    weight = logs[0] * decay[MONTH] + _PRIOR_PAYMENTS
    mean = (logs[1] * decay[MONTH] + _PRIOR_PAYMENTS * prior_log) / weight
    squares = logs[2] * decay[MONTH] + _PRIOR_PAYMENTS * (prior_variance + prior_log**2)
    spread = np.sqrt(max(squares / weight - mean**2, 0.01))
    usual = max(np.expm1(mean), 0.01)

    age_days = max(time_s - card["first_s"], 0.0) / DAY_S
    watched_days = -_MEAN_LIFE_DAYS[MONTH] * np.expm1(-age_days / _MEAN_LIFE_DAYS[MONTH])
    pace = (payments[MONTH] * decay[MONTH] + _PRIOR_DAYS * prior_pace) / (
        watched_days + _PRIOR_DAYS
    )
    expected_today = pace * _MEAN_LIFE_DAYS[DAY] + 1

    for span in range(MINUTES, MONTH + 1):
        out[span] = payments[span] * decay[span] + 1
    for span in range(HOUR, MONTH + 1):
        out[4 + span] = spent[span] * decay[span] + amount
    out[9] = usual
    # Until a card has a past, its amounts are held against it only in part.
    trust = 1 - _PRIOR_PAYMENTS / (weight + 1)
    out[10] = (amount / usual) ** trust
    out[11] = (np.log1p(amount) - mean) / spread
    out[12] = (out[4 + DAY] / out[DAY] / usual) ** trust
    out[13] = (out[4 + WEEK] / out[WEEK] / usual) ** trust
    out[14] = out[DAY] / expected_today
    out[15] = abs(time_s - card["last_s"]) if payments[MONTH] else DAY_S / prior_pace
