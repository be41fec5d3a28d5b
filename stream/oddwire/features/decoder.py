"""From JSON messages or dicts to `Transactions`, setting aside those that cannot be scored.

Each message is read by the first of three that can: a stencil, a layout, or `Layout.repair`. The
first two only ever decline, so the last alone says what is acceptable.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import msgspec
import numpy as np

from oddwire.arrays import Ints
from oddwire.errors import InputError
from oddwire.features.checks import Checks, Rejects
from oddwire.features.json_input import (
    MAX_MESSAGE_BYTES,
    BadRecord,
    Cause,
    exceeded_limit,
    read_object,
)
from oddwire.features.layout import Columns, Layout
from oddwire.features.schema import Schema, Transactions
from oddwire.features.stencil import Stencil

_WORTH_A_STENCIL = 32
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
        self._layout, self._checks = Layout(schema), Checks(schema, refuse_card_numbers)
        self._stencil: Stencil | None = None

    def decode(self, messages: Sequence[bytes | None]) -> Decoded:
        values = cast(Sequence[bytes], messages) if all(messages) else [m or b"" for m in messages]
        sizes = list(map(len, values))
        columns, rejects = self._lifted(values, sizes) or self._parsed(values)
        if self._layout.has_nested_extras or max(sizes, default=0) > MAX_MESSAGE_BYTES:
            rejects |= {i: e for i, value in enumerate(values) if (e := exceeded_limit(value))}
        transactions = self._checks.check(columns, rejects)
        positions = np.arange(len(messages))
        if rejects:
            positions = np.delete(positions, list(rejects))
            transactions = transactions.take(positions)
            rejects = {i: rejects[i] for i in sorted(rejects) if messages[i] is not None}
        return Decoded(transactions, positions, rejects)

    def convert(self, records: Sequence[Mapping[str, object]]) -> Transactions:
        """Like `decode` for dicts, but a bad one is an error."""
        columns, rejects = self._read(records, _converter, _as_mapping)
        transactions = self._checks.check(columns, rejects)
        if rejects:
            raise InputError(f"Transaction {min(rejects)}: {rejects[min(rejects)]}.")
        return transactions

    def _lifted(self, values: Sequence[bytes], sizes: list[int]) -> tuple[Columns, Rejects] | None:
        if not self._stencil or len(values) < _WORTH_A_STENCIL:
            return None
        lifted = self._stencil.read(values, np.fromiter(sizes, np.int64, len(sizes)))
        if not lifted or 2 * lifted[1].sum() > len(values):
            return None
        columns, missed = lifted[0], np.flatnonzero(lifted[1]).tolist()
        if not missed:
            return columns, {}
        rest, rejects = self._parsed([values[i] for i in missed], cut_stencil=False)
        columns.patch(missed, rest)
        return columns, {missed[i]: why for i, why in rejects.items()}

    def _parsed(self, values: Sequence[bytes], cut_stencil: bool = True) -> tuple[Columns, Rejects]:
        columns, rejects = self._read(values, lambda layout: layout.decode, read_object)
        if cut_stencil and len(values) >= _WORTH_A_STENCIL:
            with suppress(*_MISFITS):
                sample = values[len(values) // 2]
                self._layout.decode(sample)
                self._stencil = Stencil.cut(self._layout, sample)
        return columns, rejects

    def _read(
        self,
        items: Sequence[Any],
        fast: Callable[[Layout], Callable[[Any], msgspec.Struct]],
        slow: Callable[[Any], Mapping[str, object]],
        may_learn: bool = True,
    ) -> tuple[Columns, Rejects]:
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
                message = slow(item)
                rows.append(layout.repair(message))
            except BadRecord as refusal:
                rejects[len(rows)] = refusal.detached()
                rows.append(layout.placeholder)
                continue
            if may_learn:  # once a batch, because a new layout costs as much as 100 repairs
                may_learn, self._layout = False, layout.fitted_to(message)
                if self._layout is not layout:
                    return self._read(items, fast, slow, may_learn=False)
        return layout.columns(rows), rejects


def _converter(layout: Layout) -> Callable[[Any], msgspec.Struct]:
    return lambda record: msgspec.convert(record, layout.row_type, strict=False)


def _as_mapping(record: object) -> Mapping[str, object]:
    if not isinstance(record, Mapping):
        raise BadRecord(Cause.MALFORMED, "a transaction must be a dict")
    return record
