"""The span of event time that the whole group has consumed."""

import math
import time

from msgspec.structs import replace

from oddwire.service.ledger import Progress
from oddwire.service.watcher import Reading


class GroupClock:
    def __init__(self) -> None:
        self.progress: dict[int, Progress] = {}
        self.reached_s = -math.inf
        self._earlier: dict[int, Progress] = {}
        self._earlier_s = time.monotonic()

    @property
    def first_s(self) -> float:
        known = (p.first_s for p in self.progress.values() if not math.isnan(p.first_s))
        return min(known, default=math.inf)

    def hear(self, progress: Progress) -> None:
        """A replica that has lost the partition may still report, from further back."""
        known = self.progress.get(progress.partition)
        if known and progress.written_s < known.written_s:
            known, progress = progress, known
        if known and math.isnan(progress.first_s):
            progress = replace(progress, first_s=known.first_s, reached_s=known.reached_s)
        self.progress[progress.partition] = progress

    def advance(self, reading: Reading) -> None:
        """Move up to the slowest partition that has unread records, or else to the fastest.

        Progress is compared only with ends that were asked for after it: the other way round, a
        partition could pass for finished while its records were still on their way.
        """
        if reading.asked_s < self._earlier_s:
            return
        times = {p: r.reached_s for p, r in self._earlier.items() if not math.isnan(r.reached_s)}
        furthest = reached = max(times.values(), default=-math.inf)
        for partition, end in reading.ends.items():
            done = self._earlier[partition].offset if partition in self._earlier else 0
            if max(done, reading.starts[partition]) < end:
                # The next record may bear the very same time.
                reached = min(reached, math.nextafter(times.get(partition, -math.inf), -math.inf))
        self.reached_s = min(max(self.reached_s, reached), furthest)
        self._earlier, self._earlier_s = dict(self.progress), time.monotonic()
