"""What the service counts. The loop writes here; a scrape only reads."""

import math
import time
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from oddwire.arrays import Flags, Floats, Ints, kernel
from oddwire.features.json_input import Cause
from oddwire.model.model import Model, Scores
from oddwire.service.recall import Figures

# Each bound is under twice the one before, so that every quantile is right within a factor of two.
SECONDS = (*(float(f"{m}e{e}") for e in range(-4, 3) for m in (1, 1.8, 3.2, 5.6)), 1000.0)
SCORES = (0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 8.0, 12.0)

DRIFT_ROWS = 20_000
FEWEST_DRIFT_ROWS = 1000

_MOST_DRIFT_CELLS = 1_000_000
_RECENT_ROWS = 100_000


class Histogram:
    """Takes a batch at once, which prometheus-client's own cannot."""

    def __init__(self, bounds: Sequence[float]) -> None:
        self.bounds = np.array(bounds)
        self.counts = np.zeros(len(bounds) + 1)
        self.total = 0.0

    def observe(self, value: float, times: int = 1) -> None:
        self.counts[bisect_left(self.bounds.data, value)] += times
        self.total += value * times

    def observe_all(self, values: Floats) -> None:
        self.total += _count(self.bounds, self.counts, values)


class Recent:
    """The latest measurements and scores under one model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        width = len(model.sources) + 1
        rows = max(min(DRIFT_ROWS, _MOST_DRIFT_CELLS // width), 2 * FEWEST_DRIFT_ROWS)
        self._ring = np.full((rows, width), np.nan)  # so that no message waits for a page of it
        self._written = 0
        self._rows = self._alerts = 0.0

    def add(self, scores: Scores) -> None:
        self._written, alerts = _keep(
            self._ring, self._written, scores.measurements, scores.score, scores.alert
        )
        fading = math.exp(-len(scores.score) / _RECENT_ROWS)
        self._rows = self._rows * fading + len(scores.score)
        self._alerts = self._alerts * fading + alerts

    def alert_ratio(self) -> float | None:
        return self._alerts / self._rows if self._rows else None

    def drift(self) -> Floats | None:
        """For each source, and last for the score."""
        if self._written < FEWEST_DRIFT_ROWS:
            return None
        return self.model.baseline.drift(self._ring[: self._written])


class Metrics:
    def __init__(self, model: Model) -> None:
        self.transactions = dict.fromkeys(("scored", "rejected", "skipped"), 0)
        self.labels = dict.fromkeys(("accepted", "rejected"), 0)
        self.reloads = dict.fromkeys(("swapped", "refused"), 0)
        self.dead_letters = {(s, c.value): 0 for s in ("transactions", "labels") for c in Cause}
        self.alerts = self.expired = self.rebalances = self.restoring = self.cards = 0
        self.latency, self.scoring = Histogram(SECONDS), Histogram(SECONDS)
        self.score = Histogram(SCORES)
        self.lag: dict[int, int] = {}
        self.recall = Figures()
        self.fired: dict[str, int] = {}
        self.serve(model)

    def serve(self, model: Model) -> None:
        """The series of the model before are dropped."""
        self.recent = Recent(model)
        self.fired = {name: self.fired.get(name, 0) for name in model.ensemble.names}

    def scored(self, timestamps_ms: Ints, scores: Scores, seconds: float) -> None:
        """An alert's latency waits for its acknowledgement."""
        self.latency.observe_all(_waits(timestamps_ms, scores.alert, time.time()))
        self.scoring.observe(seconds, len(timestamps_ms))
        self.score.observe_all(scores.score)
        self.recent.add(scores)

    def alert(self, fired: list[str], timestamp_ms: int, acknowledged_s: float) -> None:
        self.alerts += 1
        for name in fired:
            if name in self.fired:
                self.fired[name] += 1
        self._decided(timestamp_ms, acknowledged_s)

    def dead_letter(
        self, source: str, cause: Cause, timestamp_ms: int | None, acknowledged_s: float
    ) -> None:
        self.dead_letters[source, cause.value] += 1
        if timestamp_ms is not None:
            self._decided(timestamp_ms, acknowledged_s)

    def _decided(self, timestamp_ms: int, at_s: float) -> None:
        if timestamp_ms >= 0:
            self.latency.observe(max(at_s - timestamp_ms / 1000, 0.0))


@kernel
def _count(bounds: Floats, counts: Floats, values: Floats) -> float:
    total = 0.0
    for value in values:
        bucket = 0
        for bound in bounds:
            bucket += value > bound
        counts[bucket] += 1
        total += value
    return total


@kernel
def _waits(timestamps_ms: Ints, alert: Flags, now_s: float) -> Floats:
    """A producer whose clock runs ahead gives 0, and a record without a timestamp nothing."""
    return np.maximum(now_s - timestamps_ms[~alert & (timestamps_ms >= 0)] / 1000, 0.0)


@kernel
def _keep(
    ring: Floats, written: int, measured: Floats, scores: Floats, alert: Flags
) -> tuple[int, int]:
    """Of a large batch, only an even sample."""
    for row in range(0, len(scores), max(len(scores) // FEWEST_DRIFT_ROWS, 1)):
        place = written % len(ring)
        for column in range(measured.shape[1]):
            ring[place, column] = measured[row, column]
        ring[place, -1] = scores[row]
        written += 1
    return written, int(alert.sum())
