"""Taking a pandas frame without importing pandas or pyarrow."""

from typing import Any

import numpy as np
import polars as pl

from oddwire.errors import InputError
from oddwire.features.values import as_text
from oddwire.frames.columns import require_distinct


def as_polars(frame: Any) -> pl.DataFrame:
    """A pandas or Polars frame as a Polars one. A named pandas index becomes a column."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame if isinstance(frame, pl.DataFrame) else frame.collect()
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(f"Expected a pandas or Polars data frame, not {type(frame).__name__}.")
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    require_distinct(map(str, frame.columns))
    return pl.DataFrame([_column(str(name), column) for name, column in frame.items()])


def _column(name: str, column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        array = column.to_numpy()
        if array.dtype.kind in "Mm":
            array = array.astype(f"{array.dtype.kind}8[us]")
        return pl.Series(name, array, nan_to_null=True)
    values = column.astype(object).where(column.notna(), None).tolist()
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({str}, {bool}, {float}, {list}, {dict}):
        return pl.Series(name, values, strict=False)
    if kinds == {int}:
        integers = pl.Series(name, values, pl.Int64, strict=False)
        if integers.null_count() == values.count(None):
            return integers
    # Polars would coerce mixed values, and make 1 of True. Text keeps each one's meaning.
    return pl.Series(name, [as_text(value) for value in values], pl.String)
