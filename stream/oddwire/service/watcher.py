"""A thread that keeps asking the cluster where its partitions start and end."""

import threading
import time
from dataclasses import dataclass

from oddwire import logs
from oddwire.errors import OddwireError
from oddwire.kafka.admin import Admin, Unreachable
from oddwire.settings import Topics

_EVERY_S = 1.0
_FRESH_S = 8.0


@dataclass(frozen=True)
class Reading:
    asked_s: float
    """On the monotonic clock. The offsets are at least as recent."""
    starts: dict[int, int]
    ends: dict[int, int]
    label_partitions: int

    @property
    def fresh(self) -> bool:
        return time.monotonic() - self.asked_s < _FRESH_S


class Watcher:
    """Apart from the loop, so that a slow or absent broker never holds up scoring."""

    def __init__(self, admin: Admin, topics: Topics) -> None:
        self._admin, self._topics = admin, topics
        self._failure: OddwireError | None = None
        self._reading = self._read()

    def latest(self) -> Reading:
        """Raises what waiting cannot mend, such as credentials that no longer work."""
        if self._failure:
            raise self._failure
        return self._reading

    def watch(self, done: threading.Event) -> None:
        refusals = 0
        while not done.wait(_EVERY_S):
            try:
                self._reading, refusals = self._read(), 0
            except Unreachable as error:
                logs.warning("kafka_unreachable", cause=str(error))
            except OddwireError as error:
                refusals += 1  # a broker that is starting may refuse before it has read its ACLs
                self._failure = error if refusals >= 3 else None

    def _read(self) -> Reading:
        asked_s, admin, topic = time.monotonic(), self._admin, self._topics.topic
        places = admin.places(topic)
        if not places:
            raise Unreachable(f"Topic {topic} is gone.")
        starts, ends = (
            {partition: offset for (_, partition), offset in admin.offsets(places, end=end).items()}
            for end in (False, True)
        )
        return Reading(asked_s, starts, ends, admin.partitions(self._topics.labels_topic))
