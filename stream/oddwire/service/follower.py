"""Reading labels and the ledger, which every replica does in full, a slice at a time."""

import math
import time
from functools import partial

import numpy as np

from oddwire.features.merchants import REMEMBERED_S, Merchants
from oddwire.kafka.cluster import Cluster
from oddwire.kafka.interface import EARLIEST, Batch, Place
from oddwire.service import ledger, recall
from oddwire.service.book import Book
from oddwire.service.group_clock import GroupClock
from oddwire.service.labels import read_labels
from oddwire.service.metrics import Metrics
from oddwire.service.outbox import Outbox, dead_letter
from oddwire.service.watcher import Reading
from oddwire.settings import Settings

_SLICE = 500
_IDLE_S = 0.1
_FORGET_EVERY_S = 300.0


class Follower:
    """The owner of input partition 0 is also the clerk, who alone copies labels to the ledger
    and dead-letters the bad ones. So labels outlive the retention of their own topic.
    """

    def __init__(
        self,
        cluster: Cluster,
        settings: Settings,
        outbox: Outbox,
        metrics: Metrics,
        merchants: Merchants,
    ) -> None:
        self._cluster, self._settings = cluster, settings
        self._outbox, self._metrics, self._merchants = outbox, metrics, merchants
        self._consumer = cluster.consumer()
        self._ledger: Place = (settings.ledger_topic, 0)
        self._next: dict[Place, int] = {self._ledger: EARLIEST}
        self._copied: dict[int, int] = {}
        self._label_partitions = 0
        self._is_clerk = False
        self._book, self._changed = Book(), True
        self._due_s = self._count_due_s = self._forget_due_s = 0.0
        self._forgot_at_s = -math.inf
        self.clock = GroupClock()
        self.busy = False
        self.unwritten = bytearray()
        """Labels, as facts, that the next checkpoint must put in the ledger."""

    def start(self, reading: Reading, *, labels_first: bool) -> None:
        """Read the ledger, and where scores depend on them, the labels that are already there."""
        self._catch_up()
        self._rewind_labels(reading.label_partitions)
        if labels_first:
            self._catch_up()
        self._consumer.assign(self._next)

    def step(self, keep_pace_with: int) -> None:
        """Read a slice: a small one, unless a backlog of transactions needs its labels."""
        now = time.monotonic()
        if self.busy or now >= self._due_s:
            self._take(self._consumer.poll(0, max(_SLICE, 2 * keep_pace_with)))
            self._due_s = now + _IDLE_S

    def appoint(self, clerk: bool) -> None:
        if clerk and not self._is_clerk:
            self._rewind_labels(self._label_partitions)
            self._consumer.assign(self._next)
        self._is_clerk = clerk

    def labels_copied(self) -> dict[int, int] | None:
        """What the ledger will hold once `unwritten` is in it, if that is news."""
        offsets = {
            p: offset for (topic, p), offset in self._next.items() if topic != self._ledger[0]
        }
        offsets = {partition: offset for partition, offset in offsets.items() if offset >= 0}
        news = any(offset > self._copied.get(p, 0) for p, offset in offsets.items())
        return offsets if self._is_clerk and news else None

    def refresh(self, reading: Reading) -> None:
        """Bring the recall metrics up to date, in at most a twentieth of the time."""
        if reading.label_partitions > self._label_partitions:
            self._rewind_labels(reading.label_partitions)
            self._consumer.assign(self._next)
        clock, before, began = self.clock, self.clock.reached_s, time.monotonic()
        clock.advance(reading)
        self._changed |= clock.reached_s != before
        if began >= self._forget_due_s:
            # By the earlier of two readings, so that a run of absurd times cannot empty the book.
            agreed_s, self._forgot_at_s = min(clock.reached_s, self._forgot_at_s), clock.reached_s
            self._forget_due_s = began + _FORGET_EVERY_S
            self._book.forget_before(agreed_s - self._settings.horizon_s)
            self._merchants.forget_before(agreed_s - REMEMBERED_S)
        if self._changed and began >= self._count_due_s and clock.reached_s > -math.inf:
            span = (clock.first_s, clock.reached_s, self._settings.horizon_s)
            self._metrics.recall, self._changed = recall.figures(self._book.rows, *span), False
            self._count_due_s = began + 20 * (time.monotonic() - began)

    def close(self) -> None:
        self._consumer.close(2)

    def _rewind_labels(self, partitions: int) -> None:
        """To where the ledger's copy of them ends."""
        self._label_partitions = partitions
        for partition in range(partitions):
            place = (self._settings.topics.labels_topic, partition)
            self._next[place] = self._copied.get(partition, EARLIEST)

    def _catch_up(self) -> None:
        for batch in self._cluster.read_to_end(self._next):
            self._take(batch)

    def _take(self, batch: Batch) -> None:
        self.busy = bool(batch)
        facts, labels = [], []
        for i, (partition, offset) in enumerate(
            zip(batch.partitions.tolist(), batch.offsets.tolist(), strict=True)
        ):
            topic, value = batch.topic(i), batch.values[i]
            self._next[topic, partition] = offset + 1
            if topic != self._ledger[0]:
                labels.append(i)
            elif value is not None:
                facts.append(self._hear(ledger.read_entry(value, topic)))
        if labels:
            facts.append(self._read_labels(batch, labels))
        if facts:
            heard = np.frombuffer(b"".join(facts), ledger.FACT)
            self._merchants.add(self._book.add(heard, self._merchants.knows(heard["key"])))
            self._changed = True

    def _hear(self, entry: ledger.Entry) -> bytes:
        if entry.progress:
            self.clock.hear(entry.progress)
        self._copied |= entry.labels_copied or {}
        return entry.facts

    def _read_labels(self, batch: Batch, positions: list[int]) -> bytes:
        facts, rejects = read_labels(batch, positions)
        if self._is_clerk:
            self.unwritten += facts.tobytes()
            self._metrics.labels["accepted"] += len(facts)
            self._metrics.labels["rejected"] += len(rejects)
            for i, why in rejects.items():
                counted = partial(self._metrics.dead_letter, "labels", why.cause, None)
                topic = self._settings.topics.dead_letter_topic
                self._outbox.send(dead_letter(topic, batch, i, why, counted))
        return facts.tobytes()
