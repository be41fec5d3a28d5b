"""A frame as the transactions that a schema describes."""

import numpy as np
import polars as pl

from oddwire.arrays import Floats
from oddwire.features.schema import DEFAULT_ID, Roles, Schema, Text, Transactions
from oddwire.frames.card_columns import check_cards
from oddwire.frames.columns import find_column, reject, require_column, stated
from oddwire.frames.readings import Evidence
from oddwire.frames.times import times_of
from oddwire.frames.typed_columns import standard

_NEEDED = "where the model needs a value. Fill it in or remove the row."
_NOT_A_NUMBER = "is not a finite number. Correct it or remove the row."


def to_transactions(frame: pl.DataFrame, schema: Schema, *, first_row: int = 0) -> Transactions:
    """Check the columns that the model reads. `first_row` counts the rows of earlier chunks."""
    roles, required = schema.roles, set(schema.required)

    def column(name: str, *, number_or_time: bool = False) -> pl.Series:
        if name not in required and find_column(frame, name) is None:
            return pl.Series(name, dtype=pl.String).extend_constant(None, frame.height)
        values = standard(require_column(frame, name))
        if number_or_time and values.dtype == pl.String:
            values = stated(values)
        if name in required and values.has_nulls():
            reject(values, values.is_null(), _NEEDED, first_row)
        return values

    numbers = [_numbers(column(name, number_or_time=True), first_row) for name in schema.numbers]
    time = pl.DataFrame([column(name, number_or_time=True) for name in roles.time])
    ids = id_column(frame, roles)
    if roles.card:
        check_cards(column(roles.card), column(ids) if ids else None, first_row)
    return Transactions(
        numbers=_matrix(numbers, frame.height),
        categories=[_names(column(name)) for name in schema.categories],
        times=times_of(time if roles.time else frame, roles.time, first_row=first_row),
        ids=_names(column(ids)) if ids else None,
        cards=_names(column(roles.card)) if roles.card else None,
        merchants=_names(column(roles.merchant)) if roles.merchant else None,
    )


def id_column(frame: pl.DataFrame, roles: Roles) -> str | None:
    return find_column(frame, roles.id or DEFAULT_ID) or find_column(frame, DEFAULT_ID)


def _numbers(column: pl.Series, first_row: int) -> pl.Series:
    if column.dtype == pl.String:
        reading = Evidence(column.name).add(column).as_number(None)
        column = reading.apply(column, first_row, problem=_NOT_A_NUMBER)
    if not column.dtype.is_numeric():
        reject(column, column.is_not_null(), _NOT_A_NUMBER, first_row)
    numbers = column.cast(pl.Float64)
    reject(column, numbers.is_infinite(), _NOT_A_NUMBER, first_row)
    return numbers


def _matrix(columns: list[pl.Series], rows: int) -> Floats:
    if not columns:
        return np.empty((rows, 0))
    return pl.DataFrame(columns).to_numpy(order="c", writable=True)


def _names(column: pl.Series) -> list[Text]:
    if column.dtype.is_temporal():
        column = column.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    # pandas saves whole numbers with blanks among them as 7.0, which in a message means 7.
    elif (
        column.dtype == pl.String
        and column.str.ends_with(".0").any()
        and column.str.contains(r"^-?[0-9]+(?:\.0)?$").all()
    ):
        column = column.str.strip_suffix(".0")
    return column.to_list()
