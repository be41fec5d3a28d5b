"""Merchant risk: the fraud confirmed at a merchant, as far as it was known at each moment.

The features are a function of the set of verdicts, so their order of arrival does not matter.
"""

import numpy as np

from oddwire.arrays import Flags, Floats, Keys, Records, kernel
from oddwire.features.keys import BLANK
from oddwire.features.sources import MERCHANT_SOURCES
from oddwire.features.values import DAY_S

VERDICT = np.dtype([("key", "<u8"), ("merchant", "<u8"), ("known_s", "<f8"), ("fraud", "?")])
"""What one label says about the transaction whose id has this key, which may be blank."""

REMEMBERED_S = 365 * DAY_S

_HALF_LIVES_DAYS = (1.0, 7.0, 30.0)
_FORGOTTEN_DAYS = 60.0
_RUN_GAP_DAYS = 14.0
_WIDTH = len(MERCHANT_SOURCES)
_LATEST, _RUN_START = 3, 4


class Merchants:
    """Its arrays are replaced and never changed, so a shallow copy is a true one."""

    def __init__(self, verdicts: Records) -> None:
        self._verdicts = np.zeros(0, VERDICT)
        self._added: tuple[Records, ...] = (verdicts,)
        self._settle()

    def add(self, verdicts: Records) -> None:
        """Take verdicts in. "Not fraud" matters only where it reverses an earlier "fraud"."""
        if len(verdicts):
            self._added += (verdicts,)
        if len(self._added) > 1000:
            self._settle()

    def knows(self, keys: Keys) -> Flags:
        """Which of these transactions had a verdict when risk was last worked out."""
        if not len(self._keys):
            return np.zeros(len(keys), np.bool_)
        found: Flags = self._keys[np.searchsorted(self._keys[:-1], keys)] == keys
        return found

    def forget_before(self, known_s: float) -> None:
        self._settle()
        self._verdicts = self._verdicts[self._verdicts["known_s"] >= known_s]

    def describe(self, merchants: Keys, times: Floats) -> Floats:
        """A row of `MERCHANT_SOURCES` for each payment."""
        self._settle()
        described = np.empty((len(times), _WIDTH))
        _describe(*self._timeline, merchants, times, described)
        return described

    def _settle(self) -> None:
        if self._added:
            verdicts = np.concatenate([self._verdicts, *self._added])
            by = (verdicts["merchant"], ~verdicts["fraud"], verdicts["known_s"], verdicts["key"])
            verdicts = verdicts[np.lexsort(by)]
            repeats = np.flatnonzero(verdicts[1:] == verdicts[:-1])
            self._verdicts, self._added = np.delete(verdicts, repeats), ()
            self._keys = self._verdicts["key"].copy()
            self._timeline = _timeline(self._verdicts)


def _timeline(verdicts: Records) -> tuple[Keys, np.ndarray, Floats, Floats]:
    """The merchants, where each one's events start, the events' times, and the state after each."""
    merchants, confirmed, reversed_ = _standing_frauds(verdicts)
    ends = np.isfinite(reversed_)
    owner = np.concatenate([merchants, merchants[ends]])
    at = np.concatenate([confirmed, reversed_[ends]])
    until = np.concatenate([reversed_, np.full(ends.sum(), -np.inf)])
    order = np.lexsort((at, owner))
    names, starts = np.unique(owner[order], return_index=True)
    starts = np.append(starts, len(order))
    return names, starts, at[order], _states(starts, at[order], until[order])


@kernel
def _standing_frauds(verdicts: Records) -> tuple[Keys, Floats, Floats]:
    """Each stretch for which a transaction stood as fraud. Verdicts come by key, then by time."""
    merchants = np.zeros(len(verdicts), np.uint64)
    confirmed, reversed_ = np.empty(len(verdicts)), np.full(len(verdicts), np.inf)
    count, standing = 0, False
    for i in range(len(verdicts)):
        verdict = verdicts[i]
        standing = standing and BLANK != verdict["key"] == verdicts[i - 1]["key"]
        if standing and not verdict["fraud"]:
            reversed_[count - 1], standing = verdict["known_s"], False
        elif not standing and verdict["fraud"] and verdict["merchant"] != BLANK:
            merchants[count], confirmed[count] = verdict["merchant"], verdict["known_s"]
            count, standing = count + 1, True
    return merchants[:count], confirmed[:count], reversed_[:count]


@kernel
def _states(starts: np.ndarray, at: Floats, until: Floats) -> Floats:
    """Decayed counts as of the latest standing fraud, its time, and when its run began."""
    states = np.zeros((len(at), _WIDTH))
    for merchant in range(len(starts) - 1):
        first = starts[merchant]
        for event in range(first, starts[merchant + 1]):
            state = states[event]
            if event > first and until[event] > at[event]:
                state[:] = states[event - 1]
                _count_fraud(state, at[event])
                continue
            # A reversal: count again those that still stand.
            state[_LATEST] = state[_RUN_START] = -np.inf
            for earlier in range(first, event + 1):
                if until[earlier] > at[event]:
                    _count_fraud(state, at[earlier])
    return states


@kernel
def _count_fraud(state: Floats, known_s: float) -> None:
    gap_days = (known_s - state[_LATEST]) / DAY_S
    for span in range(3):
        state[span] = state[span] * np.exp2(-gap_days / _HALF_LIVES_DAYS[span]) + 1
    state[_LATEST] = known_s
    if gap_days > _RUN_GAP_DAYS:
        state[_RUN_START] = known_s


@kernel
def _describe(
    names: Keys,
    starts: np.ndarray,
    at: Floats,
    states: Floats,
    merchants: Keys,
    times: Floats,
    out: Floats,
) -> None:
    out[:] = 0.0
    out[:, _LATEST] = _FORGOTTEN_DAYS
    places = np.searchsorted(names, merchants)
    for i, place in enumerate(places):
        if place == len(names) or names[place] != merchants[i] or np.isnan(times[i]):
            continue
        known = np.searchsorted(at[starts[place] : starts[place + 1]], times[i])
        state = states[starts[place] + known - 1]
        quiet_days = (times[i] - state[_LATEST]) / DAY_S
        if known and quiet_days < _FORGOTTEN_DAYS:
            for span in range(3):
                out[i, span] = state[span] * np.exp2(-quiet_days / _HALF_LIVES_DAYS[span])
            out[i, _LATEST] = quiet_days
            out[i, _RUN_START] = (times[i] - state[_RUN_START]) / DAY_S
