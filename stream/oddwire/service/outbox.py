"""Everything that the service publishes, until the broker has acknowledged it."""

import time
from collections.abc import Callable
from typing import cast

from oddwire import logs
from oddwire.errors import InputError, OddwireError
from oddwire.features.json_input import BadRecord
from oddwire.kafka.interface import Batch, Failure, Outgoing, Producer, Receipt
from oddwire.service.health import Health

OnAcknowledged = Callable[[float], None]
"""The `note` of an outgoing record: called with the time of the acknowledgement."""

_MOST_BYTES = 24 << 20
_OVERHEAD_BYTES = 1000
_PATIENCE_S = 5.0
_REASON = "reason"


def dead_letter(topic: str, batch: Batch, i: int, why: BadRecord, note: OnAcknowledged) -> Outgoing:
    headers = {
        _REASON: str(why),
        "cause": why.cause.value,
        "source.topic": batch.topic(i),
        "source.partition": str(batch.partitions[i]),
        "source.offset": str(batch.offsets[i]),
    }
    encoded = [(name, text.encode()) for name, text in headers.items()]
    return Outgoing(topic, batch.values[i], batch.key(i), encoded, note=note)


class Outbox:
    """A record that cannot be delivered raises, so that no commit ever passes it."""

    def __init__(self, producer: Producer, health: Health) -> None:
        self._producer, self._health = producer, health
        self._outstanding_bytes = 0
        self._outstanding: set[int] = set()
        self._marked: set[int] = set()
        self._too_large: list[Outgoing] = []

    def send(self, record: Outgoing) -> None:
        """Blocks when much is outstanding, which bounds memory while the broker is away."""
        self._outstanding_bytes += _size(record)
        self._outstanding.add(id(record))
        self._producer.send(record)
        if self._outstanding_bytes > _MOST_BYTES:
            self.drain()

    def collect(self) -> None:
        if self._outstanding_bytes:
            for receipt in self._producer.receipts():
                self._settle(receipt)

    def mark(self) -> None:
        self._marked = set(self._outstanding)

    def past_mark(self) -> bool:
        """Whether all that was sent before the mark has been acknowledged."""
        return self.drain() if self._too_large else not self._marked

    def drain(self, timeout_s: float = float("inf")) -> bool:
        """Wait for every acknowledgement. False if the time ran out first."""
        deadline = time.monotonic() + timeout_s
        if not self._wait(deadline):
            return False
        while self._too_large:
            if not self._send_smaller(self._too_large.pop(), deadline):
                return False
        return True

    def _wait(self, deadline: float) -> bool:
        began = time.monotonic()
        while self._outstanding_bytes and time.monotonic() < deadline:
            self._producer.wait(0.25)
            self.collect()
            self._health.draining()
            self._health.set("Kafka is not acknowledging", time.monotonic() - began > _PATIENCE_S)
        self._health.set("Kafka is not acknowledging", False)
        return not self._outstanding_bytes

    def _settle(self, receipt: Receipt) -> None:
        record = receipt.record
        self._outstanding_bytes -= _size(record)
        self._outstanding.discard(id(record))
        self._marked.discard(id(record))
        if receipt.failure is None:
            if record.note:
                cast(OnAcknowledged, record.note)(receipt.at_s)
        elif receipt.failure is Failure.TOO_LARGE:
            self._too_large.append(record)
        elif receipt.failure is Failure.DENIED:
            raise InputError(f"Kafka denies writing to topic {record.topic}. Grant its ACLs.")
        else:
            raise OddwireError(
                f"Kafka rejected a record for topic {record.topic}: {receipt.detail}. Its "
                "transaction was not committed, and is scored again on the next start."
            )

    def _send_smaller(self, record: Outgoing, deadline: float) -> bool:
        """The broker refuses a whole batch, so try the record alone; then a dead letter's stub."""
        attempts = [record]
        if record.headers and record.headers[0][0] == _REASON:
            headers = [*record.headers, ("omitted.bytes", str(len(record.value or b"")).encode())]
            attempts.append(record._replace(value=b"", key=None, headers=headers))
        waiting = len(self._too_large)
        for attempt in attempts:
            del self._too_large[waiting:]
            self.send(attempt)
            if not self._wait(deadline):
                return False
            if len(self._too_large) == waiting:
                if attempt is not record:
                    logs.warning("dead_letter_too_large", topic=record.topic)
                return True
        raise InputError(
            f"A record of {len(record.value or b'')} bytes is too large for topic {record.topic}. "
            "Raise the topic's max.message.bytes; nothing was committed past it."
        )


def _size(record: Outgoing) -> int:
    return len(record.value or b"") + len(record.key or b"") + _OVERHEAD_BYTES
