"""Columns of times as seconds, equal to the last bit to what `features.values` makes of one."""

import numpy as np
import polars as pl

from oddwire.arrays import Floats, Ints
from oddwire.features.values import EPOCH_UNIT_FROM
from oddwire.frames.columns import blanked, reject, require_column, stated
from oddwire.frames.dates import MOMENT, parse_clocks
from oddwire.frames.readings import Evidence
from oddwire.frames.typed_columns import standard

_NOT_A_TIME = "is not a time. Use a date with its time, or epoch seconds or milliseconds."
_DAY_US = 86_400_000_000
_ZONE_STEP_US = 900_000_000


def times_of(frame: pl.DataFrame, time_columns: tuple[str, ...], *, first_row: int = 0) -> Floats:
    """Seconds, and NaN for blanks. The columns are in the order of `Roles.time`."""
    parts = [standard(require_column(frame, name)) for name in time_columns]
    if not parts:
        return np.full(frame.height, np.nan)
    if len(parts) == 1:
        return _seconds(parts[0], first_row)
    if len(parts) == 2:
        clock = _clock(parts[1], first_row)
        return _seconds(_day(parts[0], clock, first_row) + clock, first_row)
    day = _calendar_day(parts[:3], first_row)
    return _seconds(day + _clock(parts[3], first_row) if parts[3:] else day, first_row)


def _seconds(column: pl.Series, first_row: int) -> Floats:
    if column.dtype == pl.String:
        return _text_seconds(stated(column), first_row)
    if column.dtype == pl.Boolean:
        reject(column, column.is_not_null(), _NOT_A_TIME, first_row)
    values = column.to_physical().fill_null(0).to_numpy()
    if column.dtype == MOMENT:
        seconds = _divide(values, np.int64(10**6))
    else:
        limits = EPOCH_UNIT_FROM * 1000.0 ** np.arange(4)
        unit = np.searchsorted(limits, np.abs(values.astype(np.float64)), side="right")
        reject(column, pl.Series(unit == len(limits)), _NOT_A_TIME, first_row)
        seconds = _divide(values, 1000**unit) if column.dtype == pl.Int64 else values / 1000**unit
    return np.where(column.is_null().to_numpy(), np.nan, seconds)


def _divide(ticks: Ints, per_second: Ints | np.int64) -> Floats:
    """Round once, as Python does, even where the ticks themselves are not exact as floats."""
    size = np.abs(ticks)
    if not (size > 2**53).any():
        return ticks / per_second
    whole, rest = np.divmod(size, per_second)
    return np.where(size > 2**53, np.copysign(whole + rest / per_second, ticks), ticks / per_second)


def _text_seconds(text: pl.Series, first_row: int) -> Floats:
    """Each value may be a date or an epoch number, as in messages."""
    integers = text.cast(pl.Int64, strict=False)
    numbers = blanked(text.cast(pl.Float64, strict=False), integers.is_not_null())
    dates = _dates(blanked(text, integers.is_not_null() | numbers.is_not_null()), first_row)
    forms: Floats = np.fmax.reduce([_seconds(f, first_row) for f in (integers, numbers, dates)])
    return forms


def _dates(text: pl.Series, first_row: int) -> pl.Series:
    reading = Evidence(text.name).add(text).as_date(None)
    return reading.apply(text, first_row, problem=_NOT_A_TIME)


def _day(column: pl.Series, clock: pl.Series, first_row: int) -> pl.Series:
    """The date as it was written, whatever time and zone came with it."""
    if column.dtype != MOMENT:
        text = column.cast(pl.String).str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}).+", "$1")
        column = _dates(text, first_row)
    # Typing moved a local midnight east of Greenwich into the evening before.
    since_midnight = column.to_physical() % _DAY_US
    moved = (since_midnight >= _DAY_US // 2) & (since_midnight % _ZONE_STEP_US == 0)
    moved &= since_midnight != clock.to_physical()
    return (column.to_physical() - since_midnight + moved.cast(pl.Int64) * _DAY_US).cast(MOMENT)


def _calendar_day(parts: list[pl.Series], first_row: int) -> pl.Series:
    year, month, day = (_whole(part) for part in parts)
    text = (year + "-" + month + "-" + day).rename(", ".join(part.name for part in parts))
    days = text.str.to_date("%Y-%m-%d", strict=False).cast(MOMENT)
    reject(text, days.is_null() & text.is_not_null(), "is not a date. Correct it.", first_row)
    return days


def _clock(column: pl.Series, first_row: int) -> pl.Series:
    """A number alone is an hour."""
    text = _whole(column).str.replace(r"^([0-9]{1,2})$", "$1:00")
    clocks = parse_clocks(text)
    wrong = clocks.is_null() & text.is_not_null()
    reject(column, wrong, "is not a time of day. Write it as 06:21 or 06:21:30.", first_row)
    return clocks


def _whole(column: pl.Series) -> pl.Series:
    return stated(column.cast(pl.String)).str.replace(r"^([0-9]+)\.0+$", "$1")
