"""Running every kernel once, so that none compiles while partitions are waiting."""

import msgspec
import numpy as np

from oddwire.features.card_state import CARD
from oddwire.features.history import History
from oddwire.features.table import Table
from oddwire.kafka.interface import Batch
from oddwire.model.example import example_message
from oddwire.service.book import Book
from oddwire.service.ledger import alert_facts
from oddwire.service.metrics import Metrics
from oddwire.service.partitions import past
from oddwire.service.pipeline import Loaded, event_times


def warm(loaded: Loaded) -> None:
    model, zeros = loaded.model, np.zeros(64, np.int64)
    values = [msgspec.json.encode(example_message(model))] * 64
    batch = Batch(values, zeros, zeros, zeros, lambda _: None, lambda _: "")
    loaded.decoder.decode(values)  # which cuts a stencil, for the next call to use
    transactions = loaded.decoder.decode(values).transactions
    scores = model.judge(model.measurer.measure(transactions, History(model.snapshot), zeros))
    list(loaded.alerts.make(batch, transactions, scores, np.arange(2)))
    event_times(transactions.times, zeros)
    Metrics(model).scored(zeros, scores, 0.0)
    model.baseline.drift(np.column_stack([scores.measurements, scores.score]))

    book = Book()
    book.add(alert_facts([("id", 0.0)]), np.zeros(1, np.bool_))
    book.forget_before(1.0)
    if model.schema.roles.card:
        past(zeros, zeros, zeros)
        cards = Table(CARD)
        cards.remove(cards.positions(np.ones(1, np.uint64)) == 0)
