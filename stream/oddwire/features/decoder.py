"""From JSON messages or dicts to `Transactions`, setting aside those that cannot be scored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from oddwire.arrays import Flags, Floats, Ints, kernel
from oddwire.errors import InputError
from oddwire.features.json_input import (
    MAX_MESSAGE_BYTES,
    BadRecord,
    Cause,
    bad_value,
    exceeded_limit,
    missing_field,
    read_object,
)
from oddwire.features.layout import Layout
from oddwire.features.schema import DEFAULT_ID, Schema, Text, Transactions
from oddwire.features.values import (
    EPOCH_UNIT_FROM,
    as_seconds,
    as_text,
    card_like,
    join_time,
    passes_luhn,
)

Rejects = dict[int, BadRecord]

_MISFITS = (msgspec.MsgspecError, ValueError, TypeError, RecursionError)


@dataclass(slots=True)
class Decoded:
    transactions: Transactions
    positions: Ints
    """Where each transaction stood among the messages."""
    rejects: Rejects
    """By position. A message that is in neither was a tombstone."""


class Decoder:
    def __init__(self, schema: Schema, *, refuse_card_numbers: bool = False) -> None:
        self._schema = schema
        self._layout = Layout(schema)
        self._required = set(schema.required)
        self._blank_allowed = np.array([n not in self._required for n in schema.numbers], np.bool_)
        self._refuse_card_numbers = refuse_card_numbers

    def decode(self, messages: Sequence[bytes | None]) -> Decoded:
        rows, rejects = self._read(messages, lambda layout: layout.decode, read_object)
        longest = max(map(len, filter(None, messages)), default=0)
        if longest > MAX_MESSAGE_BYTES or self._layout.has_nested_extras:
            rejects |= {i: e for i, m in enumerate(messages) if m and (e := exceeded_limit(m))}
        transactions = self._columns(rows, rejects)
        positions = np.arange(len(messages))
        if rejects:
            positions = np.delete(positions, list(rejects))
            transactions = transactions.take(positions)
            rejects = {i: rejects[i] for i in sorted(rejects) if messages[i] is not None}
        return Decoded(transactions, positions, rejects)

    def convert(self, records: Sequence[Mapping[str, object]]) -> Transactions:
        """Like `decode` for dicts, but a bad one is an error."""
        rows, rejects = self._read(records, _converter, _as_mapping)
        transactions = self._columns(rows, rejects)
        if rejects:
            raise InputError(f"Transaction {min(rejects)}: {rejects[min(rejects)]}.")
        return transactions

    def _read(
        self,
        items: Sequence[Any],
        fast: Callable[[Layout], Callable[[Any], msgspec.Struct]],
        slow: Callable[[Any], Mapping[str, object]],
        may_learn: bool = True,
    ) -> tuple[list[msgspec.Struct], Rejects]:
        """A row for each item, with a placeholder where it was rejected."""
        layout = self._layout
        rows: list[msgspec.Struct] = []
        rejects: Rejects = {}
        remaining = map(fast(layout), items)
        while len(rows) < len(items):
            try:
                rows.extend(remaining)  # keeps what came before a misfit, and resumes after it
                break
            except _MISFITS:
                item = items[len(rows)]
            try:
                message = slow(b"" if item is None else item)
                rows.append(layout.repair(message))
            except BadRecord as refusal:
                rejects[len(rows)] = refusal.with_traceback(None)
                rows.append(layout.placeholder)
                continue
            if may_learn:  # once a batch, because a new layout costs as much as 100 repairs
                may_learn, self._layout = False, layout.fitted_to(message)
                if self._layout is not layout:
                    return self._read(items, fast, slow, may_learn=False)
        return rows, rejects

    def _columns(self, rows: list[msgspec.Struct], rejects: Rejects) -> Transactions:
        schema, roles = self._schema, self._schema.roles
        numbers = self._layout.numbers(rows)
        if _any_unusable(numbers, self._blank_allowed):
            unusable = np.isinf(numbers) | (np.isnan(numbers) & ~self._blank_allowed)
            for row, column in np.argwhere(unusable).tolist():
                rejects.setdefault(row, bad_value(schema.numbers[column], "a finite number"))
        cards = self._texts(rows, roles.card, rejects) if roles.card else None
        if cards and self._refuse_card_numbers:
            self._reject_card_numbers(cards, rejects)
        return Transactions(
            numbers,
            [self._texts(rows, name, rejects) for name in schema.categories],
            self._times(rows, rejects),
            self._layout.column(rows, roles.id or DEFAULT_ID),
            cards,
            self._texts(rows, roles.merchant, rejects) if roles.merchant else None,
        )

    def _texts(self, rows: list[msgspec.Struct], name: str, rejects: Rejects) -> list[Text]:
        column = self._layout.column(rows, name)
        if name in self._required and not all(column):
            for row, value in enumerate(column):
                if value == "":
                    rejects.setdefault(row, missing_field(name))
        return column

    def _times(self, rows: list[msgspec.Struct], rejects: Rejects) -> Floats:
        names = self._schema.roles.time
        if not names:
            return np.full(len(rows), np.nan)
        values: list[Any] = self._layout.column(rows, names[0])
        read: Callable[[Any], float] = as_seconds
        if len(names) > 1:
            values = list(zip(*(self._layout.column(rows, name) for name in names), strict=True))
            read = join_time
        elif len(rows) > 8 and _are_plain_seconds(values):
            return np.array(values, np.float64)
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
        texts = list(map(str, cards))
        if max(map(len, texts)) < 12 or not card_like("\n".join(texts)):
            return
        expected = "a token: the model was trained without card numbers, so has no key to hide one"
        for row, text in enumerate(texts):
            if any(map(passes_luhn, card_like(text))):
                rejects.setdefault(row, bad_value(self._schema.roles.card or "", expected))


def _are_plain_seconds(values: list[Any]) -> bool:
    try:
        total = sum(values)
    except (TypeError, OverflowError):
        return False
    # True and False are numbers to Python, but no times.
    in_range = total == total and 1 < min(values) <= max(values) < EPOCH_UNIT_FROM
    return bool(in_range)


def _converter(layout: Layout) -> Callable[[Any], msgspec.Struct]:
    return lambda record: msgspec.convert(record, layout.row_type, strict=False)


def _as_mapping(record: object) -> Mapping[str, object]:
    if not isinstance(record, Mapping):
        raise BadRecord(Cause.MALFORMED, "a transaction must be a dict")
    return record


@kernel
def _any_unusable(numbers: Floats, blank_allowed: Flags) -> bool:
    found = False
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            value = numbers[row, column]
            found |= np.isinf(value) | (np.isnan(value) & ~blank_allowed[column])
    return found
