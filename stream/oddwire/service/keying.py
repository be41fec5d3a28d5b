"""Making sure that each card's payments all come on one partition, as its history needs."""

import time

import numpy as np

from oddwire import logs
from oddwire.arrays import Keys
from oddwire.errors import InputError
from oddwire.service.ledger import Progress

_SAMPLE = 64
_RECENT_S = 60.0


class Keying:
    """A replica sees only its own partitions, so each publishes its smallest card keys. If cards
    are spread over partitions, the same smallest keys turn up in several.
    """

    def __init__(self, allow_moved_cards: bool) -> None:
        self._allowed = allow_moved_cards
        self.samples: dict[int, Keys] = {}

    def add(self, partition: int, keys: Keys) -> None:
        smallest = np.partition(keys, min(_SAMPLE, len(keys) - 1))[:_SAMPLE]
        self.samples[partition] = np.union1d(self.samples.get(partition, smallest), smallest)[
            :_SAMPLE
        ]

    def sample(self, partition: int) -> bytes:
        return self.samples[partition].tobytes() if partition in self.samples else b""

    def check_moves(self, moved: int) -> None:
        if moved:
            self._stop("A card's payments came on more than one partition")

    def check_group(self, progress: dict[int, Progress], partition_count: int) -> None:
        reports = [report for report in progress.values() if report.cards is not None]
        for report in reports:
            if report.partition_count < partition_count:
                self._stop(
                    f"The topic has gone from {report.partition_count} to {partition_count} "
                    "partitions, which moves cards away from their history"
                )
        recent = (report for report in reports if report.written_s > time.time() - _RECENT_S)
        keys = np.frombuffer(b"".join(report.cards or b"" for report in recent), np.uint64)
        self.check_moves(len(keys) - len(np.unique(keys)))

    def _stop(self, cause: str) -> None:
        if not self._allowed:
            raise InputError(
                f"{cause}, so scores would be wrong. Key every producer by card, with the same "
                "partitioner (murmur2, as in Java). Then start with --allow-moved-cards until the "
                "backlog has passed; a card that moved may start its history again."
            )
        logs.warning("cards_moved", cause=cause)
