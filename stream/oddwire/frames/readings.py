"""Deciding what a column of text holds, from all of its values, and reading it that way."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from oddwire.errors import InputError
from oddwire.frames.columns import reject, shown, stated
from oddwire.frames.dates import count_dates, parse_dates
from oddwire.frames.numbers import count_numbers, parse_numbers, plain_integers

DECIMALS = ("point", "comma")
DATE_ORDERS = ("day-first", "month-first")

Kind = Literal["text", "boolean", "integer", "number", "date"]

_BOOLEAN = r"(?i)^(?:true|false)$"
_OPEN_TO_DOUBT = r"[0-9][.,][0-9]{3}|^[0-9]{1,2}[-/.][0-9]{1,2}[-/.]"
_STRAY_SHARE = 0.1
"""Whole numbers mixed with more other text than this are codes, as postcodes are."""
_REMEDY = "Correct or empty it, or name the column with --ignore, --card, --merchant or --category."


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot always show by itself."""

    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError("--date-order is day-first or month-first.")
        if self.decimal not in (None, *DECIMALS):
            raise InputError("--decimal is point or comma.")


DEFAULT_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Reading:
    """How a column's text becomes values. The style is a decimal mark or a date order."""

    kind: Kind
    style: str = ""

    def apply(self, text: pl.Series, first_row: int = 0, problem: str = "") -> pl.Series:
        """Convert trimmed text. A value that does not fit is an error, never a blank."""
        if self.kind == "text":
            return text
        text = stated(text)
        if self.kind == "boolean":
            return text.str.to_lowercase() == "true"
        if self.kind == "date":
            values, wanted = parse_dates(text, self.style), f"a date (ISO or {self.style})"
        else:
            dtype = pl.Int64 if self.kind == "integer" else pl.Float64
            values = parse_numbers(text, self.style, dtype)
            wanted = f"a number (--decimal {self.style})"
        strays = values.is_null() & text.is_not_null()
        reject(text, strays, problem or f"is not {wanted}. {_REMEDY}", first_row)
        return values


@dataclass
class Evidence:
    """What a column's values show. Counts add up, so chunk boundaries change nothing."""

    name: str
    counts: Counter[str] = field(default_factory=Counter)
    example: str | None = None

    def add(self, text: pl.Series) -> "Evidence":
        if plain_integers(text) is not None:
            self.counts.update(values=text.count(), numbers=text.count())
            return self
        text = stated(text).drop_nulls()
        self.counts.update(values=len(text), booleans=int(text.str.contains(_BOOLEAN).sum()))
        found = count_dates(text)
        if found["dates"] < len(text):
            found.update(count_numbers(text))
        self.counts.update(found)
        if self.example is None and (found["either mark"] or found["either order"]):
            self.example = text.filter(text.str.contains(_OPEN_TO_DOUBT)).head(1).str.join()[0]
        return self

    def kind(self) -> Kind:
        counts = self.counts
        values, numbers = counts["values"], counts["numbers"]
        if not values:
            return "number"
        if counts["booleans"] == values:
            return "boolean"
        if counts["dates"] * 2 > values:
            return "date"
        marked = counts["point"] + counts["comma"] + counts["either mark"]
        if numbers * 2 <= values:
            return "text"
        if marked:
            return "text" if counts["long ids"] and not counts["not whole"] else "number"
        codes = values - numbers > max(1, _STRAY_SHARE * values)
        return "text" if codes or counts["ids unfit for Int64"] else "integer"

    def shows(self, styles: tuple[str, str]) -> str | None:
        """The style that most of the values which fit only one have."""
        style = max(styles, key=self.counts.__getitem__)
        return style if self.counts[style] else None

    def as_number(self, given: str | None, usual: str | None = "point") -> Reading:
        """`usual` settles 1.234. It does not settle 1,234, which is common in both meanings."""
        decimal = given or self.shows(DECIMALS)
        if not decimal and self.counts["either mark"]:
            decimal = None if self.counts["either mark, a comma"] else usual
            if not decimal:
                raise InputError(
                    f"Column {shown(self.name)} holds numbers such as {shown(self.example)}, whose "
                    "mark may set off decimals or thousands. "
                    "Pass --decimal point or --decimal comma."
                )
        return Reading("number", decimal or "point")

    def as_date(self, given: str | None) -> Reading:
        order = given or self.shows(DATE_ORDERS)
        if not order and self.counts["either order"]:
            raise InputError(
                f"Column {shown(self.name)} holds dates such as {shown(self.example)}, which may "
                "begin with the day or the month. "
                "Pass --date-order day-first or --date-order month-first."
            )
        return Reading("date", order or "day-first")


def decide(
    columns: list[Evidence], options: ReadOptions, usual_decimal: str | None
) -> dict[str, Reading]:
    """A reading per column. One that shows no style of its own follows the others."""
    shared_decimal = _agreed(c.shows(DECIMALS) for c in columns if c.kind() == "number")
    shared_order = _agreed(c.shows(DATE_ORDERS) for c in columns if c.kind() == "date")
    readings = {}
    for column in columns:
        kind = column.kind()
        if kind == "date":
            order = options.date_order or column.shows(DATE_ORDERS) or shared_order
            readings[column.name] = column.as_date(order)
        elif kind in ("integer", "number"):
            decimal = options.decimal or column.shows(DECIMALS) or shared_decimal
            style = column.as_number(decimal, usual_decimal).style
            whole = column.counts["values"] and not column.counts[f"{style} fractions"]
            readings[column.name] = Reading("integer" if whole else "number", style)
        else:
            readings[column.name] = Reading(kind)
    return readings


def _agreed(styles: Iterable[str | None]) -> str | None:
    found = set(styles) - {None}
    return found.pop() if len(found) == 1 else None
