"""A cluster that has been reached, and clients for it that behave alike on both libraries."""

import time
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import cast

from oddwire import logs
from oddwire.durations import seconds_in
from oddwire.kafka.admin import Admin
from oddwire.kafka.interface import Batch, Consumer, Place, Producer
from oddwire.kafka.options import for_access, passed_through
from oddwire.settings import Client, Connection

_REPORT_S = 1.0

_SHARED = {
    "allow.auto.create.topics": "false",
    "reconnect.backoff.max.ms": "1000",
    "topic.metadata.refresh.interval.ms": "30000",
}
_CONSUMER = {
    "enable.auto.commit": "false",
    "auto.offset.reset": "earliest",
    "isolation.level": "read_committed",
    "session.timeout.ms": "20000",
    "heartbeat.interval.ms": "1000",
    "fetch.max.bytes": str(8 << 20),
}
_PRODUCER = {"acks": "all", "linger.ms": "0", "message.max.bytes": "1000000"}
_BULK = {"linger.ms": "5", "batch.size": "900000"}

# The embedded broker does not wake a waiting fetch, and makes each join last a session timeout.
_EMBEDDED = {
    "fetch.wait.max.ms": "10",
    "session.timeout.ms": "3000",
    "heartbeat.interval.ms": "500",
}


class Cluster:
    def __init__(
        self,
        connection: Connection,
        default_client: Client = "kafka-python",
        waiting: Callable[[], None] = lambda: None,
    ) -> None:
        """Raises InputError if the settings are wrong or the cluster cannot be reached.

        `waiting` is called during each long wait, and may end it by raising.
        """
        self._waiting = waiting
        access = for_access(connection)
        self._given = passed_through(connection) | access
        self.admin = Admin(
            access, seconds_in(connection.connect_timeout, "--connect-timeout"), waiting
        )
        self.client = connection.client or default_client
        self._library = import_module(f"oddwire.kafka.{self.client.replace('-', '_')}")
        if self.admin.embedded and self.client == "kafka-python":
            self._given.setdefault("api.version", "2.3")

    def consumer(self, group: str | None = None, *, brisk: bool = False) -> Consumer:
        options = _SHARED | _CONSUMER | (_EMBEDDED if self.admin.embedded else {}) | self._given
        if brisk:  # a fetch that waits at the end of one partition would hold up the others
            options["fetch.wait.max.ms"] = "10"
        if group is None:
            options.pop("group.instance.id", None)
        return cast(Consumer, self._library.Consumer(options, group))

    def producer(self, *, bulk: bool = False) -> Producer:
        """In bulk, it batches more, and gives receipts only for failures."""
        options = _SHARED | _PRODUCER | (_BULK if bulk else {}) | self._given
        return cast(Producer, self._library.Producer(options, bulk))

    def read_to_end(self, offsets: Mapping[Place, int]) -> Iterator[Batch]:
        """All that these partitions hold now, from these offsets. Logs its progress if slow."""
        starts, ends = (self.admin.offsets(offsets, end=end) for end in (False, True))
        unread = {
            place: at for place, at in offsets.items() if max(at, starts[place]) < ends[place]
        }
        if not unread:
            return
        consumer, report_s = self.consumer(brisk=True), time.monotonic() + _REPORT_S
        try:
            consumer.assign(unread)
            while any(at < ends[place] for place, at in unread.items()):
                self._waiting()
                yield consumer.poll(0.05, 10_000)
                unread |= consumer.positions(unread)
                if time.monotonic() > report_s:
                    report_s += _REPORT_S
                    left = sum(max(ends[p] - max(at, starts[p]), 0) for p, at in unread.items())
                    logs.info("restoring", topics=sorted({t for t, _ in unread}), records_left=left)
        finally:
            consumer.close(2)
