"""`oddwire` with a fault at an exact point: `python -m tests.support.sabotage FAULT ...`."""

import os
import signal
import sys
import time
from pathlib import Path

from kafka.net.manager import KafkaConnectionManager

from oddwire.cli import main
from oddwire.kafka import kafka_python, librdkafka
from oddwire.kafka.interface import Failure, Receipt
from oddwire.service import card_saves
from oddwire.service.card_store import CardStore
from oddwire.service.outbox import Outbox
from oddwire.service.pipeline import Pipeline
from oddwire.service.service import Service


def program(fault):
    return sys.executable, "-m", "tests.support.sabotage", fault


def wrap(owner, name, wrapper):
    original = getattr(owner, name)
    setattr(owner, name, lambda *given, **named: wrapper(original, *given, **named))


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_before_publishing():
    wrap(Outbox, "send", lambda *_: die())


def die_before_committing():
    """Once card state is safe in Kafka."""

    def commit(original, consumer, offsets):
        if any(offsets.values()):
            die()

    wrap(librdkafka.Consumer, "commit", commit)


def fail_offset_5():
    """It fails late, after later sends have succeeded and commits have fallen due."""
    failures = []

    def send(original, producer, record):
        if b'"offset":5}' in (record.value or b"") or ("source.offset", b"5") in (
            record.headers or ()
        ):
            failures.append(Receipt(record, time.time() + 3, Failure.OTHER, "planted"))
        else:
            original(producer, record)

    def receipts(original, producer):
        return original(producer) + [failed for failed in failures if failed.at_s < time.time()]

    for library in (kafka_python, librdkafka):
        wrap(library.Producer, "send", send)
        wrap(library.Producer, "receipts", receipts)


def never_acknowledge():
    for library in (kafka_python, librdkafka):
        wrap(library.Producer, "send", lambda *_: None)
        wrap(library.Producer, "wait", lambda _, __, seconds: time.sleep(seconds))


def save_a_card_at_a_time():
    """So that a few hundred cards make as many records as a few hundred thousand would."""
    card_saves._ROWS_PER_PART = 1


def commit_before_publishing():
    """The bug that the fault run must be able to find."""

    def process(original, pipeline, batch):
        places = zip(batch.partitions.tolist(), batch.offsets.tolist(), strict=True)
        pipeline.checkpoint._consumer.commit({(pipeline.topics.topic, p): o + 1 for p, o in places})
        time.sleep(0.05)
        original(pipeline, batch)

    wrap(Pipeline, "process", process)


def hang_while_told():
    def process(original, pipeline, batch):
        while Path(os.environ["HANG_FILE"]).exists():
            time.sleep(0.05)
        original(pipeline, batch)

    wrap(Pipeline, "process", process)


def pause_partition_0():
    from confluent_kafka import TopicPartition

    def take_over(original, service, partitions):
        original(service, partitions)
        service.consumer._client.pause([TopicPartition(service.pipeline.topics.topic, 0)])

    wrap(Service, "_take_over", take_over)


def assign_slowly():
    """So that a poll times out between the leader's choice and the group's answer."""

    def send(original, manager, request, *rest, **named):
        if type(request).__name__ != "SyncGroupRequest":
            return original(manager, request, *rest, **named)

        async def late():
            await manager._net.sleep(0.8)
            return await original(manager, request, *rest, **named)

        return manager.call_soon(late)

    wrap(KafkaConnectionManager, "send", send)


def pause_with_a_batch_in_hand():
    """Once, between the poll that brings partitions and their taking over."""
    first = [True]

    def poll(original, consumer, *arguments):
        batch = original(consumer, *arguments)
        if first and consumer._group:
            while not batch:
                batch = original(consumer, *arguments)
            first.clear()
            print('{"event": "pausing"}', file=sys.stderr, flush=True)
            os.kill(os.getpid(), signal.SIGSTOP)
        return batch

    wrap(librdkafka.Consumer, "poll", poll)


def restore_slowly():
    def restore(original, store, partitions):
        print('{"event": "restoring_slowly"}', file=sys.stderr, flush=True)
        time.sleep(5)
        return original(store, partitions)

    wrap(CardStore, "restore", restore)


if __name__ == "__main__":
    globals()[sys.argv.pop(1)]()
    main()
