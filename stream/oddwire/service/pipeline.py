"""One batch, from bytes to alerts and dead letters in the outbox."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np

from oddwire import logs
from oddwire.arrays import Floats, Ints, kernel
from oddwire.features.checks import Rejects
from oddwire.features.decoder import Decoder
from oddwire.features.history import History
from oddwire.features.schema import Roles, Schema, Transactions
from oddwire.kafka.interface import Batch, Outgoing
from oddwire.model.model import Model, Scores
from oddwire.service.alerts import AlertMaker
from oddwire.service.checkpoint import Checkpoint
from oddwire.service.follower import Follower
from oddwire.service.metrics import Metrics
from oddwire.service.outbox import Outbox, dead_letter
from oddwire.settings import Topics

_SAMPLE = 20
_REHEARSE_S = 0.002
_QUIET_ROWS = 16
_FIRST = np.zeros(1, np.int64)


class Loaded:
    """A model, with what it takes to serve it."""

    def __init__(self, model: Model, topic: str) -> None:
        self.model = model
        self.decoder = Decoder(model.schema, refuse_card_numbers=not model.measurer.secret)
        self.clock_decoder = Decoder(Schema(roles=Roles(time=model.schema.roles.time)))
        self.alerts = AlertMaker(model, topic)


@dataclass
class Pipeline:
    loaded: Loaded
    history: History
    topics: Topics
    outbox: Outbox
    checkpoint: Checkpoint
    follower: Follower
    metrics: Metrics
    good_messages: Sequence[bytes | None] = ()
    """Some recent ones, to try a new model on."""
    _rehearse_s: float = 0.0

    def process(self, arrived: Batch) -> None:
        began = time.perf_counter()
        batch = self.checkpoint.partitions.not_yet_done(arrived)
        decoded = self.loaded.decoder.decode(batch.values)
        good = batch if len(decoded.positions) == len(batch) else batch.take(decoded.positions)
        if good:
            self._score(good, decoded.transactions, began)
        if decoded.rejects:
            self._reject(batch, decoded.rejects)
        self.checkpoint.partitions.finished(arrived)
        counts = self.metrics.transactions
        counts["scored"] += len(good)
        counts["rejected"] += len(decoded.rejects)
        counts["skipped"] += len(arrived) - len(good) - len(decoded.rejects)

    def _score(self, batch: Batch, transactions: Transactions, began: float) -> None:
        model, cards = self.loaded.model, self.history.cards
        scores = model.judge(model.measurer.measure(transactions, self.history, batch.partitions))
        moved, cards.moved = cards.moved, 0
        self.checkpoint.keying.check_moves(moved)
        (rows,) = scores.alert.nonzero()
        if len(rows):
            for record in self._alerts(batch, transactions, scores, rows):
                self.outbox.send(record)
        times = event_times(transactions.times, batch.timestamps_ms)
        self.checkpoint.partitions.saw(batch.partitions, times)
        if len(rows) and (ids := transactions.ids):
            self.checkpoint.alerted += [(ids[row], times.item(row)) for row in rows.tolist()]
        self.metrics.scored(batch.timestamps_ms, scores, time.perf_counter() - began)
        self.good_messages = batch.values[:_SAMPLE]
        if len(rows):
            self._rehearse_s = began + _REHEARSE_S
        elif began > self._rehearse_s and len(batch) < _QUIET_ROWS:
            # Alerts are rare, so their code would drop out of the processor's caches. Making one
            # and throwing it away takes up to 3% of a core, and gets real ones out a tenth sooner.
            self._rehearse_s = began + _REHEARSE_S
            next(self._alerts(batch, transactions, scores, _FIRST))

    def _alerts(
        self, batch: Batch, transactions: Transactions, scores: Scores, rows: Ints
    ) -> Iterator[Outgoing]:
        for row, alert in self.loaded.alerts.make(batch, transactions, scores, rows):
            counted = partial(self.metrics.alert, alert.fired, batch.timestamps_ms.item(row))
            value, key = msgspec.json.encode(alert), alert.alert_id.encode()
            yield Outgoing(self.topics.alerts_topic, value, key, note=counted)

    def _reject(self, batch: Batch, rejects: Rejects) -> None:
        for i, why in rejects.items():
            timestamp_ms = int(batch.timestamps_ms[i])
            counted = partial(self.metrics.dead_letter, "transactions", why.cause, timestamp_ms)
            self.outbox.send(dead_letter(self.topics.dead_letter_topic, batch, i, why, counted))
        where = {"partition": int(batch.partitions[i]), "offset": int(batch.offsets[i])}
        logs.warning("dead_letters", count=len(rejects), last_reason=str(why), **where)

        # They were monitored too: a fraud among them is a miss, even at either end of the stream.
        positions = list(rejects)
        ends = batch.take(np.unique(positions[:4] + positions[-4:]))
        decoded = self.loaded.clock_decoder.decode(ends.values)
        times, dated = decoded.transactions.times, ends.take(decoded.positions)
        known = ~np.isnan(times) | (not self.loaded.model.schema.roles.time)
        times = event_times(times, dated.timestamps_ms)
        self.checkpoint.partitions.saw(dated.partitions[known], times[known])


@kernel
def event_times(times: Floats, timestamps_ms: Ints) -> Floats:
    """The transaction's own time, or else its record's."""
    return np.where(np.isnan(times), timestamps_ms / 1000, times)
