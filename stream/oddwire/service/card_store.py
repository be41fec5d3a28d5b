"""Keeping card state in Kafka, so that it moves with its partition and survives any crash."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from oddwire import logs
from oddwire.arrays import Ints, Records
from oddwire.errors import InputError
from oddwire.features.card_state import CARD, IDLE_S
from oddwire.features.cards import Cards
from oddwire.features.table import Table
from oddwire.features.values import DAY_S
from oddwire.kafka.cluster import Cluster
from oddwire.kafka.interface import EARLIEST, Outgoing
from oddwire.service.card_saves import TOPIC_CONFIG, Save, Stored, encode, parts_for
from oddwire.service.outbox import Outbox
from oddwire.service.partitions import Partition

_FEWEST_ROWS_BETWEEN_SNAPSHOTS = 20_000
_MOST_SAVES = 1000


@dataclass
class _Shelf:
    """One partition's saves in the topic."""

    latest: Save | None = None
    saves: list[Save] = field(default_factory=list)
    snapshot_rows: int = 0
    delta_rows: int = 0
    snapshot_time_s: float = math.nan

    def wants_snapshot(self, time_s: float) -> bool:
        grown = self.delta_rows > max(self.snapshot_rows, _FEWEST_ROWS_BETWEEN_SNAPSHOTS)
        return grown or len(self.saves) > _MOST_SAVES or time_s > self.snapshot_time_s + 7 * DAY_S


class CardStore:
    def __init__(
        self, cluster: Cluster, topic: str, partitions: int, cards: Cards, key_fingerprint: str
    ) -> None:
        self._cluster, self._topic, self._cards = cluster, topic, cards
        self._key_fingerprint = key_fingerprint
        self._width = cluster.admin.ensure(topic, partitions, TOPIC_CONFIG)
        self._shelves: dict[int, _Shelf] = {}

    def release(self) -> None:
        self._cards.live, self._shelves = Table(CARD), {}

    def restore(self, partitions: list[int]) -> dict[int, int]:
        """Load these partitions' cards. Returns the input offset that each one's state reflects."""
        began = time.monotonic()
        self.release()
        for partition, stored in self._read(partitions).items():
            shelf = self._shelves[partition] = _Shelf(saves=list(stored.saves))
            for shelf.latest in stored.chain():
                self._require_same_key(shelf.latest)
                rows = sum(map(self._load, stored.take_rows(shelf.latest)))
                shelf.snapshot_rows += rows * (shelf.latest.since is None)
                shelf.delta_rows += rows * (shelf.latest.since is not None)
        seconds = round(time.monotonic() - began, 2)
        logs.info("cards_restored", cards=self._cards.live.size, seconds=seconds)
        return {p: shelf.latest.offset for p, shelf in self._shelves.items() if shelf.latest}

    def unsaved(self) -> dict[int, Ints]:
        """For each partition, the positions of the cards that changed since the last save."""
        rows = self._cards.live.rows
        positions = np.flatnonzero(rows["unsaved"])
        partitions = rows["partition"][positions]
        return {p: positions[partitions == p] for p in np.unique(partitions).tolist()}

    def save(self, owned: dict[int, Partition], unsaved: dict[int, Ints]) -> Iterator[Outgoing]:
        """A delta, or when due a snapshot, for each changed partition. Take all before scoring."""
        rows = self._cards.live.rows
        idle = np.zeros(len(rows), np.bool_)
        for partition, positions in unsaved.items():
            shelf, own = self._shelves[partition], owned[partition]
            rows["unsaved"][positions] = False
            latest, since = shelf.latest, None
            if latest and not own.rewound and not shelf.wants_snapshot(own.typical_s):
                since, shelf.delta_rows = latest.offset, shelf.delta_rows + len(positions)
            else:
                mine = rows["partition"] == partition
                idle |= mine & (rows["last_s"] < _expiry_s(shelf.snapshot_time_s, own.typical_s))
                positions = np.flatnonzero(mine & ~idle)
                shelf.snapshot_rows, shelf.delta_rows = len(positions), 0
            if since is None or math.isnan(shelf.snapshot_time_s):
                shelf.snapshot_time_s = own.typical_s
            era, own.rewound = (latest.era if latest else 0) + own.rewound, False
            parts = parts_for(len(positions))
            shelf.latest = Save(
                partition, era, since, own.next_offset, parts, self._key_fingerprint
            )
            shelf.saves.append(shelf.latest)
            for key, value in encode(shelf.latest, rows, positions):
                yield Outgoing(self._topic, value, key, partition=partition % self._width)
        del rows
        self._cards.live.remove(idle)

    def tidy(self, outbox: Outbox) -> None:
        """Delete the saves that a snapshot has replaced. It must have been acknowledged."""
        for partition, shelf in self._shelves.items():
            latest = shelf.latest
            if latest and latest.since is None and len(shelf.saves) > 1:
                replaced = [s for s in shelf.saves if s.rank <= latest.rank and s is not latest]
                shelf.saves = [s for s in shelf.saves if s.rank > latest.rank or s is latest]
                for key in (key for save in replaced for key in save.record_keys()):
                    outbox.send(Outgoing(self._topic, None, key, partition=partition % self._width))

    def _read(self, partitions: list[int]) -> dict[int, Stored]:
        found = {partition: Stored() for partition in partitions}
        places = {(self._topic, partition % self._width) for partition in partitions}
        for batch in self._cluster.read_to_end(dict.fromkeys(places, EARLIEST)):
            for i, value in enumerate(batch.values):
                key = batch.key(i) or b""
                owner = key.partition(b"/")[0]
                if owner.isdigit() and (stored := found.get(int(owner))):
                    stored.delete(key) if value is None else stored.add(value, self._topic)
        return found

    def _load(self, rows: Records) -> int:
        live = self._cards.live
        positions = live.positions(rows["key"])
        # A card that has moved is stored under both partitions. Its later state is the true one.
        elsewhere = live.buffer["partition"][positions] != rows["partition"]
        stale = elsewhere & (live.buffer["last_s"][positions] > np.maximum(rows["last_s"], 0))
        live.buffer[positions[~stale]] = rows[~stale]
        return len(rows)

    def _require_same_key(self, save: Save) -> None:
        if save.key_fingerprint != self._key_fingerprint:
            raise InputError(
                f"The card state in topic {self._topic} was made with another card key "
                f"({save.key_fingerprint or 'none'}) than the model's. Train with that key, or "
                "start afresh with another --group."
            )


def _expiry_s(earlier_s: float, now_s: float) -> float:
    """Cards idle since before this can go. Two readings must agree, and not be in the future."""
    time_s = float(np.minimum(earlier_s, now_s))
    return time_s - IDLE_S - DAY_S if time_s <= time.time() + DAY_S else -math.inf
