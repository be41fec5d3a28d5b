"""The simulator's cards and merchants, and how they behave when nothing is wrong."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddwire.arrays import Flags, Floats, Ints

DAY = 86_400
CHANNELS = ("chip", "contactless", "online")
CHIP, CONTACTLESS, ONLINE = range(3)

# name: (price against a card's usual amount, share of its merchants that sell online)
CATEGORIES = {
    "groceries": (1.0, 0.1),
    "restaurants": (0.9, 0.2),
    "cafes": (0.4, 0.0),
    "fuel": (1.2, 0.0),
    "transport": (0.5, 0.3),
    "pharmacy": (0.7, 0.1),
    "clothing": (1.4, 0.4),
    "electronics": (2.2, 0.6),
    "home": (1.5, 0.3),
    "entertainment": (0.8, 0.5),
    "travel": (2.5, 0.7),
    "digital": (0.4, 1.0),
}
FAVOURITES = 8


@dataclass(frozen=True)
class Population:
    """Habits, one entry per card, and then traits, one entry per merchant."""

    usual_amount: Floats
    payments_per_day: Floats
    usual_hour: Floats
    usual_distance_km: Floats
    favourites: Ints
    category: Ints
    price: Floats
    online: Flags

    @classmethod
    def draw(cls, rng: np.random.Generator, cards: int) -> "Population":
        merchants = max(60, cards // 4)
        category = rng.permutation(merchants) % len(CATEGORIES)
        price, online_share = np.array(list(CATEGORIES.values()))[category].T
        popularity = rng.lognormal(0, 0.7, merchants) / price
        return cls(
            usual_amount=rng.lognormal(np.log(35), 0.5, cards),
            payments_per_day=rng.gamma(4, 0.475, cards),
            usual_hour=rng.normal(14.5, 2.2, cards),
            usual_distance_km=rng.lognormal(np.log(5), 0.6, cards),
            favourites=rng.choice(merchants, (cards, FAVOURITES), p=popularity / popularity.sum()),
            category=category,
            price=price,
            online=rng.random(merchants) < online_share,
        )

    @property
    def merchants(self) -> int:
        return len(self.category)

    def pick_cards(self, rng: np.random.Generator, count: int) -> Ints:
        """Cards in proportion to how often they pay."""
        pace = self.payments_per_day
        return rng.choice(len(pace), count, p=pace / pace.sum())

    def pick_merchants(self, rng: np.random.Generator, card: Ints) -> Ints:
        """Mostly a favourite, sometimes any merchant at all."""
        favourite = self.favourites[card, rng.integers(FAVOURITES, size=len(card))]
        other = rng.integers(self.merchants, size=len(card))
        return np.where(rng.random(len(card)) < 0.9, favourite, other)

    def pick_seconds(self, rng: np.random.Generator, card: Ints, days: range) -> Ints:
        """Epoch seconds within the given epoch days, around each card's usual hour."""
        day = rng.integers(days.start, days.stop, len(card))
        hour = rng.normal(self.usual_hour[card], 3.2)
        return day * DAY + (hour * 3600).astype(np.int64) % DAY

    def pay(
        self, rng: np.random.Generator, card: Ints, merchant: Ints, second: Ints
    ) -> pl.DataFrame:
        """Ordinary payments. Splurges and trips are among them, so fraud has look-alikes."""
        count = len(card)
        splurge = np.where(rng.random(count) < 0.01, rng.uniform(2, 5, count), 1)
        amount = self.usual_amount[card] * self.price[merchant] * rng.lognormal(0, 0.45, count)
        near = self.usual_distance_km[card] * rng.lognormal(0, 0.7, count)
        far = rng.lognormal(np.log(150), 0.9, count)
        in_person = np.where(rng.random(count) < 1 / (1 + amount / 60), CONTACTLESS, CHIP)
        return pl.DataFrame(
            {
                "second": second,
                "card": card,
                "merchant": merchant,
                "amount": amount * splurge,
                "channel": np.where(self.online[merchant], ONLINE, in_person),
                "distance_km": np.where(rng.random(count) < 0.02, far, near),
                "basket_items": 1 + rng.binomial(10, 0.35, count),
                "checkout_seconds": rng.gamma(36, 1.25, count),
            }
        )

    def live(self, rng: np.random.Generator, days: range) -> pl.DataFrame:
        """All honest payments of these days. One in twenty is soon followed by another."""
        card = self.pick_cards(rng, rng.poisson(self.payments_per_day.sum() * len(days)))
        second = self.pick_seconds(rng, card, days)
        again = np.flatnonzero(rng.random(len(card)) < 0.05)
        card = np.concatenate([card, card[again]])
        second = np.concatenate([second, second[again] + rng.integers(30, 900, len(again))])
        return self.pay(rng, card, self.pick_merchants(rng, card), second)
