"""Finding a column by name, its blanks, and the way in which errors point at a cell."""

import difflib
from collections.abc import Iterable

import polars as pl

from oddwire.card_numbers import masked
from oddwire.errors import InputError
from oddwire.features.schema import fold

NO_VALUE = r"(?i)^(?:n/?a|nan|nat|null|none|#n/a|<na>|\\n)$"
"""How programs write a missing number, date or label. Among names, `NA` may be Namibia."""

_SHOWN_CHARACTERS = 60


def find_column(frame: pl.DataFrame, name: str) -> str | None:
    """The frame's spelling of a name."""
    if name in frame:
        return name
    wanted = fold(name)
    return next((column for column in frame.columns if fold(column) == wanted), None)


def require_column(frame: pl.DataFrame, name: str) -> pl.Series:
    if (found := find_column(frame, name)) is not None:
        return frame[found]
    names = {fold(column): column for column in frame.columns}
    if close := difflib.get_close_matches(fold(name), names):
        hint = f"Did you mean {' or '.join(shown(names[match]) for match in close)}?"
    else:
        more = ", ..." if frame.width > 20 else ""
        hint = f"The columns are {', '.join(map(shown, frame.columns[:20]))}{more}."
    raise InputError(f"The data has no column {shown(name)}. {hint}")


def require_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if fold(name) in seen:
            raise InputError(
                f"Two columns are named {shown(name)} (case and spaces do not count). "
                "Rename or remove one."
            )
        seen.add(fold(name))


def trimmed(column: pl.Series) -> pl.Series:
    """The column without stray spaces, and with null for empty text and NaN."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype == pl.String:
        text = column.str.strip_chars()
        return blanked(text, text.str.len_bytes() == 0)
    return column


def blanked(column: pl.Series, where: pl.Series) -> pl.Series:
    return column.set(where.fill_null(False), None) if where.any() else column


def stated(text: pl.Series) -> pl.Series:
    """Trimmed text with null in place of the words for a missing value."""
    return blanked(text, text.str.contains(NO_VALUE))


def shown(value: object) -> str:
    """A value as errors quote it: short, with no card number and no control character."""
    text = masked(str(value))
    return repr(text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}...")


def reject(column: pl.Series, wrong: pl.Series, problem: str, first_row: int = 0) -> None:
    """Raise for the first wrong cell, if there is one. Rows count from 1, below the header."""
    if wrong.any():
        row = wrong.arg_true()[0]
        value = "a blank" if column[row] is None else shown(column[row])
        raise InputError(
            f"Row {first_row + row + 1}, column {shown(column.name)}: {value} {problem}"
        )
