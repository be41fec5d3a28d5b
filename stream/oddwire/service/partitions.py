"""The input partitions that this replica owns: how far each has got, in offsets and in time."""

import math
import time
from dataclasses import dataclass, field

import numpy as np

from oddwire import logs
from oddwire.arrays import Floats, Ints, kernel
from oddwire.features.card_state import IDLE_S
from oddwire.kafka.interface import Batch
from oddwire.service.watcher import Reading

_RECENT = 15
_MOST_UNSETTLED = 50_000


@dataclass
class Partition:
    next_offset: int
    """Everything before it has been scored, and handed to the outbox."""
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


class _Notes:
    """A value for each record, noted now and sorted out later, because most batches are tiny."""

    def __init__(self, kind: type) -> None:
        self._kind, self._partitions, self._values = kind, bytearray(), bytearray()

    def __len__(self) -> int:
        return len(self._values) // 8

    def add(self, partitions: Ints, values: Ints | Floats) -> None:
        self._partitions += partitions.data
        self._values += values.data

    def take_by_partition(self) -> list[tuple[int, np.ndarray]]:
        partitions = np.frombuffer(self._partitions, np.int64)
        values: np.ndarray = np.frombuffer(self._values, self._kind)
        self._partitions, self._values = bytearray(), bytearray()
        order = np.argsort(partitions.astype(np.uint16), kind="stable")
        groups = np.split(values[order], np.cumsum(np.bincount(partitions))[:-1])
        return [(partition, group) for partition, group in enumerate(groups) if len(group)]


class Partitions:
    def __init__(self) -> None:
        self.release()

    def release(self) -> None:
        self.owned: dict[int, Partition] = {}
        self._offsets, self._times = _Notes(np.int64), _Notes(np.float64)
        self._done_before = np.zeros(0, np.int64)

    def own(self, partition: int, own: Partition, done_before: int) -> None:
        """Records before `done_before` are in the stored card state already, and are skipped."""
        self.owned[partition] = own
        if done_before:
            missing = max(partition + 1 - len(self._done_before), 0)
            self._done_before = np.pad(self._done_before, (0, missing))
            self._done_before[partition] = done_before

    def not_yet_done(self, batch: Batch) -> Batch:
        if not len(self._done_before):
            return batch
        new = past(self._done_before, batch.partitions, batch.offsets)
        return batch if len(new) == len(batch) else batch.take(new)

    def finished(self, batch: Batch) -> None:
        self._offsets.add(batch.partitions, batch.offsets)
        if len(self._offsets) > _MOST_UNSETTLED:
            self.settle()

    def saw(self, partitions: Ints, times: Floats) -> None:
        self._times.add(partitions, times)

    def settle(self) -> None:
        for partition, offsets in self._offsets.take_by_partition():
            own = self.owned[partition]
            if (own.started and offsets[0] < own.next_offset) or (np.diff(offsets) <= 0).any():
                logs.warning("offsets_went_back", partition=partition, offset=int(offsets[-1]))
                own.rewound = True
            own.advance(int(offsets[-1]) + 1, len(offsets))
            own.started = True
        for partition, times in self._times.take_by_partition():
            self.owned[partition].observe(times)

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


@kernel
def past(floors: Ints, partitions: Ints, offsets: Ints) -> Ints:
    """The records at or past their partition's floor. It then goes, since a log can be rewound."""
    new = np.ones(len(offsets), np.bool_)
    for row, partition in enumerate(partitions):
        if partition < len(floors):
            new[row] = offsets[row] >= floors[partition]
            floors[partition] *= not new[row]
    return np.flatnonzero(new)
