"""Dates and clock times as people write them."""

from collections import Counter

import polars as pl

MOMENT = pl.Datetime("us")

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_MONTH = r"(?:0?[1-9]|1[0-2])"
_DAY = r"(?:0?[1-9]|[12][0-9]|3[01])"
_YEAR = r"(?:[0-9]{4}|[0-9]{2})"

_CLOCK = (
    r"(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)?\s*(?:(?<half>[ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone_h>[0-9]{2}):?(?<zone_m>[0-9]{2})?)?"
)
CLOCK_ONLY = rf"(?i)^{_CLOCK}$"
_THEN_CLOCK = rf"(?:(?:t|,?\s+){_CLOCK})?$"

# Each is rewritten as year-month-day. `1.2.10` is a version, so short years need more to go by.
_YEAR_FIRST = rf"([0-9]{{4}})[-/.]({_MONTH})[-/.]({_DAY})"
_NAMED_SECOND = rf"({_DAY})\.?[-/ ]({_MONTH_NAME})[-/ ]({_YEAR})"
_NAMED_FIRST = rf"({_MONTH_NAME}) ({_DAY}),? ({_YEAR})"
_NOT_A_VERSION = r"^(?:[0-9]+/|[0-9]{2}.[0-9]{2}|[0-9]+.[0-9]+.[0-9]{4})"
_DAY_FIRST = rf"({_DAY})[-/.]({_MONTH})[-/.]({_YEAR})"
_MONTH_FIRST = rf"({_MONTH})[-/.]({_DAY})[-/.]({_YEAR})"

_ISO_FORMATS = {
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}" + rest: "%Y-%m-%d" + form
    for joint in "T "
    for rest, form in (
        ("$", ""),
        (joint + r"[0-9]{2}:[0-9]{2}:[0-5][0-9]$", joint + "%H:%M:%S"),
        (joint + r"[0-9]{2}:[0-9]{2}:[0-5][0-9]Z$", joint + "%H:%M:%SZ"),
        (joint + r"[0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]+)?$", joint + "%H:%M:%S%.f"),
        (joint + r"[0-9]{2}:[0-9]{2}:[0-5][0-9][0-9.]*[Z+-][0-9:]*$", joint + "%H:%M:%S%.f%#z"),
    )
}


def _is(text: pl.Series, date: str) -> pl.Series:
    return text.str.contains(f"(?i)^(?:{date}){_THEN_CLOCK}")


def count_dates(text: pl.Series) -> Counter[str]:
    """How many values are dates, and what they show of the order of day and month."""
    certain = _is(text, f"{_YEAR_FIRST}|{_NAMED_SECOND}|{_NAMED_FIRST}")
    rest = text.filter(~certain)
    rest = rest.filter(rest.str.contains(_NOT_A_VERSION))
    day_first, month_first = _is(rest, _DAY_FIRST), _is(rest, _MONTH_FIRST)
    either = rest.filter(day_first & month_first)
    same = "|".join(f"0?{number}[-/.]0?{number}[-/.]" for number in range(1, 13))
    counts = {
        "dates": int(certain.sum()) + int((day_first | month_first).sum()),
        "day-first": (day_first & ~month_first).sum(),
        "month-first": (month_first & ~day_first).sum(),
        "either order": (~either.str.contains(f"^(?:{same})")).sum(),
    }
    return Counter({name: int(count) for name, count in counts.items()})


def parse_dates(text: pl.Series, order: str) -> pl.Series:
    """Naive UTC, and null where the text is no date. Polars reads uniform ISO much faster."""
    first = text.drop_nulls().head(1)
    for shape, form in _ISO_FORMATS.items():
        if first.str.contains(shape).any() and text.str.contains(shape).all():
            moments = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            if moments.null_count() == text.null_count():
                return moments.dt.replace_time_zone(None)
    parts = text.str.extract_groups(r"(?i)^(.+?[0-9])(?:(?:t|,?\s+)([0-9]{1,2}:.+))?$")
    date, clock = parts.struct[0], parts.struct[1].fill_null("00:00")
    return (_parse_days(date, order) + parse_clocks(clock)).rename(text.name)


def _parse_days(text: pl.Series, order: str) -> pl.Series:
    distinct = text.drop_nulls().unique()
    spelled = distinct.str.to_lowercase()
    for pattern, year_first in (
        (_YEAR_FIRST, "$1|$2|$3"),
        (_NAMED_SECOND, "$3|$2|$1"),
        (_NAMED_FIRST, "$3|$1|$2"),
        (_DAY_FIRST, "$3|$2|$1") if order == "day-first" else (_MONTH_FIRST, "$3|$1|$2"),
    ):
        spelled = spelled.str.replace(f"^{pattern}$", year_first)
    # The century of a short year is that of POSIX.
    spelled = spelled.str.replace(r"^(69|[7-9][0-9])\|", "19$1|").str.replace(r"^(..)\|", "20$1|")
    for number, month in enumerate(_MONTHS, 1):
        spelled = spelled.str.replace(rf"\|{month}[a-z.]*", f"|{number}")
    days = spelled.str.to_date("%Y|%m|%d", strict=False).cast(MOMENT)
    return text.replace_strict(distinct, days, default=None, return_dtype=MOMENT)


def parse_clocks(text: pl.Series) -> pl.Series:
    """The time from midnight UTC, and null where the text is no clock time."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    hour, half = pl.col("hour").cast(pl.Int64), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    zone = (number("zone_h") * 60 + number("zone_m")) * pl.when(sign="-").then(-1).otherwise(1)
    seconds = (hour * 60 + number("minute") - zone) * 60 + number("second")
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    parts = text.str.extract_groups(CLOCK_ONLY).struct.unnest()
    return parts.select((seconds * 1_000_000 + fraction).cast(pl.Duration("us"))).to_series()
