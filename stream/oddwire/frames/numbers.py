"""Numbers as people write them: with currency, grouped digits and either decimal mark."""

from collections import Counter

import polars as pl

from oddwire.frames.columns import blanked

_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD"
_CURRENCY = rf"(?:US|CA|AU|NZ|HK|[ACRS])?\p{{Sc}}|{_CODES}|kr\.?|zł|Kč"
_SPACERS = r"\s'\u2019"
_MARKS = {"point": (".", ","), "comma": (",", ".")}

_SIGNS = r"\s()+\u2212-"
_MAY_BE_A_NUMBER = (
    rf"^[{_SIGNS}]*(?:{_CURRENCY})?[.,{_SIGNS}]*[0-9]"
    rf"[0-9.,eE{_SPACERS}{_SIGNS}]*(?:{_CURRENCY})?\)?$"
)
"""Loose, and quick: it spares ids and names the replacements in `_bare`."""
_EITHER_MARK = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_ID_LIKE = r"^[+-]?(?:0[0-9]+$|[0-9]{16})|^\+[0-9]{8,}$"
"""Leading zeros, more digits than a float holds, or a phone number."""


def _pattern(decimal: str) -> str:
    mark, group = _MARKS[decimal]
    separator = f"[{group}{_SPACERS}]"
    # Groups of two are Indian: 1,23,456.
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:(?:,[0-9]{{2}})*{separator}[0-9]{{3}})+"
    return rf"^[+-]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


def _bare(text: pl.Series) -> pl.Series:
    """Without currency, and with a leading minus for each way to write a negative amount."""
    if not text.str.contains(r"[^0-9.,eE+-]|-$").any():
        return text
    return (
        text.str.replace(rf"^([(+\u2212-]?)\s*(?:{_CURRENCY})\s*", "${1}")
        .str.replace(rf"\s*(?:{_CURRENCY})(\)?)$", "${1}")
        .str.replace(r"^\((.+)\)$|^(.+)-$|^\u2212(.+)$", "-${1}${2}${3}")
    )


def plain_integers(text: pl.Series) -> pl.Series | None:
    """The column as Int64, if that would print as the same text."""
    integers = text.cast(pl.Int64, strict=False)
    if integers.null_count() > text.null_count():
        return None
    return integers if (integers.cast(pl.String) == text).all() else None


def count_numbers(text: pl.Series) -> Counter[str]:
    """How many values are numbers, and what they show of the column's decimal mark and type."""
    bare = _bare(text.filter(text.str.contains(_MAY_BE_A_NUMBER)))
    point, comma = (bare.str.contains(_pattern(decimal)) for decimal in _MARKS)
    numbers = bare.filter(point | comma)
    either = numbers.filter(numbers.str.contains(_EITHER_MARK))
    ids = numbers.filter(numbers.str.contains(_ID_LIKE))
    counts = {
        "numbers": len(numbers),
        "point": (point & ~comma).sum(),
        "comma": (comma & ~point).sum(),
        "either mark": len(either),
        "either mark, a comma": either.str.contains(",", literal=True).sum(),
        "point fractions": numbers.str.contains(r"[.eE]").sum(),
        "comma fractions": numbers.str.contains(r"[,eE]").sum(),
        "not whole": numbers.str.contains(r"[.,][0-9]*[1-9]").sum(),
        "ids unfit for Int64": (
            ids.cast(pl.Int64, strict=False).cast(pl.String).ne_missing(ids)
        ).sum(),
        "long ids": ids.str.contains(r"[0-9]{16}").sum(),
    }
    return Counter({name: int(count) for name, count in counts.items()})


def parse_numbers(text: pl.Series, decimal: str, dtype: type[pl.Int64 | pl.Float64]) -> pl.Series:
    """Null where the text is not a number with this decimal mark."""
    mark, group = _MARKS[decimal]
    if decimal == "point":
        plain = text.cast(dtype, strict=False)
        if plain.null_count() == text.null_count():
            return plain
    bare = _bare(text)
    bare = blanked(bare, ~bare.str.contains(_pattern(decimal)))
    digits = bare.str.replace_all(f"[{group}{_SPACERS}]", "").str.replace(mark, ".", literal=True)
    return digits.cast(dtype, strict=False)
