"""Scoring that remembers: one transaction after another, in event time."""

import threading
from typing import TYPE_CHECKING, cast

from oddwire.arrays import Floats
from oddwire.errors import InputError
from oddwire.features.history import History
from oddwire.features.schema import Transactions

if TYPE_CHECKING:
    from oddwire.model.model import Frame, Input, Model, Scores


class Session:
    def __init__(self, model: "Model", history: History) -> None:
        self.model = model
        self.history = history
        self._turn = threading.Lock()  # kernels change the history without holding the GIL

    def score(self, transactions: "Input") -> "Scores":
        """Score a list of dicts or a data frame, and add it to the history.

        A list is taken as it comes, like a topic. A frame is taken in time order, like a file, and
        its label column, if it has one, becomes known after the model's label delay.
        """
        model = self.model
        if isinstance(transactions, list | tuple):
            batch = model.decoder.convert(transactions)
            with self._turn:
                measured = model.measurer.measure(batch, self.history)
            return model.judge(measured)
        if not hasattr(type(transactions), "columns"):
            raise InputError("Transactions must be a list of dicts, or a pandas or Polars frame.")
        return self.score_frame(cast("Frame", transactions))

    def score_frame(self, frame: "Frame", first_row: int = 0) -> "Scores":
        """`first_row` counts the rows of earlier frames, for the row number in an error."""
        from oddwire import frames  # Polars is slow to import, and the stream has no use for it

        model, roles, table = self.model, self.model.schema.roles, frames.as_polars(frame)
        batch, labels = frames.to_transactions(table, model.schema, first_row=first_row), None
        if roles.merchant and roles.label and (column := frames.find_column(table, roles.label)):
            labels = frames.labels_of(table, column)
        return self.score_table(batch, labels)

    def score_table(self, batch: Transactions, labels: Floats | None) -> "Scores":
        """Rows in any order, and their labels: 1 for fraud, 0 for normal, NaN for unknown."""
        measurer, delay_s = self.model.measurer, self.model.label_delay_s
        with self._turn:
            measured = measurer.measure_table(batch, labels, delay_s, self.history)
        return self.model.judge(measured)
