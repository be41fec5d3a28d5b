"""The measurements of a transaction, in the user's units, from which features are made."""

from dataclasses import dataclass
from typing import Literal

from oddwire.features.schema import Schema

Side = Literal["both", "high", "low", "neither"]
"""Where a measurement is suspicious in itself. "neither" is context for supervised members."""

Origin = Literal["number", "category", "clock", "card", "merchant"]


@dataclass(frozen=True)
class Source:
    name: str
    origin: Origin
    side: Side
    phrase: str
    """A reason's text, with {name}, {value} and {usual} to fill in."""

    @property
    def steady(self) -> bool:
        """Whether a few hours of it should look like the training data, so that drift is news."""
        return self.origin in ("number", "category") or self.name.startswith("card_amount")

    @property
    def days_to_fill(self) -> float:
        """How long a running total keeps growing merely because history began at some point."""
        if not self.name.startswith(("card_payments", "card_spent", "merchant_frauds")):
            return 0.0
        return {"week": 21.0, "month": 75.0}.get(self.name.rpartition("_")[2], 0.0)

    @property
    def about_money(self) -> bool:
        return self.name.startswith(("card_amount", "card_average"))


def _card(name: str, side: Side, phrase: str) -> Source:
    return Source(f"card_{name}", "card", side, phrase)


def _merchant(name: str, side: Side, phrase: str) -> Source:
    return Source(f"merchant_{name}", "merchant", side, phrase)


_PAYMENTS = "about {value} payments on this card in the last %s; usually {usual}"
_SPENT = "about {value} spent on this card in the last %s; usually {usual}"
AMOUNT_PHRASE = "{name} {value}; this card's usual is {usual}"
_AVERAGE = "this card's amounts in the last %s are {value} times its usual"
_FRAUDS = "about {value} frauds confirmed at this merchant in the last %s"

# In the order in which `cards` and `merchants` write them.
CARD_SOURCES = (
    _card("payments_minutes", "high", _PAYMENTS % "minutes"),
    _card("payments_hour", "high", _PAYMENTS % "hour"),
    _card("payments_day", "neither", _PAYMENTS % "day"),
    _card("payments_week", "neither", _PAYMENTS % "week"),
    _card("payments_month", "neither", _PAYMENTS % "month"),
    _card("spent_hour", "high", _SPENT % "hour"),
    _card("spent_day", "neither", _SPENT % "day"),
    _card("spent_week", "neither", _SPENT % "week"),
    _card("spent_month", "neither", _SPENT % "month"),
    _card("usual_amount", "neither", "this card's usual amount is {value}; most cards' is {usual}"),
    _card("amount_ratio", "high", AMOUNT_PHRASE),
    _card("amount_deviation", "high", AMOUNT_PHRASE),
    _card("average_ratio_day", "high", _AVERAGE % "day"),
    _card("average_ratio_week", "high", _AVERAGE % "week"),
    _card("pace_ratio", "high", "this card is paying at {value} times its usual pace"),
    _card("seconds_since_last", "low", "{value} s since this card's last payment; usually {usual}"),
    _card("new_merchant", "high", "a merchant that this card has not used lately"),
    _card("new_category", "high", "a category that this card has not used lately"),
)
MERCHANT_SOURCES = (
    _merchant("frauds_day", "high", _FRAUDS % "day"),
    _merchant("frauds_week", "high", _FRAUDS % "week"),
    _merchant("frauds_month", "high", _FRAUDS % "month"),
    _merchant("days_since_fraud", "neither", "{value} days since a fraud at this merchant"),
    _merchant("days_of_fraud", "neither", "fraud at this merchant began {value} days ago"),
)
HOUR_OF_DAY = Source("hour_of_day", "clock", "high", "paid in hour {value} UTC; usually {usual}")

AGAINST_CARD_USUAL = ("card_amount_ratio", "card_amount_deviation")
"""These are explained by the amount and `card_usual_amount`, which say the same more plainly."""

BURSTS = ("card_payments_minutes", "card_payments_hour")

SAID_TOGETHER = ("merchant_", "card_payments_", "card_spent_", "card_average_")
"""Derived measurements that start alike tell one story, and make one reason."""


def sources_of(schema: Schema) -> tuple[Source, ...]:
    """The columns of the matrix that `Measurer.measure` returns."""
    roles, plain = schema.roles, "{name} {value}; usually {usual}"
    spending: Side = "high" if schema.spending_sign > 0 else "low"
    return (
        *(
            Source(name, "number", spending if name == roles.amount else "both", plain)
            for name in schema.numbers
        ),
        *(Source(name, "category", "high", plain) for name in schema.categories),
        *([HOUR_OF_DAY] if schema.time_of_day else []),
        *(CARD_SOURCES if roles.card else ()),
        *(MERCHANT_SOURCES if roles.merchant else ()),
    )
