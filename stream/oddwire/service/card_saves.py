"""The records of the card topic, and how they add up to a partition's state.

A save is a snapshot of all of a partition's cards, or a delta of those that changed between two
input offsets. State is a function of the input alone, so a complete save is right whoever wrote
it, even a replica that had already lost the partition. Saves are therefore chosen by their
offsets, never by their order in the topic.
"""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field

import lz4.block
import msgspec
import numpy as np

from oddwire.arrays import Ints, Records
from oddwire.errors import InputError
from oddwire.features.card_state import CARD

FORMAT = 1

TOPIC_CONFIG = {
    "cleanup.policy": "compact",
    "segment.ms": "600000",
    "segment.bytes": str(64 << 20),
    "min.cleanable.dirty.ratio": "0.1",
}

_ROWS_PER_PART = 2048


class Save(msgspec.Struct, frozen=True, array_like=True):
    partition: int
    era: int
    """Rises when the input's offsets start again, so that newer state still sorts later."""
    since: int | None
    """The offset that a delta builds on. None for a snapshot."""
    offset: int
    """The state reflects exactly the input before this offset."""
    parts: int
    key_fingerprint: str
    name: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))

    @property
    def rank(self) -> tuple[int, int]:
        return self.era, self.offset

    def record_keys(self) -> list[bytes]:
        return [f"{self.partition}/{self.name}/{part}".encode() for part in range(self.parts)]


class Part(msgspec.Struct, frozen=True):
    format: int
    save: Save
    index: int
    rows: bytes


def parts_for(rows: int) -> int:
    return max(-(-rows // _ROWS_PER_PART), 1)


def encode(save: Save, cards: Records, positions: Ints) -> Iterator[tuple[bytes, bytes]]:
    """The key and value of each record."""
    for index, key in enumerate(save.record_keys()):
        rows = cards.take(positions[index * _ROWS_PER_PART : (index + 1) * _ROWS_PER_PART])
        part = Part(FORMAT, save, index, lz4.block.compress(rows.view(np.uint8)))
        yield key, msgspec.msgpack.encode(part)


@dataclass
class Stored:
    """What the topic holds for one input partition."""

    saves: dict[Save, dict[int, bytes]] = field(default_factory=dict)
    by_name: dict[str, Save] = field(default_factory=dict)

    def add(self, value: bytes, topic: str) -> None:
        try:
            part = msgspec.msgpack.decode(value, type=Part)
        except msgspec.DecodeError:
            raise InputError(
                f"Topic {topic} holds a foreign record. Use another --group."
            ) from None
        if part.format > FORMAT:
            raise InputError(f"Topic {topic} was written by a newer oddwire. Upgrade this one.")
        self.saves.setdefault(part.save, {})[part.index] = part.rows
        self.by_name[part.save.name] = part.save

    def delete(self, key: bytes) -> None:
        _, name, index = key.decode().split("/")
        if save := self.by_name.get(name):
            self.saves[save].pop(int(index), None)
            if not self.saves[save]:
                del self.saves[save], self.by_name[name]

    def chain(self) -> list[Save]:
        """The latest whole snapshot, and the whole deltas that lead on from it without a gap."""
        whole = [save for save, parts in self.saves.items() if len(parts) == save.parts]
        whole.sort(key=lambda save: save.rank)
        chain = [save for save in whole if save.since is None][-1:]
        for save in whole if chain else ():
            last = chain[-1]
            since = -1 if save.since is None else save.since
            if save.era == last.era and since <= last.offset < save.offset:
                chain.append(save)
        return chain

    def take_rows(self, save: Save) -> Iterator[Records]:
        """Frees each part once it has been read."""
        parts = self.saves[save]
        for index in range(save.parts):
            yield np.frombuffer(lz4.block.decompress(parts.pop(index), return_bytearray=True), CARD)
