"""Where oddwire reaches into kafka-python: its fetches, and the batches that are split for it."""

import random
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record import MemoryRecords, MemoryRecordsBuilder
from kafka.structs import TopicPartition as Place

from oddwire.kafka.cluster import Cluster
from oddwire.kafka.record_batches import split_batches_for
from oddwire.settings import Connection
from tests.support.stage import until


def some_bytes(rng):
    return rng.choice([None, b"", *(rng.randbytes(size) for size in (1, 63, 64, 9000))])


def some_time_ms(rng):
    return rng.choice([1, 1_700_000_000_000, 1_700_000_000_000 + rng.randrange(-500, 500)])


@pytest.mark.parametrize("clock", ["CreateTime", "LogAppendTime"])
def test_records_arrive_whole_from_the_middle_of_a_batch(real_stage, client, clock):
    stage, rng = real_stage.create(partitions=1, message_timestamp_type=clock), random.Random(0)
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        producer = Producer({**stage.config, "compression.type": codec, "linger.ms": 5000})
        for records in (40, 1, 3):
            for _ in range(records):
                headers = rng.choice([[], [("a", None), ("b", b"1")], [(b"\xff", b"not UTF-8")]])
                given = {"headers": headers, "timestamp": some_time_ms(rng)}
                producer.produce(stage.input, some_bytes(rng), some_bytes(rng), 0, **given)
            assert producer.flush(60) == 0
    expected = [(m.offset(), m.timestamp()[1], m.key(), m.value()) for m in stage.read(stage.input)]
    assert stage.committed() == 0  # which waits for the group's coordinator
    with closing(Consumer({**stage.config, "group.id": stage.group})) as other:
        other.commit(offsets=[TopicPartition(stage.input, 0, 17)], asynchronous=False)

    consumer = Cluster(Connection(brokers=stage.brokers, client=client)).consumer(stage.group)
    consumer.subscribe(stage.input, Mock())
    arrived = []

    def all_arrived():
        batch = consumer.poll(1, 50)
        keys = map(batch.key, range(len(batch)))
        arrived.extend(zip(batch.offsets, batch.timestamps_ms, keys, batch.values, strict=True))
        return len(arrived) >= len(expected) - 17

    until(all_arrived)
    positions = consumer.positions([(stage.input, 0)])
    consumer.close(5)
    assert arrived == expected[17:]
    assert positions == {(stage.input, 0): 220}


def test_a_fetch_that_comes_back_as_a_poll_begins_holds_nothing_up(real_stage, monkeypatch):
    stage = real_stage.create(partitions=2)
    slow = Connection(brokers=stage.brokers, kafka=("fetch.wait.max.ms=20000",))
    consumer, send_fetches = Cluster(slow).consumer(), Fetcher.send_fetches
    consumer.assign({(stage.input, 0): 0, (stage.input, 1): 0})
    stage.send([b"first"], partition=0)  # after which, an answer leaves out idle partitions
    until(lambda: consumer.poll(1, 1))
    assert not consumer.poll(0.1, 1)

    def overtaken(fetcher):
        stage.send([b"just in time"], partition=0)
        until(lambda: fetcher._completed_fetches)
        return send_fetches(fetcher)

    monkeypatch.setattr(Fetcher, "send_fetches", overtaken)
    arrived = [*consumer.poll(0, 1).values]
    monkeypatch.undo()
    stage.send([b"next"], partition=0)
    arrived += consumer.poll(10, 1).values
    consumer.close(1)
    assert arrived == [b"just in time", b"next"]


def fetched(rng, magic, first_offset):
    builder = MemoryRecordsBuilder(magic, 0, 1 << 20, first_offset)
    for _ in range(5):
        builder.append(some_time_ms(rng), rng.choice([None, b"key"]), rng.randbytes(9), [])
    builder.close()
    return bytes(builder.buffer())


def taken(kind, data):
    """None if it is refused."""
    try:
        records = kind(0, Place("t", 0), MemoryRecords(data), check_crcs=False).take(1000)
    except CorruptRecordError:
        return None
    return [tuple(record[i] for i in (0, 1, 3, 4, 6, 7)) for record in records]


@pytest.fixture
def ours():
    consumer = SimpleNamespace(_fetcher=SimpleNamespace())
    split_batches_for(consumer)
    return consumer._fetcher.PartitionRecords


def test_records_in_the_old_format_come_in_order_with_the_new(ours):
    rng = random.Random(0)
    data = fetched(rng, 1, 0) + fetched(rng, 2, 5)
    assert len(taken(ours, data)) == 10
    assert taken(ours, data) == taken(Fetcher.PartitionRecords, data)


def test_a_damaged_batch_is_refused_or_read_as_the_client_would(ours):
    rng, refused = random.Random(0), 0
    for _ in range(3000):
        data = bytearray(fetched(rng, 2, 0))
        data[rng.randrange(57, len(data))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
        found, theirs = taken(ours, data), taken(Fetcher.PartitionRecords, data)
        refused += found is None
        if found and theirs and len(theirs) == len(found):
            assert found == theirs
        assert found is None or all(len(value or b"") < len(data) for *_, value in found)
    assert 300 < refused < 2700
