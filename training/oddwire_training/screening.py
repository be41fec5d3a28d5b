"""Which columns become features, and why each of the others does not."""

import re

import numpy as np
import polars as pl
from msgspec.structs import replace

from oddwire.arrays import Floats
from oddwire.card_numbers import masked
from oddwire.errors import InputError
from oddwire.features.schema import DEFAULT_ID, Roles, Schema, fold
from oddwire.features.values import CALENDAR_FROM_S, DAY_S
from oddwire.frames.card_columns import embeds_card_numbers, holds_card_numbers
from oddwire.frames.dates import CLOCK_ONLY

_PERSONAL = re.compile(
    r"(first|last|(first|last|full|sur|given|family|user|customer|card ?holder) ?name|name)"
    r"|.*\b(e ?mail|phone|street|address|ssn|iban|dob|cvv2?|cvc2?|pin|password|secret|api key)"
)
_CODE = re.compile(r".*\b(id|uuid|zip|zipcode|postcode|mcc|code|bin|user|customer|account|card)")
_SAMPLE = 2000


def screen(
    frame: pl.DataFrame, roles: Roles, times: Floats, labels: Floats, optional: tuple[str, ...]
) -> tuple[Schema, dict[str, str]]:
    """The schema, and the columns left out. The arguments hold no test row."""
    taken = {roles.id, roles.label, roles.card, roles.merchant, *roles.time}
    numbers, categories, left_out = [], [], {}
    for column in frame:
        name = column.name
        if name in taken:
            continue
        if name == roles.amount:
            numbers.append(name)
        elif why := _why_not(column, times, labels):
            left_out[masked(name)] = why
        elif name == roles.category or not column.dtype.is_numeric() or _is_code(column):
            categories.append(name)
        else:
            numbers.append(name)
    if not (numbers or categories or roles.card):
        reasons = "".join(f" {name} {why}." for name, why in left_out.items())
        raise InputError(f"No column can serve as a feature.{reasons} Add an amount, for example.")
    for role, given in (("id", roles.id), ("amount", roles.amount)):
        if given and (holds_card_numbers(frame[given]) or embeds_card_numbers(frame[given])):
            raise InputError(
                f"The {role} column {given!r} holds card numbers, which alerts would "
                "publish. Name it with --card, or leave it out with --ignore."
            )
    used = {*numbers, *categories, roles.card, roles.merchant}
    dated = not np.isnan(times).any() and np.median(times) >= CALENDAR_FROM_S
    schema = Schema(
        roles=roles if roles.category in categories else replace(roles, category=None),
        numbers=tuple(numbers),
        categories=tuple(categories),
        optional=tuple(name for name in optional if name in used or name in roles.time),
        time_of_day=bool(roles.card and dated and np.ptp(times % DAY_S) > 3600),
        spending_sign=-1 if roles.amount and _mostly_negative(frame[roles.amount]) else 1,
    )
    return schema, left_out


def _mostly_negative(amounts: pl.Series) -> bool:
    return amounts.dtype.is_numeric() and (amounts < 0).sum() > 2 * (amounts > 0).sum()


def _why_not(column: pl.Series, times: Floats, labels: Floats) -> str | None:
    values = column.drop_nulls()
    if values.is_empty():
        return "is empty"
    if holds_card_numbers(values):
        return "holds card numbers"
    if _restates(column, labels):
        return "restates the label"
    if _is_time(column, times):
        return "is a raw time"
    if not column.dtype.is_float() and _PERSONAL.fullmatch(_words(column.name)):
        return "is personal or secret"
    if fold(column.name) == DEFAULT_ID or _is_identifier(values):
        return "is an identifier"
    return None


def _words(name: str) -> str:
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", name))


def _is_whole(column: pl.Series) -> bool:
    return column.dtype.is_integer() or (column.dtype.is_float() and bool((column % 1 == 0).all()))


def _is_code(column: pl.Series) -> bool:
    """Numbers whose size means nothing."""
    return bool(_CODE.fullmatch(_words(column.name))) and _is_whole(column)


def _restates(column: pl.Series, labels: Floats) -> bool:
    """Normal rows share one value that frauds lack, or a few codes sort the two perfectly."""
    normal, fraud = column.filter(labels == 0), column.filter(labels == 1)
    if len(fraud) < 2 or normal.is_empty():
        return False
    counts = normal.rename("value").value_counts(sort=True)
    usual, rows = counts.row(0)
    if rows >= 0.999 * len(normal):
        return bool(fraud.ne_missing(usual).sum() >= 0.95 * len(fraud))
    is_code = column.dtype == pl.String and len(counts) <= 20
    return is_code and not fraud.is_in(counts["value"].implode(), nulls_equal=True).any()


def _is_time(column: pl.Series, times: Floats) -> bool:
    if column.dtype == pl.String:
        return bool(
            column.head(_SAMPLE).str.contains(CLOCK_ONLY).sum() * 2 > min(len(column), _SAMPLE)
        )
    if not column.dtype.is_numeric():
        return column.dtype.is_temporal()
    known = ~np.isnan(times) & column.is_not_null().to_numpy()
    values = column.cast(pl.Float64).to_numpy()[known]
    if len(values) < 10 or np.ptp(values) == 0 or np.ptp(times[known]) == 0:
        return False
    return bool(np.corrcoef(values, times[known])[0, 1] > 0.98)


def _is_identifier(values: pl.Series) -> bool:
    distinct = values.n_unique()
    if values.dtype == pl.String or (values.dtype.is_numeric() and _is_code(values)):
        return distinct > max(20, len(values) // 2)
    if not values.dtype.is_numeric() or not _is_whole(values):
        return False
    numbers = values.cast(pl.Float64).to_numpy()
    counts_rows = distinct == len(values) and (values.is_sorted() or np.ptp(numbers) < 2 * distinct)
    return bool(counts_rows or np.median(np.abs(numbers)) >= 1e11)
