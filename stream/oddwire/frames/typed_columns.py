"""Giving every column one of five types: Float64, Int64, Datetime, Boolean or String."""

from collections.abc import Collection, Iterable, Mapping

import polars as pl

from oddwire.errors import InputError
from oddwire.features.schema import fold
from oddwire.frames.columns import require_distinct, shown, trimmed
from oddwire.frames.dates import MOMENT
from oddwire.frames.readings import DEFAULT_OPTIONS, Evidence, Reading, ReadOptions, decide

_AS_TEXT = (pl.String, pl.Categorical, pl.Enum, pl.Null, pl.Time, pl.UInt64, pl.Int128, pl.UInt128)


def typed(
    frame: pl.DataFrame, options: ReadOptions = DEFAULT_OPTIONS, *, text: Collection[str] = ()
) -> pl.DataFrame:
    """Type a frame as a file is typed. Columns named in `text` are only trimmed."""
    require_distinct(frame.columns)
    frame = frame.rename(str.strip)
    readings = survey([frame], frame.schema, text, options)
    return convert(frame, readings, text)


def open_columns(schema: Mapping[str, pl.DataType], text: Collection[str]) -> list[str]:
    """The columns whose type has to be read from their values."""
    kept = set(map(fold, text))
    return [name for name, dtype in schema.items() if _is_text(dtype) and fold(name) not in kept]


def survey(
    chunks: Iterable[pl.DataFrame],
    schema: Mapping[str, pl.DataType],
    text: Collection[str],
    options: ReadOptions,
    usual_decimal: str | None = "point",
) -> dict[str, Reading]:
    """Decide how to read each column. The chunks need hold only the open ones."""
    columns = [Evidence(name) for name in open_columns(schema, text)]
    for chunk in chunks if columns else ():
        for column in columns:
            column.add(standard(chunk[column.name]))
    floats = {name for name, dtype in schema.items() if dtype == pl.Float64}
    settled = dict.fromkeys(floats, Reading("number", "point"))
    return settled | decide(columns, options, usual_decimal)


def convert(
    chunk: pl.DataFrame, readings: Mapping[str, Reading], text: Collection[str], first_row: int = 0
) -> pl.DataFrame:
    kept = set(map(fold, text))
    columns = []
    for column in chunk:
        if not (column.dtype.is_nested() and fold(column.name) in kept):
            column = standard(column)
        if column.dtype == pl.String and column.name in readings:
            column = readings[column.name].apply(column, first_row)
        columns.append(column)
    return pl.DataFrame(columns)


def standard(column: pl.Series) -> pl.Series:
    """The column as one of the five types, with null for every blank. Text stays text."""
    dtype = column.dtype
    if dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.f")
    if _is_text(dtype):
        return trimmed(column.cast(pl.String))
    if dtype.is_decimal():
        return column.cast(pl.String).cast(pl.Float64)
    if dtype.is_numeric():
        return trimmed(column.cast(pl.Int64 if dtype.is_integer() else pl.Float64))
    if dtype in (pl.Date, pl.Datetime):
        return column.dt.epoch("us").cast(MOMENT)
    if dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    if dtype == pl.Boolean:
        return column
    raise InputError(
        f"Column {shown(column.name)} holds {dtype.base_type()} values, which are neither numbers "
        "nor text. Flatten it into such columns, or leave it out with --ignore."
    )


def _is_text(dtype: pl.DataType) -> bool:
    """Whole numbers that may not fit Int64 go by way of text, which loses no digit."""
    return dtype in _AS_TEXT or (isinstance(dtype, pl.Decimal) and not dtype.scale)
