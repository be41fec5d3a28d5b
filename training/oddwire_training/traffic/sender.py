"""Sending transactions at a steady rate, and each label when it falls due."""

import time
from collections import deque
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from oddwire.errors import InputError, OddwireError
from oddwire.kafka.cluster import Cluster
from oddwire.kafka.interface import Failure
from oddwire.settings import Topics
from oddwire_training.tables.ordering import ahead
from oddwire_training.traffic.encoding import Labels, Plan, encode

_NEW_TOPIC_PARTITIONS = 4
_MOST_UNACKNOWLEDGED = 50_000
_PATIENCE_S = 60.0
_SLICE, _STEP = 32_768, 512
"""Rows encoded and sent at a time. Sending holds the GIL, which encoding needs between calls."""


class Sender:
    def __init__(self, cluster: Cluster, topics: Topics, plan: Plan) -> None:
        cluster.admin.ensure(topics.topic, _NEW_TOPIC_PARTITIONS)
        if plan.roles.label and plan.parts != "transactions":
            cluster.admin.ensure(topics.labels_topic, 1)
        self._producer, self._topics, self._plan = cluster.producer(bulk=True), topics, plan
        self._waiting = deque[Labels]()
        self._next_s = time.monotonic()
        self._unacknowledged = 0
        self.transactions = self.labels = 0

    def send(
        self, chunks: Iterable[pl.DataFrame], go_on: Callable[[], bool] = lambda: True
    ) -> bool:
        """Send rows that are in time order. False if `go_on`, which may also wait, said to stop."""
        plan = self._plan
        step = max(round(plan.rate / 500), 1) if plan.rate else _STEP
        slices = (rows for chunk in chunks for rows in chunk.iter_slices(_SLICE))
        for values, keys, times, labels in ahead(encode(rows, plan) for rows in slices):
            self._waiting.append(labels)
            if plan.parts == "labels":
                self._release(np.inf)
            for start in range(0, len(values), step):
                if not go_on():
                    return False
                some = slice(start, start + step)
                messages = values[some].to_list()
                self._pace(len(messages))
                self._release(times[some][-1])
                self._produce(self._topics.topic, messages, keys[some])
                self.transactions += len(messages)
        return True

    def finish(self, *, remaining_labels: bool = True) -> None:
        if remaining_labels:
            self._release(np.inf)
        self._confirm()
        self._producer.close()

    def _release(self, now_s: float) -> None:
        while self._waiting and not np.isnan(now_s):
            due, values = self._waiting[0]
            ready = int(np.searchsorted(due, now_s, side="right"))
            if ready:
                self._produce(self._topics.labels_topic, values[:ready], [None] * ready)
                self.labels += ready
            if ready < len(due):
                self._waiting[0] = due[ready:], values
                del values[:ready]
                return
            self._waiting.popleft()

    def _pace(self, count: int) -> None:
        if self._plan.rate:
            now = time.monotonic()
            time.sleep(max(self._next_s - now, 0))
            # After a hold-up, go on at the rate rather than catch up in a burst.
            self._next_s = max(self._next_s, now - 0.1) + count / self._plan.rate

    def _produce(self, topic: str, values: list[bytes], keys: list[bytes | None]) -> None:
        self._producer.send_many(topic, values, keys)
        self._unacknowledged += len(values)
        self._raise_failures()
        if self._unacknowledged > _MOST_UNACKNOWLEDGED:
            self._confirm()

    def _confirm(self) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not self._producer.wait(0.25):
            if time.monotonic() > deadline:
                raise OddwireError(
                    f"Kafka stopped acknowledging after about {self.transactions:,} transactions."
                )
        self._unacknowledged = 0
        self._raise_failures()

    def _raise_failures(self) -> None:
        for receipt in self._producer.receipts():
            kind = OddwireError if receipt.failure is Failure.OTHER else InputError
            raise kind(f"Kafka rejected a record for {receipt.record.topic}: {receipt.detail}.")
