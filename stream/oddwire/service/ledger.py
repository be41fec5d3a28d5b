"""The records of the ledger topic: all that recall needs, kept for as long as labels can come.

Every replica reads the whole topic, so all of them reach the same figures. Reading an entry twice,
or out of order, changes nothing.
"""

import secrets
from collections.abc import Iterator

import msgspec
import numpy as np

from oddwire.arrays import Records
from oddwire.errors import InputError
from oddwire.features.keys import keys_of
from oddwire.features.schema import Text
from oddwire.kafka.interface import Outgoing

FORMAT = 1

ALERTED, FRAUD, NOT_FRAUD = 1, 2, 3

FACT = np.dtype(
    [
        ("key", "<u8"),  # of the transaction's id
        ("merchant", "<u8"),
        ("time_s", "<f8"),  # the transaction's; NaN where a label does not give it
        ("known_s", "<f8"),
        ("amount", "<f8"),
        ("offset", "<i8"),  # a label's, which orders two that are known at the same moment
        ("kind", "u1"),
    ]
)

_FACTS_PER_ENTRY = 4000


class Progress(msgspec.Struct, frozen=True):
    """How far the group has got in one input partition."""

    partition: int
    offset: int
    first_s: float
    """The event time at which monitoring began. NaN before any transaction."""
    reached_s: float
    partition_count: int
    written_s: float
    cards: bytes | None = None
    """The smallest card keys seen lately. Two partitions must not share one."""


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int
    facts: bytes = b""
    progress: Progress | None = None
    labels_copied: dict[int, int] | None = None
    """For each label partition, the offset up to which its labels are in the ledger."""


def topic_config(horizon_s: float) -> dict[str, str]:
    """Compaction drops old progress; retention drops facts a month after they stop counting."""
    return {
        "cleanup.policy": "compact,delete",
        "retention.ms": str(round((horizon_s + 30 * 86_400) * 1000)),
        "retention.bytes": "-1",
        "segment.ms": "3600000",
        "min.cleanable.dirty.ratio": "0.1",
    }


def alert_facts(alerted: list[tuple[Text, float]]) -> Records:
    """From each alert's transaction id and time."""
    facts = np.zeros(len(alerted), FACT)
    facts["key"] = keys_of([given_id for given_id, _ in alerted])
    facts["time_s"], facts["kind"] = [time_s for _, time_s in alerted], ALERTED
    return facts


def for_facts(topic: str, facts: Records) -> Iterator[Outgoing]:
    for start in range(0, len(facts), _FACTS_PER_ENTRY):
        entry = Entry(FORMAT, facts=facts[start : start + _FACTS_PER_ENTRY].tobytes())
        yield _record(topic, f"facts/{secrets.token_hex(12)}", entry)


def for_progress(topic: str, progress: Progress) -> Outgoing:
    return _record(topic, f"progress/{progress.partition}", Entry(FORMAT, progress=progress))


def for_labels_copied(topic: str, offsets: dict[int, int]) -> Outgoing:
    return _record(topic, "labels", Entry(FORMAT, labels_copied=offsets))


def _record(topic: str, key: str, entry: Entry) -> Outgoing:
    # One partition, so that whoever reads some progress has read the facts before it.
    return Outgoing(topic, msgspec.msgpack.encode(entry), key.encode(), partition=0)


_decode = msgspec.msgpack.Decoder(Entry).decode


def read_entry(value: bytes, topic: str) -> Entry:
    try:
        entry = _decode(value)
    except msgspec.DecodeError:
        raise InputError(f"Topic {topic} holds a foreign record. Use another --group.") from None
    if entry.format > FORMAT:
        raise InputError(f"Topic {topic} was written by a newer oddwire. Upgrade this one.")
    return entry
