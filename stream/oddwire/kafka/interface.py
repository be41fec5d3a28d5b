"""What oddwire needs of a Kafka client. One test suite holds both clients to it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, Protocol

import numpy as np

from oddwire.arrays import Ints

Headers = list[tuple[str, bytes]]
Place = tuple[str, int]
"""A topic and a partition."""

EARLIEST = -2


@dataclass(slots=True)
class Batch:
    """Records, in order within each partition. A value of None is a tombstone."""

    values: Sequence[bytes | None]
    partitions: Ints
    offsets: Ints
    timestamps_ms: Ints
    key: Callable[[int], bytes | None]
    topic: Callable[[int], str]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, positions: Ints) -> "Batch":
        wanted = positions.tolist()
        return Batch(
            [self.values[i] for i in wanted],
            self.partitions[positions],
            self.offsets[positions],
            self.timestamps_ms[positions],
            lambda i: self.key(wanted[i]),
            lambda i: self.topic(wanted[i]),
        )


_NONE = np.zeros(0, np.int64)
NOTHING = Batch([], _NONE, _NONE, _NONE, lambda _: None, lambda _: "")


class Listener(Protocol):
    """Called from within `poll`. Every rebalance takes all partitions away, then gives some."""

    def assigned(self, partitions: list[int]) -> None: ...

    def revoked(self) -> None:
        """The last chance to commit."""

    def lost(self) -> None:
        """Another member may own the partitions already."""


class Consumer(Protocol):
    """Reads committed transactions only, and starts at the earliest offset where it has none."""

    def subscribe(self, topic: str, listener: Listener) -> None: ...

    def assign(self, offsets: Mapping[Place, int]) -> None:
        """Read just these partitions, outside any group, from these offsets."""

    def poll(self, timeout_s: float, limit: int) -> Batch:
        """What has arrived. Waits only while nothing has. Passing faults give an empty batch.

        A subscriber may get more than `limit` records, by what one fetch held for one partition.
        """

    def positions(self, places: Collection[Place]) -> dict[Place, int]:
        """The next offsets, where known. They pass transaction markers, which no batch shows."""

    def commit(self, offsets: Mapping[Place, int]) -> None:
        """Does not wait. A commit that fails is logged, and only means repeats later."""

    def close(self, timeout_s: float) -> None:
        """Finish the last commit and leave the group."""


class Failure(Enum):
    TOO_LARGE = "too large"
    DENIED = "denied"
    OTHER = "other"


class Outgoing(NamedTuple):
    topic: str
    value: bytes | None
    key: bytes | None = None
    headers: Headers | None = None
    partition: int | None = None
    note: object = None
    """Comes back with the receipt."""


class Receipt(NamedTuple):
    record: Outgoing
    at_s: float
    """When the broker answered."""
    failure: Failure | None = None
    detail: str = ""


class Producer(Protocol):
    """Waits for all in-sync replicas, retries passing faults without end, and hashes like Java."""

    def send(self, record: Outgoing) -> None:
        """Every record gets one receipt. The caller limits how many are outstanding."""

    def send_many(self, topic: str, values: Sequence[bytes], keys: Sequence[bytes | None]) -> None:
        """Faster, for a bulk producer."""

    def receipts(self) -> list[Receipt]: ...

    def wait(self, timeout_s: float) -> bool:
        """Whether the broker has answered for everything."""

    def close(self) -> None:
        """Abandon what is outstanding."""
