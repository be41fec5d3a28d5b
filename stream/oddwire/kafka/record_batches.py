"""Splitting Kafka's record batches in compiled code, on behalf of kafka-python.

That client takes twice as long to parse a record as oddwire takes to score it. So each batch
passes through it as if it were one record, and is split here. Fetching, checksums, codecs, aborted
transactions and positions all stay the client's work.
"""

from collections.abc import Iterator
from itertools import groupby, repeat
from typing import Any, NamedTuple

import numpy as np
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from oddwire.arrays import Ints, kernel, lean

_SHORTEST_RECORD = 7
_OFFSET, _TIMESTAMP, _KEY, _VALUE, _ROWS = 0, 1, 2, 4, 6


def split_batches_for(consumer: Any) -> None:
    """Its polls then give plain tuples, laid out like a ConsumerRecord as far as the value."""
    warm()
    consumer._fetcher.PartitionRecords = _PartitionRecords


def warm() -> None:
    _locate(b"", np.zeros((0, 0), np.int64), 0)


class _Packed(NamedTuple):
    records: memoryview
    header: tuple[int, int, int, int, bool]
    """Size, count, base offset, base timestamp, and whether that is every record's timestamp."""


class _WholeBatch(DefaultRecordBatch):  # type: ignore[misc]
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        super().__iter__()  # which decompresses
        records = memoryview(self._buffer)[self._pos :]
        appended = self.timestamp_type == self.LOG_APPEND_TIME
        base_ms = self.max_timestamp if appended else self.first_timestamp
        header = (len(records), self.records_count, self.base_offset, base_ms, appended)
        yield DefaultRecord(
            len(records), self.last_offset, 0, 0, None, _Packed(records, header), []
        )


class _WholeBatches(NamedTuple):
    fetched: Any

    def next_batch(self) -> Any:
        batch = self.fetched.next_batch()
        if isinstance(batch, DefaultRecordBatch):  # and not in a format from before Kafka 0.11
            batch.__class__ = _WholeBatch
        return batch


class _PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    """What one fetch brought for one partition."""

    def __init__(self, fetch_offset: int, place: Any, fetched: Any, **rest: Any) -> None:
        super().__init__(fetch_offset, place, _WholeBatches(fetched), **rest)

    def take(self, _: int) -> list[Any]:
        """All of it. Were some left, the next fetch would go without this partition, and a backlog
        in it would stand still for as long as the broker waits on the others.
        """
        taken: list[Any] = []
        for packed, run in groupby(super().take(), lambda r: isinstance(r.value, _Packed)):
            records = list(run)
            taken += self._split([record.value for record in records]) if packed else records
        return taken

    def _split(self, batches: list[_Packed]) -> Iterator[tuple[Any, ...]]:
        parts, headers = zip(*batches, strict=True)
        data, (topic, partition) = b"".join(parts), self.topic_partition
        found = _locate(data, np.array(headers, np.int64), self.fetch_offset)
        if found is None:
            raise CorruptRecordError(
                f"damaged batch in {topic}/{partition} from {self.fetch_offset}"
            )
        offsets, timestamps, *bounds = found.tolist()
        keys, values = (
            [data[start:end] if start <= end else None for start, end in zip(*pair, strict=True)]
            for pair in (bounds[:2], bounds[2:])
        )
        unused = repeat(None)
        fields = (
            repeat(topic),
            repeat(partition),
            unused,
            offsets,
            timestamps,
            unused,
            keys,
            values,
        )
        return zip(*fields, strict=False)


@kernel
def _locate(data: bytes, headers: Ints, first_offset: int) -> Ints | None:
    """A column for each record from `first_offset` on, or None if a batch does not add up.

    The rows are offset, timestamp, and where key and value start and end.
    """
    total = 0
    for header in headers:
        if not 0 <= header[1] <= header[0] // _SHORTEST_RECORD:
            return None
        total += header[1]
    found, kept, at = np.empty((_ROWS, total), np.int64), 0, 0
    for size, count, base_offset, base_ms, appended in headers:
        end = at + size
        for _ in range(count):
            at = _read_record(data, at, end, found, kept)
            if at > end:
                return None
            found[_OFFSET, kept] += base_offset
            found[_TIMESTAMP, kept] = base_ms + (0 if appended else found[_TIMESTAMP, kept])
            kept += found[_OFFSET, kept] >= first_offset
        if at != end:
            return None
    return found[:, :kept]


@lean
def _read_record(data: bytes, at: int, limit: int, found: Ints, column: int) -> int:
    """Returns where it ends, or more than `limit`. A null key or value ends before it starts.

    The layout is that of https://kafka.apache.org/documentation/#record.
    """
    length, at = _varint(data, at)
    if not 0 <= length <= limit - at:
        return limit + 1
    end = at + length
    found[_TIMESTAMP, column], at = _varint(data, at + 1)  # after a byte of attributes
    found[_OFFSET, column], at = _varint(data, at)
    for row in (_KEY, _VALUE):
        size, at = _varint(data, at)
        if max(size, 0) > end - at:
            return limit + 1
        found[row, column], found[row + 1, column] = at, at + max(size, -1)
        at += max(size, 0)
    return end  # past the headers


@lean
def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A zigzag number and where it ends, which is past the data if it never does."""
    value = np.uint64(0)
    for i in range(min(10, len(data) - at)):
        value |= np.uint64(data[at + i] & 127) << np.uint64(7 * i)
        if data[at + i] < 128:
            size, negative = np.int64(value >> np.uint64(1)), np.int64(value & np.uint64(1))
            return int(size ^ -negative), at + i + 1
    return 0, len(data) + 1
