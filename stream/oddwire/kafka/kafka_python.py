"""The client on kafka-python."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, starmap
from operator import itemgetter
from typing import Any

import kafka
import numpy as np
from kafka import OffsetAndMetadata, TopicPartition, errors

from oddwire import logs
from oddwire.errors import InputError, OddwireError
from oddwire.kafka.interface import (
    EARLIEST,
    NOTHING,
    Batch,
    Failure,
    Listener,
    Outgoing,
    Place,
    Receipt,
)
from oddwire.kafka.options import KAFKA_PYTHON_NAMES, Options

_DENIED = (errors.AuthorizationError, errors.SaslAuthenticationFailedError)
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
_FOREVER_MS = 2**31 - 1
_JOIN_MS = 1000
_HEAD_START_S = 0.0003
_TOPIC, _PARTITION, _OFFSET, _TIMESTAMP, _KEY, _VALUE = map(itemgetter, (0, 1, 3, 4, 6, 7))


def _make(kind: Any, options: Options, **own: object) -> Any:
    """Each kind of client takes the options that it knows, typed like their defaults."""
    known = kafka.KafkaConsumer.DEFAULT_CONFIG | kafka.KafkaProducer.DEFAULT_CONFIG
    config: dict[str, object] = {"metrics_enabled": False, **own}
    for key, text in options.items():
        name = KAFKA_PYTHON_NAMES.get(key, key.replace(".", "_"))
        if name not in known:
            raise InputError(f"kafka-python has no option {key}. Try --client librdkafka.")
        if name in kind.DEFAULT_CONFIG:
            config[name] = _typed(name, text)
    try:
        return kind(**config)
    except (errors.KafkaConfigurationError, ValueError, TypeError, OSError) as error:
        raise InputError(f"The Kafka client refused its settings: {error}.") from None
    except errors.KafkaError as error:
        raise OddwireError(f"kafka-python could not connect: {error}.") from None


def _typed(name: str, text: str) -> object:
    if name == "api_version":
        return tuple(int(part) for part in text.split(".") if part.isdecimal())
    if name.startswith(("sasl_", "ssl_", "client_", "group_")):
        return text
    return {"true": True, "false": False, "none": None}.get(
        text.lower(), int(text) if text.isdecimal() else text
    )


@contextlib.contextmanager
def _explained(subject: str) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        if isinstance(error.__cause__, OddwireError):  # from a rebalance listener
            raise error.__cause__ from None
        if isinstance(error, _DENIED):
            raise InputError(
                f"Kafka denies access to {subject} ({error}). Grant its ACLs."
            ) from None
        if not error.retriable or isinstance(error, errors.CorruptRecordError):
            raise OddwireError(f"Reading from Kafka failed: {error}.") from error
        logs.warning("read_failed", cause=str(error))


class _Rebalances(kafka.ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the client's own thread, while `poll` waits for it."""

    def __init__(self, listener: Listener, keep_joining: Callable[[], None]) -> None:
        self.listener, self.joining, self._keep_joining = listener, True, keep_joining

    def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        self.joining = False
        self.listener.assigned(sorted(place.partition for place in assigned))

    def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        self._keep_joining()
        if not self.joining:
            self.joining = True
            self.listener.revoked()

    def on_partitions_lost(self, lost: Collection[Any]) -> None:
        self.joining = True
        self.listener.lost()


def _take_before_fetching(fetcher: Any) -> None:
    """If a fetch comes back just as a poll begins, kafka-python 3.0 overlooks it. It then sleeps,
    or fetches only the other partitions, which holds up these for as long as the broker waits.
    """
    send = fetcher._send_fetches_async

    async def send_if_all_taken() -> object:
        return [] if fetcher._completed_fetches else await send()

    fetcher._send_fetches_async = send_if_all_taken


def _trust_known_coordinator(coordinator: Any) -> None:
    """Each poll of kafka-python 3.0 asks its network thread whether the coordinator is known, which
    holds up the next fetch. Heartbeats, joins and commits each notice a lost one for themselves.
    """
    find = coordinator.ensure_coordinator_ready

    def find_if_unknown(timeout_ms: float | None = None) -> bool:
        return coordinator.coordinator_id is not None or bool(find(timeout_ms))

    coordinator.ensure_coordinator_ready = find_if_unknown


