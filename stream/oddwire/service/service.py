"""The loop."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

from oddwire import logs
from oddwire.errors import OddwireError
from oddwire.kafka.admin import Admin, Unreachable
from oddwire.kafka.interface import Consumer
from oddwire.service.health import Health
from oddwire.service.pipeline import Pipeline
from oddwire.service.reloader import Reloader
from oddwire.service.watcher import Reading, Watcher

_BATCH = 4000
_POLL_S = 0.2
_STEP_S = 0.02
_COMMIT_S = 1.0
_REVOKE_S = 10.0


def persist(attempt: Callable[[], object], health: Health) -> None:
    """Try until the cluster answers."""
    while True:
        try:
            attempt()
            return
        except Unreachable as error:
            logs.warning("kafka_unreachable", cause=str(error))
            health.waiting()
            time.sleep(0.5)


@dataclass
class Service:
    consumer: Consumer
    admin: Admin
    pipeline: Pipeline
    watcher: Watcher
    reloader: Reloader
    health: Health
    _assigned: list[int] | None = None
    """Partitions that are ours, but not yet taken over."""
    _abandoned: bool = False

    def run(self) -> None:
        """Until a stop is asked for. Then everything that was read is published and committed."""
        pipeline, health, follower = self.pipeline, self.health, self.pipeline.follower
        checkpoint = pipeline.checkpoint
        self._check_keying(self.watcher.latest())
        self.consumer.subscribe(pipeline.topics.topic, self)
        health.problems = {"joining the group"}
        # In turn, so that no message waits for both.
        chores, due_s = cycle((self._begin_commit, self._look_around)), 0.0
        while not health.stopping:
            health.beat()
            wait_s = 0 if follower.busy else _STEP_S if checkpoint.under_way else _POLL_S
            batch = self.consumer.poll(wait_s, _BATCH)
            if self._assigned is not None:
                self._take_over(self._assigned)
            if batch:
                pipeline.process(batch)
            pipeline.outbox.collect()
            checkpoint.advance()
            follower.step(len(batch) if pipeline.loaded.model.schema.roles.merchant else 0)
            if time.monotonic() >= due_s:
                next(chores)()
                due_s = time.monotonic() + _COMMIT_S / 2
        self._begin_commit()
        checkpoint.finish()
        pipeline.outbox.drain()

    def assigned(self, partitions: list[int]) -> None:
        self._assigned = partitions

    def revoked(self) -> None:
        checkpoint = self.pipeline.checkpoint
        if not self._abandoned and checkpoint.finish(_REVOKE_S / 2):
            checkpoint.begin()
        if not self._abandoned and not checkpoint.finish(_REVOKE_S / 2):
            logs.warning("revoked_before_commit", outcome="the next owner repeats the last alerts")
        self._release()

    def lost(self) -> None:
        logs.warning("partitions_lost", outcome="the next owner repeats the last alerts")
        self._release()

    def abandon(self) -> None:
        self._abandoned = True

    def _release(self) -> None:
        self.pipeline.checkpoint.release()
        self._assigned, self.pipeline.metrics.lag, self.pipeline.metrics.cards = None, {}, 0
        self.health.set("joining the group", True)

    def _take_over(self, partitions: list[int]) -> None:
        """The group waits meanwhile, which is seconds even for a million cards."""
        metrics, checkpoint = self.pipeline.metrics, self.pipeline.checkpoint
        metrics.restoring = len(partitions)
        self._check_keying(self.watcher.latest())
        if partitions:
            persist(lambda: checkpoint.take_over(partitions, self.admin), self.health)
        self._assigned, metrics.restoring, metrics.rebalances = None, 0, metrics.rebalances + 1
        self.health.set("joining the group", False)
        logs.info("assigned", partitions=partitions)

    def _begin_commit(self) -> None:
        checkpoint, topic = self.pipeline.checkpoint, self.pipeline.topics.topic
        checkpoint.partitions.settle()
        positions = self.consumer.positions([(topic, p) for p in checkpoint.partitions.owned])
        checkpoint.partitions.pass_markers({p: offset for (_, p), offset in positions.items()})
        checkpoint.begin()

    def _look_around(self) -> None:
        pipeline, reading = self.pipeline, self.watcher.latest()
        metrics, partitions = pipeline.metrics, pipeline.checkpoint.partitions
        self.health.set("Kafka is unreachable", not reading.fresh)
        metrics.lag, metrics.cards = partitions.lag(reading), pipeline.history.cards.live.size
        metrics.expired += partitions.expired(reading)
        pipeline.follower.refresh(reading)
        self._check_keying(reading)
        self._check_stalls(reading)
        if loaded := self.reloader.successor(pipeline.loaded, pipeline.good_messages, metrics):
            pipeline.loaded = loaded
            pipeline.history.adopt(loaded.model.snapshot)
            metrics.serve(loaded.model)

    def _check_keying(self, reading: Reading) -> None:
        checkpoint = self.pipeline.checkpoint
        checkpoint.partition_count = len(reading.ends)
        if self.pipeline.loaded.model.schema.roles.card:
            checkpoint.keying.check_group(self.pipeline.follower.clock.progress, len(reading.ends))

    def _check_stalls(self, reading: Reading) -> None:
        """A partition that has records, on a broker that answers, must move."""
        now, stuck = time.monotonic(), None
        for partition, own in self.pipeline.checkpoint.partitions.owned.items():
            if not (reading.fresh and self.pipeline.metrics.lag[partition]):
                own.moved_s = now
            elif now - own.moved_s > self.health.stall_s:
                stuck = f"Partition {partition} has unread records but does not move."
                if now - own.moved_s > 2 * self.health.stall_s:
                    raise OddwireError(f"{stuck} Restart the service, and check its broker.")
        self.health.stuck = stuck
