"""Taking partitions over, and making the work on them durable, in the one order that is safe."""

import time

import numpy as np

from oddwire import logs
from oddwire.features.cards import Cards
from oddwire.kafka.admin import Admin
from oddwire.kafka.interface import Consumer
from oddwire.service import ledger
from oddwire.service.card_store import CardStore
from oddwire.service.follower import Follower
from oddwire.service.keying import Keying
from oddwire.service.outbox import Outbox
from oddwire.service.partitions import Partition, Partitions
from oddwire.settings import Settings

_RECOMMIT_S = 5.0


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
        self._reported: dict[int, int] = {}
        self._recommit_s = 0.0

    def take_over(self, partitions: list[int], admin: Admin) -> None:
        """Find where each partition stands. Raises Unreachable, and can then be called again."""
        topic = self._settings.topics.topic
        places = [(topic, partition) for partition in partitions]
        stored = self._store.restore(partitions) if self._store else {}
        starts, ends = (admin.offsets(places, end=end) for end in (False, True))
        offsets = starts | admin.committed(self._settings.group, places)
        for place in places:
            own, state = Partition(offsets[place]), stored.get(place[1], 0)
            if state > ends[place]:
                own.rewound = True
            elif state > own.next_offset:
                own.done_before = state
                logs.info("skipping_to_card_state", partition=place[1], offset=state)
            if known := self._follower.clock.progress.get(place[1]):
                own.inherited_first_s, own.reached_s = known.first_s, known.reached_s
            self.partitions.owned[place[1]] = own
        self._follower.appoint(clerk=0 in partitions)

    def release(self) -> None:
        """Forget the partitions. What was not committed is done again by their next owner."""
        self.partitions.release()
        self._follower.appoint(clerk=False)
        self._reported, self.keying.samples = {}, {}
        if self._store:
            self._store.release()

    def commit(self, timeout_s: float = float("inf")) -> bool:
        """Each step waits for the one before, so a crash anywhere leaves only repeats."""
        deadline, outbox, topic = (
            time.monotonic() + timeout_s,
            self._outbox,
            self._settings.ledger_topic,
        )
        self.partitions.settle()

        # 1. Alerts and dead letters, which are already on their way, and the facts for recall.
        facts, self._follower.unwritten = self._follower.unwritten, []
        for record in ledger.for_facts(topic, np.concatenate(facts)) if facts else ():
            outbox.send(record)
        if not outbox.drain(deadline - time.monotonic()):
            return False

        # 2. Card state and progress. Whoever finds them skips the input that they reflect.
        self._save_cards()
        moved = self._report_progress()
        if copied := self._follower.labels_copied():
            outbox.send(ledger.for_labels_copied(topic, copied))
        if not outbox.drain(deadline - time.monotonic()):
            return False

        # 3. The offsets. Now and then even unchanged ones, in case the last commit failed.
        if self._reported and (moved or time.monotonic() > self._recommit_s):
            self._recommit_s = time.monotonic() + _RECOMMIT_S
            input_topic = self._settings.topics.topic
            self._consumer.commit({(input_topic, p): at for p, at in self._reported.items()})
        if self._store:
            self._store.tidy(outbox)
        return True

    def _save_cards(self) -> None:
        if self._store:
            unsaved = self._store.unsaved()
            for partition, positions in unsaved.items():
                self.keying.add(partition, self._cards.live.rows["key"][positions])
            self._store.save(self.partitions.owned, unsaved, self._outbox)

    def _report_progress(self) -> bool:
        owned = self.partitions.owned.items()
        moved = {p: own for p, own in owned if own.next_offset != self._reported.get(p)}
        for partition, own in moved.items():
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
            self._outbox.send(ledger.for_progress(self._settings.ledger_topic, progress))
        return bool(moved)