class Consumer:
    def __init__(self, options: Options, group: str | None) -> None:
        self._client = _make(kafka.KafkaConsumer, options, group_id=group)
        _take_before_fetching(self._client._fetcher)
        self._subject = f"group {group} or its topics" if group else "a topic"
        self._rebalances: _Rebalances | None = None
        self._unconfirmed: dict[Any, Any] = {}

    def subscribe(self, topic: str, listener: Listener) -> None:
        from oddwire.kafka.record_batches import split_batches_for  # Numba is slow to load

        # When new partitions start a rebalance and a poll times out during it, kafka-python 3.0
        # forgets that it was joining, and owns nothing for good. No public call reminds it.
        self._rebalances = _Rebalances(listener, self._client._coordinator.request_rejoin)
        _trust_known_coordinator(self._client._coordinator)
        split_batches_for(self._client)
        self._client.subscribe([topic], listener=self._rebalances)
        # A leader without the topic's metadata would hand out nothing, and join again.
        with _explained(self._subject):
            self._client.partitions_for_topic(topic)

    def assign(self, offsets: Mapping[Place, int]) -> None:
        self._client.assign([TopicPartition(*place) for place in offsets])
        for place, offset in offsets.items():
            if offset == EARLIEST:
                self._client.seek_to_beginning(TopicPartition(*place))
            else:
                self._client.seek(TopicPartition(*place), offset)

    def poll(self, timeout_s: float, limit: int) -> Batch:
        arrived = {}
        with _explained(self._subject):
            arrived = self._client.poll(timeout_s * 1000, limit)
            # A join that ends between two polls is thrown away, so stay for it.
            if not arrived and self._rebalances and self._rebalances.joining:
                self._unconfirmed = {}
                arrived = self._client.poll(_JOIN_MS, limit)
        if not arrived:
            return NOTHING
        records = list(chain.from_iterable(arrived.values()))
        partitions, offsets, timestamps = (
            np.fromiter(map(field, records), np.int64, len(records))
            for field in (_PARTITION, _OFFSET, _TIMESTAMP)
        )
        values = list(map(_VALUE, records))
        return Batch(
            values,
            partitions,
            offsets,
            timestamps,
            lambda i: _KEY(records[i]),
            lambda i: _TOPIC(records[i]),
        )

    def positions(self, places: Collection[Place]) -> dict[Place, int]:
        found = {}
        with _explained(self._subject):
            for place in self._client.assignment() & set(starmap(TopicPartition, places)):
                if (offset := self._client.position(place, timeout_ms=0)) is not None:
                    found[place.topic, place.partition] = offset
        return found

    def commit(self, offsets: Mapping[Place, int]) -> None:
        wanted = {TopicPartition(*p): OffsetAndMetadata(offset) for p, offset in offsets.items()}
        self._unconfirmed = wanted
        with _explained(self._subject):
            self._client.commit_async(wanted, _log_failed_commit)

    def close(self, timeout_s: float) -> None:
        try:
            if self._unconfirmed and self._rebalances and not self._rebalances.joining:
                self._client.commit(self._unconfirmed, timeout_ms=timeout_s * 500)
        except errors.KafkaError as error:
            _log_failed_commit(None, error)
        with contextlib.suppress(errors.KafkaError):
            self._client.close(autocommit=False, timeout_ms=timeout_s * 500)


def _log_failed_commit(_: object, outcome: object) -> None:
    if isinstance(outcome, Exception):
        logs.warning("commit_failed", cause=str(outcome))


class Producer:
    def __init__(self, options: Options, bulk: bool) -> None:
        self._bulk, self._just_sent = bulk, False
        # With idempotence, one rejected batch would make every later send fail.
        own = {"enable_idempotence": False, "delivery_timeout_ms": _FOREVER_MS}
        self._client = _make(kafka.KafkaProducer, options, max_block_ms=2000, **own)
        self._receipts = deque[Receipt]()
        self._unsent = deque[Outgoing]()
        """Waiting for a topic's metadata, which `send` needs and cannot get in an outage."""

    def send(self, record: Outgoing) -> None:
        if self._unsent:
            self._unsent.append(record)
            return
        topic, value, key, headers, partition, _ = record
        try:
            sent = self._client.send(topic, value, key, headers, partition)
            sent.add_both(partial(self._report, record))
            self._just_sent = not self._bulk
        except errors.KafkaTimeoutError:
            self._unsent.append(record)
        except errors.KafkaError as error:
            self._report(record, error)

    def send_many(self, topic: str, values: Sequence[bytes], keys: Sequence[bytes | None]) -> None:
        for value, key in zip(values, keys, strict=True):
            self.send(Outgoing(topic, value, key))

    def receipts(self) -> list[Receipt]:
        if self._just_sent:  # or the client's sending thread would wait for the GIL behind a poll
            self._just_sent = False
            time.sleep(_HEAD_START_S)
        return [self._receipts.popleft() for _ in range(len(self._receipts))]

    def wait(self, timeout_s: float) -> bool:
        waiting, self._unsent = self._unsent, deque()
        for record in waiting:
            self.send(record)
        try:
            self._client.flush(timeout_s)
        except errors.KafkaTimeoutError:
            return False
        return not self._unsent

    def close(self) -> None:
        with contextlib.suppress(errors.KafkaError):
            self._client.close(timeout=0.5)

    def _report(self, record: Outgoing, outcome: object) -> None:
        if not isinstance(outcome, Exception):
            if not self._bulk:
                self._receipts.append(Receipt(record, time.time()))
            return
        failure = Failure.DENIED if isinstance(outcome, _DENIED) else Failure.OTHER
        failure = Failure.TOO_LARGE if isinstance(outcome, _TOO_LARGE) else failure
        self._receipts.append(Receipt(record, time.time(), failure, str(outcome)))
