"""Rows as transaction messages, each followed by its label when that falls due."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Literal

import numpy as np
import polars as pl

from oddwire.arrays import Floats
from oddwire.errors import InputError, OddwireError
from oddwire.features.schema import DEFAULT_ID, Roles
from oddwire.features.values import DAY_S, as_text
from oddwire.frames import find_column, labels_of, times_of
from oddwire.kafka.cluster import Cluster
from oddwire.kafka.interface import Failure
from oddwire.settings import Topics
from oddwire_training.tables.ordering import ROW

Parts = Literal["all", "transactions", "labels"]

_NEW_TOPIC_PARTITIONS = 4
_MOST_UNACKNOWLEDGED = 50_000
_PATIENCE_S = 60.0


@dataclass(frozen=True, kw_only=True)
class Plan:
    roles: Roles
    rate: float | None = None
    """Transactions a second. None is as fast as they go."""
    label_delay_s: float = 7 * DAY_S
    parts: Parts = "all"
    fraud_labels_only: bool = False

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate < float("inf"):
            raise InputError("--rate must be a number of transactions a second, above 0.")


class Sender:
    def __init__(self, cluster: Cluster, topics: Topics, plan: Plan) -> None:
        cluster.admin.ensure(topics.topic, _NEW_TOPIC_PARTITIONS)
        if plan.roles.label and plan.parts != "transactions":
            cluster.admin.ensure(topics.labels_topic, 1)
        self._producer, self._topics, self._plan = cluster.producer(bulk=True), topics, plan
        self._waiting = deque[tuple[Floats, list[bytes]]]()
        self._next_s = time.monotonic()
        self._unacknowledged = 0
        self.transactions = self.labels = 0

    def send(self, rows: pl.DataFrame, go_on: Callable[[], bool] = lambda: True) -> bool:
        """Send rows that are in time order. False if `go_on`, which may also wait, said to stop."""
        plan, roles = self._plan, self._plan.roles
        id_column = roles.id or find_column(rows, DEFAULT_ID)
        if id_column is None:
            id_column, rows = DEFAULT_ID, rows.with_columns(pl.col(ROW).alias(DEFAULT_ID))
        times = times_of(rows, roles.time)
        if roles.label and plan.parts != "transactions":
            self._waiting.append(self._labels(rows, rows[id_column], times, roles.label))
        if plan.parts == "labels":
            self._release(np.inf)
            return True
        values = _json_lines(rows.drop(ROW, roles.label or ROW, strict=False))
        keys = _keys(rows, roles.card)
        step = max(round(plan.rate / 500), 1) if plan.rate else 5000
        for start in range(0, len(values), step):
            if not go_on():
                return False
            some = slice(start, start + step)
            self._pace(len(values[some]))
            self._release(times[some][-1])
            self._produce(self._topics.topic, values[some], keys[some])
            self.transactions += len(values[some])
        return True

    def finish(self, *, remaining_labels: bool = True) -> None:
        if remaining_labels:
            self._release(np.inf)
        self._confirm()
        self._producer.close()

    def _labels(
        self, rows: pl.DataFrame, ids: pl.Series, times: Floats, column: str
    ) -> tuple[Floats, list[bytes]]:
        roles, labels = self._plan.roles, labels_of(rows, column)
        due = times + self._plan.label_delay_s
        fields = {"id": ids, "fraud": labels == 1, "time": times, "known_at": due}
        fields |= {"amount": rows[roles.amount]} if roles.amount else {}
        fields |= {"merchant": rows[roles.merchant].cast(pl.String)} if roles.merchant else {}
        wanted = labels == 1 if self._plan.fraud_labels_only else ~np.isnan(labels)
        wanted &= ids.is_not_null().to_numpy()
        frame = pl.DataFrame(fields, nan_to_null=True).filter(wanted)
        return np.nan_to_num(due[wanted], nan=np.inf), _json_lines(frame)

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


def _json_lines(rows: pl.DataFrame) -> list[bytes]:
    out = BytesIO()
    rows.with_columns(pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")).write_ndjson(out)
    return out.getvalue().split(b"\n")[:-1]


def _keys(rows: pl.DataFrame, card: str | None) -> list[bytes | None]:
    if card is None:
        return [None] * rows.height
    return [as_text(value).encode() or None for value in rows[card].to_list()]
