"""Guessing which column is the id, time, label, amount, card, merchant and category."""

import re
from collections.abc import Collection, Iterator
from itertools import chain

import msgspec
import numpy as np
import polars as pl

from oddwire.errors import InputError
from oddwire.features.schema import Roles
from oddwire.frames import labels_of, times_of
from oddwire.frames.columns import require_column, shown
from oddwire.frames.dates import CLOCK_ONLY
from oddwire.wording import printable

_OF = "(?:transaction|trans|txn|trx|tx|payment|purchase|order|event|auth|authori[sz]ation)"
_KEY = "(?:id|number|num|no|nbr|key|code|token|hash|uuid|ref|reference)"

# Matched against names in lower case with only letters and digits. Earlier patterns win.
_NAMES = {
    "label": (
        f"{_OF}?(?:is|was|confirmed)?fraud(?:ulent)?(?:flag|label|bool|ind|indicator|status)?",
        "class|label|target|y|(?:is|has)?(?:chargeback|disputed|anomaly|outlier)|cbk",
    ),
    "amount": (
        f"{_OF}?(?:amount|amt)",
        f"(?:{_OF}|total|billing|billed|gross)?(?:amount|amt)(?:in)?(?:usd|eur|gbp|inr|cents)?",
        f"{_OF}?(?:value|total|price|sum)|betrag|montant|importe|importo|valor",
    ),
    "time": (
        f"{_OF}?(?:datetime|timestamp|ts|dt|datetranstime)(?:utc|ms)?",
        "(?:unix|epoch)(?:time|timestamp|seconds|ms|millis)?",
        f"{_OF}?(?:time|starttime)(?:utc|ms)?",
        "(?:created|occurred|authori[sz]ed|processed|paid)(?:at|on|utc)?",
        f"(?:{_OF}|booking|posting)?date|datum|fecha",
    ),
    "id": (f"{_OF}{_KEY}", "id|uuid|rowid|recordid|reference|ref", "column1|unnamed0|index"),
    "card": (
        f"(?:credit|debit)?(?:card|cc){_KEY}|(?:hashed|masked)?pan{_KEY}?",
        "(?:credit|debit)?card",
        f"(?:cardholder|account|acct|customer|cust|client|user|payer){_KEY}?|nameorig",
    ),
    "merchant": (
        f"(?:merchant|merch|terminal){_KEY}?|mid",
        f"merchantname|(?:store|shop|seller|vendor|payee|retailer)(?:{_KEY}|name)?|namedest",
    ),
    "category": (f"(?:merchant|product|{_OF})?category(?:code|name)?", "mcc(?:code)?|productcd"),
}
_CALENDAR = tuple(f"{_OF}?{part}" for part in ("year", "month", "day(?:ofmonth)?"))
_CLOCK = f"{_OF}?(?:local)?(?:time|timeofday|clock)|uhrzeit|zeit|heure|hora"
_DISTINCT_ID_SHARE = 0.9
_FEW_VALUES = 10
_CARD_KINDS = r"(?i)^(?:visa|master ?card|amex|credit|debit)$"
_DATES_AS_NUMBERS = ((36_526, 73_051), (19e6, 21e6), (19e12, 21e12))
"""A spreadsheet's day numbers, 20260301 and 20260301062100. All would pass for seconds."""
_NO_ROLES = Roles()


def guess_roles(
    frame: pl.DataFrame, given: Roles = _NO_ROLES, ignore: Collection[str] = ()
) -> Roles:
    """Fill in the roles that were not given, from a typed frame's names and values."""
    ignored = {require_column(frame, name).name for name in ignore}
    found = {
        role: tuple(require_column(frame, name).name for name in names)
        for role, names in _by_role(given).items()
    }
    _require_one_use(found, ignored)
    for role in _NAMES:
        taken = ignored.union(*found.values())
        free = [column for column in frame if column.name not in taken]
        if role == "time":
            found[role] = _given_time(frame, found[role], free) or _guess_time(frame, free)
        elif not found[role] and (found["time"] or role not in ("card", "merchant")):
            found[role] = _guess(role, free)
    time = found.pop("time")
    if len(time) == 1 and re.search("(?i)date|stamp", time[0]):
        require_real_time(frame[time[0]])
    return Roles(time=time, **{role: names[0] for role, names in found.items() if names})


def require_usable(frame: pl.DataFrame, roles: Roles) -> None:
    """A time or amount that cannot be read would otherwise be left out as an identifier."""
    by_role = _by_role(roles)
    free = [column for column in frame.drop(chain(*by_role.values())) if column.dtype == pl.String]
    for role, example in (("time", "2026-03-01 06:21:00+01:00"), ("amount", "1234.50")):
        for column in () if by_role[role] else _named(free, *_NAMES[role]):
            values = column.drop_nulls().unique(maintain_order=True)
            if values.str.contains("[0-9]").sum() > 2 * _FEW_VALUES and not _is_clock(column):
                raise InputError(
                    f"Column {shown(column.name)} seems to be the {role}, but holds values such as "
                    f"{shown(values[0])}. Write them like {example}, or leave it out with --ignore."
                )
    if (roles.card or roles.merchant) and not roles.time:
        raise InputError("--card and --merchant need a time column. Name it with --time.")


