"""Card numbers in a frame's columns, where they would otherwise reach an output."""

import polars as pl

from oddwire.card_numbers import SHORTEST, card_like, passes_luhn
from oddwire.features.values import as_text
from oddwire.frames.columns import reject

_EMBEDDED = r"^(?:.*[^0-9])?([0-9]{13,19}|(?:[0-9]{4}[ .-]){3}[0-9]{4})(?:[^0-9]|$)"
_SCIENTIFIC = r"^[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+$"
_SAMPLE, _FEWEST_TO_TELL = 2000, 15


def may_be_card_numbers(column: pl.Series) -> bool:
    """Whether any value is as long as a card number. In doubt, the cards get a secret key."""
    return bool(card_like("\n".join(map(as_text, column.unique().to_list()))))


def holds_card_numbers(column: pl.Series) -> bool:
    """As words of their own, in a tenth of its values or more."""
    if column.dtype.is_numeric() and not (column.cast(pl.Float64).abs() >= 1e11).any():
        return False
    distinct = column.drop_nulls().unique(maintain_order=True).head(_SAMPLE).to_list()
    found = [number for value in distinct for number in card_like(as_text(value))]
    return len(found) * 10 >= len(distinct) and _mostly_valid(found)


def embeds_card_numbers(column: pl.Series) -> bool:
    """Alone or as in T17-4111111111111111, and in so many values that it is not chance."""
    values = column.head(_SAMPLE).cast(pl.String)
    found = values.str.extract(_EMBEDDED).drop_nulls()
    distinct = found.unique().to_list()
    common = len(found) * 10 >= len(values) and len(distinct) >= _FEWEST_TO_TELL
    return common and _mostly_valid(distinct)


def check_cards(cards: pl.Series, ids: pl.Series | None, first_row: int) -> None:
    """Refuse a card that a spreadsheet has rounded, or that its own row's id repeats."""
    text = cards.cast(pl.String)
    rounded = cards.abs() >= 2**53 if cards.dtype.is_float() else text.str.contains(_SCIENTIFIC)
    reject(cards, rounded, "has lost digits of its card number. Export it as text.", first_row)
    if ids is not None and (text.str.len_bytes() >= SHORTEST).any():
        number = pl.lit(text).str.replace_all("[ -]", "")
        digits = pl.lit(ids).cast(pl.String).str.replace_all("[^0-9]+", "")
        inside = (number.str.len_bytes() >= SHORTEST) & digits.str.contains(number, literal=True)
        problem = "holds the card number, which outputs would show. Use another id."
        reject(ids, pl.select(inside).to_series(), problem, first_row)


def _mostly_valid(numbers: list[str]) -> bool:
    """One long number in ten passes the Luhn check by chance; real card numbers all do."""
    return sum(map(passes_luhn, numbers)) > 0.6 * len(numbers)
