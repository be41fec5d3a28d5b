"""Data frames as clean typed columns, and as the transactions that a model scores."""

from oddwire.frames.columns import find_column
from oddwire.frames.labels import labels_of
from oddwire.frames.pandas_frames import as_polars
from oddwire.frames.readings import ReadOptions
from oddwire.frames.times import times_of
from oddwire.frames.transactions import to_transactions
from oddwire.frames.typed_columns import typed

__all__ = [
    "ReadOptions",
    "as_polars",
    "find_column",
    "labels_of",
    "times_of",
    "to_transactions",
    "typed",
]
