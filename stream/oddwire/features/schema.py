"""Which columns a model reads, and a batch of transactions in that shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import msgspec

from oddwire.arrays import Floats, Ints

Text = str | int | float | bool | None
"""An id, card, merchant or category as it arrived. `values.as_text` gives its one spelling."""

DEFAULT_ID = "id"
"""The field that holds a message's id when the training file had no id column."""


def fold(name: str) -> str:
    """The form in which column names are compared: case and stray spaces do not count."""
    return " ".join(normalize("NFKC", name).split()).casefold()


class Roles(msgspec.Struct, frozen=True, kw_only=True):
    """The columns that have a meaning of their own. All are optional."""

    id: str | None = None
    time: tuple[str, ...] = ()
    """One column; or date and clock; or year, month, day and perhaps clock."""
    label: str | None = None
    amount: str | None = None
    card: str | None = None
    merchant: str | None = None
    category: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that name something, where 1.10 is not 1.1. An id keeps its own type."""
        return tuple(filter(None, (self.card, self.merchant, self.category)))


class Schema(msgspec.Struct, frozen=True, kw_only=True):
    """What a transaction must hold.

    The amount is one of `numbers`, and the category role one of `categories`. Card, merchant and
    `time_of_day` need a time. The id is always optional, and so is a time that no feature uses.
    """

    roles: Roles = Roles()
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Columns that had blanks in training, and so may be null or missing."""
    time_of_day: bool = False
    spending_sign: int = 1
    """-1 where purchases are negative amounts, as on a bank statement."""

    @property
    def has_history(self) -> bool:
        return bool(self.roles.card or self.roles.merchant)

    @property
    def required(self) -> tuple[str, ...]:
        """The columns without which a transaction cannot be scored."""
        time = self.roles.time if self.has_history or self.time_of_day else ()
        names = (*time, self.roles.card, self.roles.merchant, *self.numbers, *self.categories)
        return tuple(name for name in names if name and name not in self.optional)


@dataclass(slots=True)
class Transactions:
    """Valid transactions, column by column."""

    numbers: Floats
    """C-ordered, a row per transaction and a column per `Schema.numbers`. NaN is a blank."""
    categories: Sequence[Sequence[Text]]
    """A sequence per `Schema.categories`."""
    times: Floats
    """Seconds since the epoch, or on the data's own clock. NaN where there is none."""
    ids: Sequence[Text] | None = None
    cards: Sequence[Text] | None = None
    merchants: Sequence[Text] | None = None

    def __len__(self) -> int:
        return len(self.times)

    def take(self, positions: Ints) -> "Transactions":
        """The transactions at these positions, in that order."""
        wanted = positions.tolist()

        def pick(column: Sequence[Text]) -> list[Text]:
            return list(map(list(column).__getitem__, wanted))

        ids, cards, merchants = (
            None if column is None else pick(column)
            for column in (self.ids, self.cards, self.merchants)
        )
        categories = list(map(pick, self.categories))
        return Transactions(
            self.numbers[positions], categories, self.times[positions], ids, cards, merchants
        )
