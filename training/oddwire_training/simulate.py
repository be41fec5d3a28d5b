"""Simulated card payments with several kinds of fraud among them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from math import ceil

import numpy as np
import polars as pl

from oddwire.arrays import Ints
from oddwire_training.population import CATEGORIES, CHANNELS, DAY, Population

START = datetime(2025, 1, 1)
COMPROMISE_DAYS = 21


@dataclass(frozen=True)
class _Scene:
    """What one kind of fraud has to work with. `payments` is how many to make, on average."""

    people: Population
    rng: np.random.Generator
    seed: int
    days: range
    payments: float

    def episodes(self, low: int, high: int, gap_seconds: float) -> tuple[Ints, Ints]:
        """The card and second of each payment, in runs of `low` to `high` on one card."""
        rng = self.rng
        sizes = rng.integers(low, high + 1, rng.poisson(self.payments * 2 / (low + high)))
        begins = rng.integers(self.days.start * DAY, self.days.stop * DAY, len(sizes))
        card = np.repeat(self.people.pick_cards(rng, len(sizes)), sizes)
        after = rng.random(len(card)) * np.repeat(sizes * gap_seconds, sizes)
        return card, np.repeat(begins, sizes) + after.astype(np.int64)


def _card_testing(scene: _Scene) -> pl.DataFrame:
    """A burst of small online payments within minutes."""
    card, second = scene.episodes(4, 10, gap_seconds=40)
    merchant = scene.rng.choice(np.flatnonzero(scene.people.online), len(card))
    payments = scene.people.pay(scene.rng, card, merchant, second)
    return payments.with_columns(amount=scene.rng.lognormal(np.log(2.5), 0.7, len(card)))


def _stolen_card(scene: _Scene) -> pl.DataFrame:
    """Large amounts at unfamiliar merchants, preferably dear ones, over a few hours."""
    card, second = scene.episodes(3, 7, gap_seconds=1800)
    price = scene.people.price
    merchant = scene.rng.choice(len(price), len(card), p=price / price.sum())
    payments = scene.people.pay(scene.rng, card, merchant, second)
    greed = scene.rng.lognormal(np.log(6), 0.4, len(card))
    return payments.with_columns(pl.col("amount") * greed)


def _compromised_merchant(scene: _Scene) -> pl.DataFrame:
    """Ordinary-looking payments by a small merchant's regulars, for three weeks at a time."""
    people, rng = scene.people, scene.rng
    merchants, regulars = np.unique(people.favourites, return_counts=True)
    small = merchants[regulars <= np.quantile(regulars, 0.25)]
    day = rng.integers(scene.days.start, scene.days.stop, rng.poisson(scene.payments))
    card, merchant = np.empty_like(day), np.empty_like(day)
    for period in np.unique(day // COMPROMISE_DAYS):
        # The calendar picks the merchant, so a run that continues another finds the same one.
        victim = _stream(scene.seed, "victim", int(period)).choice(small)
        rows = day // COMPROMISE_DAYS == period
        merchant[rows] = victim
        card[rows] = rng.choice(np.nonzero(people.favourites == victim)[0], rows.sum())
    second = day * DAY + people.pick_seconds(rng, card, range(1))
    return people.pay(rng, card, merchant, second)


def _cloned_card(scene: _Scene) -> pl.DataFrame:
    """A copy of the card, used in shops far from home."""
    card, second = scene.episodes(2, 5, gap_seconds=5400)
    merchant = scene.rng.choice(np.flatnonzero(~scene.people.online), len(card))
    payments = scene.people.pay(scene.rng, card, merchant, second)
    distance = scene.rng.lognormal(np.log(1500), 0.7, len(card))
    return payments.with_columns(pl.col("amount") * 1.8, distance_km=distance)


def _scripted_checkout(scene: _Scene) -> pl.DataFrame:
    """A full basket paid for in seconds. No other kind shows in these two columns."""
    people, rng = scene.people, scene.rng
    card = people.pick_cards(rng, rng.poisson(scene.payments))
    second = people.pick_seconds(rng, card, scene.days)
    return people.pay(rng, card, people.pick_merchants(rng, card), second).with_columns(
        basket_items=rng.integers(20, 41, len(card)),
        checkout_seconds=rng.uniform(0.5, 3, len(card)),
    )


_FRAUDS: dict[str, Callable[[_Scene], pl.DataFrame]] = {
    "card_testing": _card_testing,
    "stolen_card": _stolen_card,
    "compromised_merchant": _compromised_merchant,
    "cloned_card": _cloned_card,
    "scripted_checkout": _scripted_checkout,
}
FRAUD_KINDS = tuple(_FRAUDS)


def simulate(
    *,
    cards: int = 2000,
    days: float = 60,
    seed: int = 0,
    kinds: Collection[str] = FRAUD_KINDS,
    start: datetime = START,
    fraud_share: float = 0.005,
) -> pl.DataFrame:
    """Payments from `start` (UTC if naive) for `days`, about two per card and day, by time.

    `seed` and `cards` alone decide the cards and merchants, so a call that starts where another
    ended continues its story, with new ids. `fraud_share` is divided evenly among `kinds`.
    """
    if unknown := set(kinds) - set(FRAUD_KINDS):
        raise ValueError(f"unknown kinds of fraud {sorted(unknown)}; choose from {FRAUD_KINDS}")
    if cards < 1 or days <= 0 or not 0 <= fraud_share < 1:
        raise ValueError("cards and days must be positive, and fraud_share from 0 to below 1")
    first = ceil(start.replace(tzinfo=start.tzinfo or UTC).timestamp())
    end = first + ceil(days * DAY)
    whole_days = range(first // DAY, ceil(end / DAY))
    people = Population.draw(_stream(seed, "population"), cards)
    honest = people.live(_stream(seed, "honest", first), whole_days)
    parts = {"none": honest}
    for kind in sorted(set(kinds)):
        payments = len(honest) * fraud_share / (1 - fraud_share) / len(set(kinds))
        scene = _Scene(people, _stream(seed, kind, first), seed, whole_days, payments)
        parts[kind] = _FRAUDS[kind](scene)
    rows = pl.concat(part.with_columns(fraud_kind=pl.lit(kind)) for kind, part in parts.items())
    rows = rows.filter(pl.col("second").is_between(first, end, closed="left"))
    return _publish(rows.sort("second", maintain_order=True), people, f"tx-{first:x}-")


def _stream(seed: int, purpose: str, moment: int = 0) -> np.random.Generator:
    """Each purpose has random numbers of its own, so leaving one out changes no other."""
    return np.random.default_rng(list(f"{seed} {purpose} {moment}".encode()))


def _publish(rows: pl.DataFrame, people: Population, id_prefix: str) -> pl.DataFrame:
    """Turn numbers into the names and units that a payment system would send."""
    return rows.select(
        id=_token(id_prefix, pl.int_range(pl.len()), 7),
        time=(pl.col("second") * 1_000_000).cast(pl.Datetime("us")),
        card=_token("card-", pl.col("card"), 5),
        merchant=_token("merchant-", pl.col("merchant"), 4),
        category=_names(CATEGORIES, people.category[rows["merchant"].to_numpy()]),
        amount=pl.col("amount").round(2).clip(0.01),
        channel=_names(CHANNELS, rows["channel"].to_numpy()),
        distance_km=pl.col("distance_km").clip(0.1, 20_000).round(1),
        basket_items="basket_items",
        checkout_seconds=pl.col("checkout_seconds").round(1),
        is_fraud=(pl.col("fraud_kind") != "none").cast(pl.Int64),
        fraud_kind="fraud_kind",
    )


def _token(prefix: str, number: pl.Expr, digits: int) -> pl.Expr:
    return pl.lit(prefix) + number.cast(pl.String).str.zfill(digits)


def _names(names: Iterable[str], numbers: Ints) -> pl.Series:
    return pl.Series(list(names)).gather(numbers)
