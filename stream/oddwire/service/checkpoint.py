"""Taking partitions over, and making the work on them durable, in the one order that is safe."""

import time
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from oddwire import logs
from oddwire.features.cards import Cards
from oddwire.features.schema import Text
from oddwire.kafka.admin import Admin
from oddwire.kafka.interface import Consumer, Outgoing
from oddwire.service import ledger
from oddwire.service.card_store import CardStore
from oddwire.service.follower import Follower
from oddwire.service.keying import Keying
from oddwire.service.outbox import Outbox
from oddwire.service.partitions import Partition, Partitions
from oddwire.settings import Settings

_RECOMMIT_S = 5.0
_MOST_HELD = 100
_DONE = object()


class Checkpoint:
    def __init__(
        self,
        settings: Settings,
        consumer: Consumer,
        outbox: Outbox,
        follower: Follower,
        cards: Cards,
        store: CardStore | None,
    ) -> None:
        self._settings, self._consumer, self._outbox = settings, consumer, outbox
        self._follower, self._cards, self._store = follower, cards, store
        self.partitions = Partitions()
        self.keying = Keying(settings.allow_moved_cards)
        self.partition_count = 0
        self.alerted: list[tuple[Text, float]] = []
        """The id and time of each alert that is not yet in the ledger."""
        self._reported: dict[int, int] = {}
        self._recommit_s = 0.0
        self._steps: Iterator[None] | None = None

    def take_over(self, partitions: list[int], admin: Admin) -> None:
        """Find where each partition stands. Raises Unreachable, and can then be called again."""
        topic = self._settings.topics.topic
        places = [(topic, partition) for partition in partitions]
        stored = self._store.restore(partitions) if self._store else {}
        starts, ends = (admin.offsets(places, end=end) for end in (False, True))
        offsets = starts | admin.committed(self._settings.group, places)
        for place in places:
            own, state = Partition(offsets[place]), stored.get(place[1], 0)
            # Whatever is committed by now: the consumer may have started from an earlier commit.
            own.rewound = state > ends[place]
            done_before = 0 if own.rewound else state
            if done_before > own.next_offset:
                logs.info("skipping_to_card_state", partition=place[1], offset=state)
            if known := self._follower.clock.progress.get(place[1]):
                own.inherited_first_s, own.reached_s = known.first_s, known.reached_s
            self.partitions.own(place[1], own, done_before)
        self._follower.appoint(clerk=0 in partitions)

    def release(self) -> None:
        """Forget the partitions. What was not committed is done again by their next owner."""
        self.partitions.release()
        self._follower.appoint(clerk=False)
        self._reported, self.keying.samples, self._steps = {}, {}, None
        if self._store:
            self._store.release()

    def begin(self) -> None:
        """Start a commit, which `advance` carries on between batches so that none waits for it."""
        self.finish()
        self._steps = self._commit()
        self._step()
        self.advance()

    def advance(self) -> None:
        while self._steps and self._outbox.past_mark():
            self._step()

    def finish(self, timeout_s: float = float("inf")) -> bool:
        """Wait for the commit under way. False if the time ran out first."""
        deadline = time.monotonic() + timeout_s
        while self._steps and self._outbox.drain(deadline - time.monotonic()):
            self._step()
        return not self._steps

    @property
    def under_way(self) -> bool:
        return self._steps is not None

    def _step(self) -> None:
        if self._steps and next(self._steps, _DONE) is _DONE:
            self._steps = None
        self._outbox.mark()

    def _commit(self) -> Iterator[None]:
        """Each `yield` waits until all that was sent is acknowledged, so a crash only repeats."""
        outbox, topic = self._outbox, self._settings.ledger_topic
        self.partitions.settle()

        # 1. Alerts and dead letters, which are already on their way, and the facts for recall.
        facts = ledger.alert_facts(self.alerted).tobytes() + self._follower.unwritten
        self.alerted, self._follower.unwritten = [], bytearray()
        for record in ledger.for_facts(topic, np.frombuffer(facts, ledger.FACT)):
            outbox.send(record)
        state = self._card_state()
        progress = self._progress()
        if copied := self._follower.labels_copied():
            progress.append(ledger.for_labels_copied(topic, copied))
        offsets = {(self._settings.topics.topic, p): at for p, at in self._reported.items()}
        yield

        # 2. Card state and progress as they stood then. Whoever finds them skips that input.
        for record in state + progress:
            outbox.send(record)
        yield

        # 3. The offsets. Now and then even unchanged ones, in case the last commit failed.
        if offsets and (progress or time.monotonic() > self._recommit_s):
            self._recommit_s = time.monotonic() + _RECOMMIT_S
            self._consumer.commit(offsets)
        if self._store:
            self._store.tidy(outbox)

    def _card_state(self) -> list[Outgoing]:
        """The records for step 2. Where they are too many to hold, step 1 is waited for here."""
        if not self._store:
            return []
        unsaved = self._store.unsaved()
        for partition, positions in unsaved.items():
            self.keying.add(partition, self._cards.live.rows["key"][positions])
        records = self._store.save(self.partitions.owned, unsaved)
        held = list(islice(records, _MOST_HELD))
        if len(held) < _MOST_HELD:
            return held
        self._outbox.drain()
        for record in chain(held, records):
            self._outbox.send(record)
        return []

    def _progress(self) -> list[Outgoing]:
        records = []
        for partition, own in self.partitions.owned.items():
            if own.next_offset != self._reported.get(partition):
                self._reported[partition] = own.next_offset
                progress = ledger.Progress(
                    partition=partition,
                    offset=own.next_offset,
                    first_s=own.first_s,
                    reached_s=own.reached_s,
                    partition_count=self.partition_count,
                    written_s=time.time(),
                    cards=self.keying.sample(partition) if self._store else None,
                )
                records.append(ledger.for_progress(self._settings.ledger_topic, progress))
        return records
