"""The input partitions that this replica owns: how far each has got, in offsets and in time."""

import math
import time
from dataclasses import dataclass, field

import numpy as np

from oddwire import logs
from oddwire.arrays import Floats, Ints
from oddwire.features.card_state import IDLE_S
from oddwire.kafka.interface import Batch
from oddwire.service.watcher import Reading

_RECENT = 15
_MOST_UNSETTLED = 50_000


@dataclass
class Partition:
    next_offset: int
    """Everything before it has been scored, and handed to the outbox."""
    done_before: int = 0
    """Records before it are already in the stored card state, so they are skipped."""
    started: bool = False
    """Whether a record has come. Until then `next_offset` is a commit, which may be newer."""
    rewound: bool = False
    """The log has gone backwards, because it was truncated or created anew."""
    inherited_first_s: float = math.nan
    reached_s: float = math.nan
    recent: Floats = field(default_factory=lambda: np.zeros(0))
    moved_s: float = field(default_factory=time.monotonic)
    hole: tuple[int, int, float] | None = None
    """Offsets that were passed over: the first, how many, and when that was noticed."""
    _began_s: float = math.nan

    @property
    def first_s(self) -> float:
        return float(np.fmin(self.inherited_first_s, self._began_s))

    @property
    def typical_s(self) -> float:
        """The event time, whatever a few absurd timestamps say."""
        return _median(self.recent) if len(self.recent) else math.nan

    def advance(self, next_offset: int, records: int) -> None:
        missing = next_offset - self.next_offset - records
        if missing > 0:
            first, earlier, noticed_s = self.hole or (self.next_offset, 0, time.monotonic())
            self.hole = (first, earlier + missing, noticed_s)
        self.next_offset, self.moved_s = next_offset, time.monotonic()

    def observe(self, times: Floats) -> None:
        """Widen the span of event time. Times far from their neighbours have no say in it."""
        opening = len(self.recent) < _RECENT
        times = np.concatenate([self.recent, times])
        self.recent = times[-_RECENT:].copy()
        near = _near(times, self.recent)
        if not self.reached_s <= near.max() + IDLE_S:
            self.reached_s = -math.inf
        self.reached_s = max(self.reached_s, float(near.max()))
        if opening:
            self._began_s = float(_near(times, times[:_RECENT]).min())
        self._began_s = min(self._began_s, float(near.min()))


class Partitions:
    def __init__(self) -> None:
        self.owned: dict[int, Partition] = {}
        self._unsettled: list[tuple[Ints, Ints]] = []
        self._times: list[tuple[Ints, Floats]] = []
        self._count = 0

    def release(self) -> None:
        self.owned, self._unsettled, self._times, self._count = {}, [], [], 0

    def not_yet_done(self, batch: Batch) -> Batch:
        skipping = {p: own.done_before for p, own in self.owned.items() if own.done_before}
        if not skipping:
            return batch
        floors = np.zeros(max(self.owned) + 1, np.int64)
        floors[list(skipping)] = list(skipping.values())
        new = batch.offsets >= floors[batch.partitions]
        for partition in np.unique(batch.partitions[new]).tolist():
            self.owned[partition].done_before = 0
        return batch if new.all() else batch.take(np.flatnonzero(new))

    def finished(self, batch: Batch) -> None:
        """Noted now and worked out later, because most batches are tiny."""
        self._unsettled.append((batch.partitions, batch.offsets))
        self._count += len(batch)
        if self._count > _MOST_UNSETTLED:
            self.settle()

    def saw(self, partitions: Ints, times: Floats) -> None:
        self._times.append((partitions, times))

    def settle(self) -> None:
        for partition, offsets in _by_partition(self._unsettled):
            own = self.owned[partition]
            if (own.started and offsets[0] < own.next_offset) or (np.diff(offsets) <= 0).any():
                logs.warning("offsets_went_back", partition=partition, offset=int(offsets[-1]))
                own.rewound = True
            own.advance(int(offsets[-1]) + 1, len(offsets))
            own.started = True
        for partition, times in _by_partition(self._times):
            self.owned[partition].observe(times)
        self._unsettled, self._times, self._count = [], [], 0

    def pass_markers(self, positions: dict[int, int]) -> None:
        """Move past what the consumer has read but not shown. Every batch must be finished."""
        for partition, offset in positions.items():
            own = self.owned[partition]
            if offset > own.next_offset:
                own.advance(offset, 0)

    def expired(self, reading: Reading) -> int:
        """How many of the offsets passed over were not markers, but taken by retention."""
        total = 0
        for partition, own in self.owned.items():
            if own.hole and reading.asked_s > own.hole[2]:
                (first, missing, _), own.hole = own.hole, None
                if (gone := min(missing, reading.starts.get(partition, 0) - first)) > 0:
                    logs.warning("records_expired", partition=partition, offset=first, records=gone)
                    total += gone
        return total

    def lag(self, reading: Reading) -> dict[int, int]:
        return {
            partition: max(reading.ends.get(partition, 0) - own.next_offset, 0)
            for partition, own in self.owned.items()
        }


def _median(times: Floats) -> float:
    return float(np.sort(times)[(len(times) - 1) // 2])


def _near(times: Floats, neighbours: Floats) -> Floats:
    return times[np.abs(times - _median(neighbours)) <= IDLE_S]


def _by_partition(parts: list[tuple[Ints, np.ndarray]]) -> list[tuple[int, np.ndarray]]:
    if not parts:
        return []
    partitions, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(partitions.astype(np.uint16), kind="stable")
    counts = np.bincount(partitions)
    groups = np.split(values[order], np.cumsum(counts)[:-1])
    return [(partition, group) for partition, group in enumerate(groups) if len(group)]
