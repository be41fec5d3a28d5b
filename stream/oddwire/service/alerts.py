"""Scored transactions as alert messages."""

import hashlib
from collections.abc import Iterator

from oddwire.arrays import Ints
from oddwire.card_numbers import without
from oddwire.features.schema import Text, Transactions
from oddwire.features.values import as_text, show_time
from oddwire.kafka.interface import Batch
from oddwire.messages import Alert, Source
from oddwire.model.ensemble import GUARD
from oddwire.model.model import Model, Scores
from oddwire.model.reasons import Explainer


class AlertMaker:
    def __init__(self, model: Model, topic: str) -> None:
        self._model, self._topic = model, topic
        self._explainer = Explainer(model)
        self._names = model.ensemble.names
        guard_level = float(model.ensemble.handicap.xs[-1])
        self._levels = [guard_level if name == GUARD else model.threshold for name in self._names]

    def make(
        self, batch: Batch, transactions: Transactions, scores: Scores, rows: Ints
    ) -> Iterator[tuple[int, Alert]]:
        """The three arguments run in parallel. `rows` are those that alert."""
        model, ids, cards = self._model, transactions.ids, transactions.cards
        explained = self._explainer.explain(transactions, scores.measurements, rows)
        for row, reasons in zip(rows.tolist(), explained, strict=True):
            *own, score = scores.table[:, row].tolist()
            source = Source(self._topic, batch.partitions.item(row), batch.offsets.item(row))
            given_id, time_s = ids[row] if ids else None, transactions.times.item(row)
            shown_s = time_s if time_s == time_s else batch.timestamps_ms.item(row) / 1000
            alert = Alert(
                alert_id=_alert_id(given_id, time_s, source),
                transaction_id=_publishable(given_id, cards[row]) if cards else given_id,
                time=show_time(shown_s),
                score=score,
                threshold=model.threshold,
                detectors=dict(zip(self._names, own, strict=True)),
                fired=self._fired(own),
                reasons=reasons,
                model=model.version,
                source=source,
            )
            yield row, alert

    def _fired(self, scores: list[float]) -> list[str]:
        """Those that would have alerted alone, or else the one that came closest."""
        margins = [score - level for score, level in zip(scores, self._levels, strict=True)]
        bar = min(max(margins), 0.0)
        return [name for name, margin in zip(self._names, margins, strict=True) if margin >= bar]


def _publishable(given_id: Text, card: Text) -> Text:
    name = as_text(given_id)
    hidden = without(as_text(card), name)
    return given_id if hidden == name else hidden


def _alert_id(given_id: Text, time_s: float, source: Source) -> str:
    """From the id, so that it also survives a producer's retry; without one, from the position."""
    name = as_text(given_id)
    identity = f"id {name} {time_s}" if name else f"at {source.partition} {source.offset}"
    return hashlib.blake2s(f"{source.topic} {identity}".encode(), digest_size=16).hexdigest()