def describe_roles(roles: Roles) -> str:
    """One line, such as `time: Date + Clock, label: Class`."""
    parts = (f"{role}: {' + '.join(names)}" for role, names in _by_role(roles).items() if names)
    return printable(", ".join(parts)) or "none"


def _by_role(roles: Roles) -> dict[str, tuple[str, ...]]:
    return {
        role: (names,) if isinstance(names, str) else tuple(names or ())
        for role, names in msgspec.structs.asdict(roles).items()
    }


def _require_one_use(given: dict[str, tuple[str, ...]], ignored: set[str]) -> None:
    uses = dict.fromkeys(ignored, "ignore")
    for role, names in given.items():
        for name in names:
            if name in uses:
                raise InputError(
                    f"Column {shown(name)} is named by --{uses[name]} and --{role}. Keep one."
                )
            uses[name] = role


def _named(columns: list[pl.Series], *patterns: str) -> Iterator[pl.Series]:
    for pattern in patterns:
        for column in columns:
            if re.fullmatch(pattern, re.sub(r"[\W_]", "", column.name.casefold())):
                yield column


def _guess(role: str, free: list[pl.Series]) -> tuple[str, ...]:
    fitting = [column for column in _named(free, *_NAMES[role]) if _fits(role, column)]
    if role == "card" and len(fitting) > 1:
        # A card may be numbered 0, 1, 2 within its customer, who is then the better key.
        fitting.sort(key=lambda column: column.n_unique() <= _FEW_VALUES)
    return (fitting[0].name,) if fitting else ()


def _fits(role: str, column: pl.Series) -> bool:
    values = column.drop_nulls()
    if values.is_empty():
        return False
    if role == "label":
        return _is_label(values)
    if role == "amount":
        return values.dtype.is_numeric()
    if values.dtype.is_float():
        if not (values == values.round()).all():
            return False
    elif not (values.dtype == pl.String or values.dtype.is_integer()):
        return False
    if role == "card" and values.dtype == pl.String:
        return not values.str.contains(_CARD_KINDS).any()
    return role != "id" or values.n_unique() >= _DISTINCT_ID_SHARE * len(column)


def _is_label(values: pl.Series) -> bool:
    # A faulty column that is plainly the label must be reported, not become a feature.
    if "fraud" in values.name.casefold():
        return values.n_unique() <= _FEW_VALUES
    try:
        labels_of(values.unique().to_frame(), values.name)
    except InputError:
        return False
    return True


def _given_time(
    frame: pl.DataFrame, names: tuple[str, ...], free: list[pl.Series]
) -> tuple[str, ...]:
    if len(names) > 4:
        raise InputError("--time takes one column; date and clock; or year, month, day and clock.")
    if len(names) == 1:
        names = _completed(frame[names[0]], free)
    times_of(frame, names)
    return names


def _guess_time(frame: pl.DataFrame, free: list[pl.Series]) -> tuple[str, ...]:
    named = [*_named(free, *_NAMES["time"])]
    moments = [column for column in free if column.dtype == pl.Datetime and not _is_day(column)]
    options = [_completed(c, free) for c in named + (moments if len(moments) == 1 else [])]
    if calendar := _calendar(free):
        options.append(calendar)
    for names in options:
        try:
            if not np.isnan(times_of(frame.drop_nulls(names).head(1000), names)).all():
                return names
        except InputError:
            continue
    return ()


def require_real_time(column: pl.Series) -> None:
    if not (column.dtype.is_numeric() and column.count()):
        return
    if any(column.is_between(*span).all() for span in _DATES_AS_NUMBERS):
        raise InputError(
            f"Column {shown(column.name)} seems to hold dates written as numbers, not seconds. "
            "Save them as 2026-03-01 06:21:00, or train without the column (--ignore)."
        )


def _completed(column: pl.Series, free: list[pl.Series]) -> tuple[str, ...]:
    """Add the date to a clock time, or the clock time to a date."""
    if _is_clock(column):
        days = [other for other in free if _is_day(other)]
        if day := _partner(days, *_NAMES["time"]):
            return (day, column.name)
        return (*_calendar(free), column.name)
    if _is_day(column) and (clock := _partner([c for c in free if _is_clock(c)], _CLOCK)):
        return (column.name, clock)
    return (column.name,)


def _partner(columns: list[pl.Series], *patterns: str) -> str | None:
    """The one with a usual name, or else the only one."""
    choices = [*_named(columns, *patterns), *(columns if len(columns) == 1 else ())]
    return choices[0].name if choices else None


def _calendar(free: list[pl.Series]) -> tuple[str, ...]:
    names = tuple(c.name for part in _CALENDAR for c in [*_named(free, part)][:1])
    return names if len(names) == len(_CALENDAR) else ()


def _is_clock(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    return column.str.contains(CLOCK_ONLY).sum() * 2 > column.count()


def _is_day(column: pl.Series) -> bool:
    """Midnight throughout, in a zone that may have summer time."""
    if column.dtype != pl.Datetime:
        return False
    clocks = column.drop_nulls().dt.time().unique()
    return len(clocks) <= 2 and bool(((clocks.dt.minute() % 15) + clocks.dt.second() == 0).all())
