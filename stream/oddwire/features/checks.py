"""What messages' values must satisfy, whichever way they were read."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oddwire.arrays import Flags, Floats, kernel
from oddwire.card_numbers import card_like, passes_luhn
from oddwire.features.json_input import BadRecord, bad_value, missing_field
from oddwire.features.layout import Columns
from oddwire.features.schema import DEFAULT_ID, Schema, Text, Transactions
from oddwire.features.values import as_seconds, as_text, as_texts, join_time, uniform_seconds

Rejects = dict[int, BadRecord]


class Checks:
    def __init__(self, schema: Schema, refuse_card_numbers: bool) -> None:
        self._schema, self._refuse_card_numbers = schema, refuse_card_numbers
        self._required = set(schema.required)
        self._blank_allowed = np.array([n not in self._required for n in schema.numbers], np.bool_)

    def check(self, columns: Columns, rejects: Rejects) -> Transactions:
        """Every row as a transaction. Those that cannot be used are added to `rejects`."""
        schema, roles, (numbers, texts) = self._schema, self._schema.roles, columns
        if _any_unusable(numbers, self._blank_allowed):
            unusable = np.isinf(numbers) | (np.isnan(numbers) & ~self._blank_allowed)
            for row, column in np.argwhere(unusable).tolist():
                rejects.setdefault(row, bad_value(schema.numbers[column], "a finite number"))
        cards = self._filled(texts, roles.card, rejects) if roles.card else None
        if cards and self._refuse_card_numbers:
            self._reject_card_numbers(cards, rejects)
        return Transactions(
            numbers,
            [self._filled(texts, name, rejects) for name in schema.categories],
            self._times(columns, rejects),
            texts.get(roles.id or DEFAULT_ID),
            cards,
            self._filled(texts, roles.merchant, rejects) if roles.merchant else None,
        )

    def _filled(self, texts: dict[str, list[Text]], name: str, rejects: Rejects) -> list[Text]:
        column = texts[name]
        if name in self._required and not all(column):
            for row, value in enumerate(column):
                if value == "":
                    rejects.setdefault(row, missing_field(name))
        return column

    def _times(self, columns: Columns, rejects: Rejects) -> Floats:
        names = self._schema.roles.time
        if not names:
            return np.full(len(columns.numbers), np.nan)
        values: list[Any] = columns.texts[names[0]]
        read: Callable[[Any], float] = as_seconds
        if len(names) > 1:
            values = list(zip(*(columns.texts[name] for name in names), strict=True))
            read = join_time
        elif len(values) > 8 and (seconds := uniform_seconds(values)):
            return np.fromiter(seconds, np.float64, len(values))
        try:
            return np.fromiter(map(read, values), np.float64, len(values))
        except ValueError:
            return np.array([self._time(read, v, row, rejects) for row, v in enumerate(values)])

    def _time(self, read: Callable[[Any], float], value: Any, row: int, rejects: Rejects) -> float:
        names = self._schema.roles.time
        try:
            return read(value)
        except ValueError:
            blank = not any(map(as_text, value if isinstance(value, tuple) else (value,)))
            if not blank or names[0] in self._required:
                expected = "an ISO 8601 time, or epoch seconds or milliseconds"
                rejects.setdefault(row, bad_value(" + ".join(names), expected))
            return np.nan

    def _reject_card_numbers(self, cards: list[Text], rejects: Rejects) -> None:
        texts = as_texts(cards)
        if not card_like("\n".join(texts)):
            return
        expected = "a token: the model was trained without card numbers, so has no key to hide one"
        for row, text in enumerate(texts):
            if any(map(passes_luhn, card_like(text))):
                rejects.setdefault(row, bad_value(self._schema.roles.card or "", expected))


@kernel
def _any_unusable(numbers: Floats, blank_allowed: Flags) -> bool:
    found = False
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            value = numbers[row, column]
            found |= np.isinf(value) | (np.isnan(value) & ~blank_allowed[column])
    return found
