"""The one path from transactions to measurements, for training, files, streams and Python."""

from copy import copy
from functools import cached_property

import msgspec
import numpy as np

from oddwire.arrays import Floats, Ints, Records
from oddwire.features.card_state import CARD
from oddwire.features.cards import CardPrior, Cards
from oddwire.features.categories import Levels, category_keys_of
from oddwire.features.keys import BLANK, card_keys_of, keys_of, merchant_keys_of, secret_matching
from oddwire.features.merchants import VERDICT, Merchants
from oddwire.features.schema import Schema, Transactions
from oddwire.features.table import Table
from oddwire.features.values import DAY_S


def time_order(times: Floats) -> Ints | None:
    """The rows by time, equal ones as they stand. None if that is their order already."""
    return None if (np.diff(times) >= 0).all() else np.argsort(times, kind="stable")


class Snapshot(msgspec.Struct, frozen=True, dict=True):
    """Card and merchant history as it stood at the end of the training data."""

    end_s: float = 0.0
    card_bytes: np.ndarray = msgspec.field(default_factory=lambda: np.zeros(0, np.uint8))
    verdict_bytes: np.ndarray = msgspec.field(default_factory=lambda: np.zeros(0, np.uint8))

    @property
    def verdicts(self) -> Records:
        return self.verdict_bytes.view(VERDICT)

    @cached_property
    def cards(self) -> Table:
        return Table.over(self.card_bytes.view(CARD))

    @cached_property
    def merchants(self) -> Merchants:
        return Merchants(self.verdicts)


class History:
    """All that scoring remembers. It belongs to no model, so it survives a change of model."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.cards = Cards(snapshot.cards, snapshot.end_s)
        self.merchants = copy(snapshot.merchants)

    def adopt(self, snapshot: Snapshot) -> None:
        """Serve cards without live state from another model's snapshot."""
        self.cards.snapshot, self.cards.snapshot_end_s = snapshot.cards, snapshot.end_s
        self.merchants.add(snapshot.verdicts)


class Measurer(msgspec.Struct, frozen=True, dict=True):
    schema: Schema
    levels: tuple[tuple[str, ...], ...] = ()
    """The known values of each category, the commonest first."""
    prior: CardPrior = CardPrior()
    key_fingerprint: str = ""
    """Of the secret that cards are hashed with. Empty where they are tokens, and need none."""

    @cached_property
    def secret(self) -> bytes:
        return secret_matching(self.key_fingerprint)

    @cached_property
    def _coders(self) -> list[Levels]:
        return list(map(Levels, self.levels))

    def measure(
        self, batch: Transactions, history: History, partitions: Ints | None = None
    ) -> Floats:
        """A row per transaction and a column per `sources_of(schema)`. Adds them to `history`."""
        schema = self.schema
        parts = [c.codes(values) for c, values in zip(self._coders, batch.categories, strict=True)]
        if schema.time_of_day:
            parts.append(batch.times % DAY_S // 3600)
        if schema.has_history:
            parts += self._against_history(batch, history, partitions)
        return np.column_stack([batch.numbers, *parts]) if parts else batch.numbers

    def measure_table(
        self, batch: Transactions, labels: Floats | None, label_delay_s: float, history: History
    ) -> Floats:
        """`measure` for rows in any order, whose labels become known after a delay."""
        if not self.schema.has_history:
            return self.measure(batch, history)
        if labels is not None and batch.merchants is not None:
            history.merchants.add(self.verdicts(batch, labels, label_delay_s))
        if (order := time_order(batch.times)) is None:
            return self.measure(batch, history)
        return self.measure(batch.take(order), history)[np.argsort(order)]

    def verdicts(self, batch: Transactions, labels: Floats, label_delay_s: float) -> Records:
        frauds = batch.take(np.flatnonzero((labels == 1) & ~np.isnan(batch.times)))
        verdicts = np.zeros(len(frauds), VERDICT)
        verdicts["merchant"] = merchant_keys_of(frauds.merchants or [])
        verdicts["known_s"], verdicts["fraud"] = frauds.times + label_delay_s, True
        verdicts["key"] = keys_of(frauds.ids) if frauds.ids else BLANK
        return verdicts

    def amounts(self, batch: Transactions) -> Floats:
        """With purchases positive."""
        amount = self.schema.roles.amount
        if not amount:
            return np.full(len(batch), np.nan)
        return batch.numbers[:, self.schema.numbers.index(amount)] * self.schema.spending_sign

    def _against_history(
        self, batch: Transactions, history: History, partitions: Ints | None
    ) -> list[Floats]:
        schema, parts = self.schema, []
        merchants = categories = np.zeros(len(batch), np.uint64)
        times = np.array(batch.times)
        if batch.merchants is not None:
            merchants = merchant_keys_of(batch.merchants)
        if batch.cards is not None:
            if schema.roles.category:
                column = schema.categories.index(schema.roles.category)
                categories = category_keys_of(batch.categories[column])
            if partitions is None:
                partitions = np.zeros(len(batch), np.int64)
            cards, amounts = card_keys_of(batch.cards, self.secret), self.amounts(batch)
            parts.append(
                history.cards.observe(
                    self.prior, cards, times, amounts, merchants, categories, partitions
                )
            )
        if batch.merchants is not None:
            parts.append(history.merchants.describe(merchants, times))
        return parts
