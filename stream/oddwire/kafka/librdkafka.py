"""The client on confluent-kafka."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import Any, TypeVar

import confluent_kafka
import numpy as np
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from oddwire import logs
from oddwire.errors import InputError, OddwireError
from oddwire.kafka.interface import NOTHING, Batch, Failure, Listener, Outgoing, Place, Receipt
from oddwire.kafka.options import Options

DENIED = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
_CANNOT_MEND = (
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
    KafkaError._NOT_IMPLEMENTED,
    KafkaError._FATAL,
)
_CACHED_BYTES, _FEWEST_WORTH_A_BATCH = 600_000, 500
"""A batch that stays in the processor's cache is decoded sooner."""

_Client = TypeVar("_Client")


def make(kind: Callable[[Any], _Client], options: Mapping[str, object]) -> _Client:
    try:
        return kind({"logger": logging.getLogger("librdkafka"), **options})
    except KafkaException as error:
        raise InputError(f"The Kafka client refused its settings: {error.args[0].str()}.") from None


def is_refusal(error: KafkaError) -> bool:
    """Whether trying again would be refused again. A broker that stops mid-handshake is not."""
    text = error.str().lower()
    if error.code() == KafkaError._AUTHENTICATION:
        return not any(word in text for word in ("transport", "disconnect", "timed out"))
    return error.code() in DENIED or "certificate" in text


def refusal(error: KafkaError, subject: str) -> InputError:
    if error.code() in DENIED:
        return InputError(f"Kafka denies access to {subject} ({error.str()}). Grant its ACLs.")
    if error.code() == KafkaError._AUTHENTICATION:
        remedy = "Check the SASL mechanism, username and password."
        return InputError(f"Kafka refused the login: {error.str()}. {remedy}")
    remedy = "Check --tls-ca, and --tls-cert if the broker asks for one."
    return InputError(f"TLS failed over a certificate: {error.str()}. {remedy}")


class Consumer:
    def __init__(self, options: Options, group: str | None) -> None:
        own = {
            "queued.max.messages.kbytes": 8192,  # so that records are still cached when read
            "fetch.queue.backoff.ms": 2,  # the default stalls a backlog for a second
            "group.id": group or "oddwire-reader",  # required, but unused without a subscription
            "enable.auto.offset.store": False,
            "on_commit": _log_failed_commit,
            "log_level": 3,  # above the warning for each producer option that is passed through
        }
        self._client = make(confluent_kafka.Consumer, {**own, **options})
        self._group = group
        self._revocations = 0
        self._owns = True

    def subscribe(self, topic: str, listener: Listener) -> None:
        def assigned(_: object, places: list[TopicPartition]) -> None:
            self._owns = True
            listener.assigned([place.partition for place in places])

        def taken(tell: Callable[[], None], *_: object) -> None:
            self._revocations, self._owns = self._revocations + 1, False
            tell()

        self._client.subscribe(
            [topic],
            on_assign=assigned,
            on_revoke=partial(taken, listener.revoked),
            on_lost=partial(taken, listener.lost),
        )

    def assign(self, offsets: Mapping[Place, int]) -> None:
        self._client.assign([TopicPartition(*place, offset) for place, offset in offsets.items()])

    def poll(self, timeout_s: float, limit: int) -> Batch:
        # `consume` with a timeout would wait until the batch is full.
        first = self._client.poll(timeout_s)
        if first is None:
            return NOTHING
        revocations = self._revocations
        wanted = max(_CACHED_BYTES // (len(first) + 1), _FEWEST_WORTH_A_BATCH)
        messages = self._client.consume(min(wanted, limit) - 1, 0)
        if revocations == self._revocations:
            messages.insert(0, first)
        elif not self._owns:
            return NOTHING  # the next owner reads them again
        if any(map(Message.error, messages)):
            messages = [message for message in messages if self._is_record(message)]
        return _batch(messages)

    def positions(self, places: Collection[Place]) -> dict[Place, int]:
        found = self._client.position([TopicPartition(*place) for place in places])
        return {(p.topic, p.partition): p.offset for p in found if p.offset >= 0}

    def commit(self, offsets: Mapping[Place, int]) -> None:
        wanted = [TopicPartition(*place, offset) for place, offset in offsets.items()]
        self._client.commit(offsets=wanted, asynchronous=True)

    def close(self, timeout_s: float) -> None:
        closing = threading.Thread(target=self._client.close, daemon=True)  # it takes no timeout
        closing.start()
        closing.join(timeout_s)

    def _is_record(self, message: Message) -> bool:
        error = message.error()
        if error is None:
            return True
        if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED and self._group is None:
            return False  # the client looks up its coordinator even though it joins no group
        if is_refusal(error):
            raise refusal(error, f"group {self._group} or its topics" if self._group else "a topic")
        if error.fatal() or error.code() in _CANNOT_MEND:
            raise OddwireError(f"Reading from Kafka failed: {error.str()}.")
        logs.warning("read_failed", cause=error.str())
        return False


def _batch(messages: list[Message]) -> Batch:
    count = len(messages)
    return Batch(
        list(map(Message.value, messages)),
        np.fromiter(map(Message.partition, messages), np.int64, count),
        np.fromiter(map(Message.offset, messages), np.int64, count),
        np.fromiter(map(itemgetter(1), map(Message.timestamp, messages)), np.int64, count),
        lambda i: messages[i].key(),
        lambda i: messages[i].topic() or "",
    )


def _log_failed_commit(error: KafkaError | None, _: object) -> None:
    if error:
        logs.warning("commit_failed", cause=error.str())


class Producer:
    def __init__(self, options: Options, bulk: bool) -> None:
        def report(error: KafkaError | None, message: Message) -> None:
            self._report(Outgoing(message.topic() or "", None), time.time(), error, None)

        own = {
            "on_delivery": report,
            "delivery.report.only.error": bulk,
            "partitioner": "murmur2_random",
            "message.timeout.ms": 0,
            "queue.buffering.max.messages": 0,
            "log_level": 3,
        }
        self._client: Any = make(confluent_kafka.Producer, {**own, **options})
        self._receipts: list[Receipt] = []

    def send(self, record: Outgoing) -> None:
        topic, value, key, headers, partition, _ = record
        report = partial(self._report, record, time.time())
        try:
            self._client.produce(
                topic, value, key, -1 if partition is None else partition, report, headers=headers
            )
        except KafkaException as error:
            report(error.args[0], None)

    def send_many(self, topic: str, values: Sequence[bytes], keys: Sequence[bytes | None]) -> None:
        try:
            deque(map(self._client.produce, repeat(topic), values, keys), maxlen=0)
        except KafkaException as error:
            self._report(Outgoing(topic, None), time.time(), error.args[0], None)

    def receipts(self) -> list[Receipt]:
        self._client.poll(0)
        receipts, self._receipts = self._receipts, []
        return receipts

    def wait(self, timeout_s: float) -> bool:
        return not self._client.flush(timeout_s)

    def close(self) -> None:
        self._client.purge()
        self._client.flush(0)

    def _report(
        self, record: Outgoing, sent_s: float, error: KafkaError | None, message: Message | None
    ) -> None:
        # This runs whenever the loop next asks, so the clock would overstate the wait.
        at_s = sent_s + (0.0 if message is None else message.latency() or 0.0)
        if error is None:
            self._receipts.append(Receipt(record, at_s))
            return
        failure = Failure.DENIED if error.code() in DENIED else Failure.OTHER
        failure = Failure.TOO_LARGE if error.code() in _TOO_LARGE else failure
        self._receipts.append(Receipt(record, at_s, failure, error.str()))
