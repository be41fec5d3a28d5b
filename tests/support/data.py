"""Seeded tables."""

import json
from datetime import timedelta

import numpy as np
import polars as pl

from oddwire.card_numbers import passes_luhn
from oddwire_training.simulate import START, simulate

LABEL_DELAY_S = 86_400.0
CARDS, DAYS = 300, 30
DAY_ONE = 1_750_000_000


def plain(rows, seed, fraud_share=0.02, start_s=DAY_ONE):
    """Six numbers, an amount and a channel. Fraud is far out in v0 and v1."""
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < fraud_share
    values = rng.normal(size=(rows, 6))
    values[fraud, :2] += rng.normal(4, 1.2, (fraud.sum(), 2))
    return pl.DataFrame(
        {
            "id": [f"t{seed}-{i}" for i in range(rows)],
            "time": start_s + 60 * np.arange(rows),
            **{f"v{i}": values[:, i].round(4) for i in range(6)},
            "amount": rng.lognormal(3.5, 0.9, rows).round(2),
            "channel": rng.choice(["chip", "online", "swipe"], rows),
            "is_fraud": fraud.astype(int),
        }
    )


def gaussian(rows, seed, width=8):
    values = np.random.default_rng(seed).normal(size=(rows, width))
    return pl.DataFrame(values, schema=[f"x{i}" for i in range(width)])


def history():
    return simulate(cards=CARDS, days=DAYS, fraud_share=0.02).drop("fraud_kind")


def future(days):
    """What follows `history`."""
    start = START + timedelta(days=DAYS)
    return simulate(cards=CARDS, days=days, start=start, fraud_share=0.02).drop("fraud_kind")


def dicts(frame):
    """Rows as a producer would send them: without the label, and with times as text."""
    frame = frame.drop("is_fraud", strict=False)
    return frame.with_columns(pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%SZ")).to_dicts()


def encoded(record):
    return record if record is None or isinstance(record, bytes) else json.dumps(record).encode()


def card_numbers():
    """Sixteen digits that pass the Luhn check."""
    for account in np.random.default_rng(0).integers(10**13, 10**14, 10_000):
        yield next(n for check in range(10) if passes_luhn(n := f"4{account}{check}"))


_ODD_VALUES = [
    *(b"null", b"true", b"NaN", b"-Infinity", b"1e999", b"-1e308", b"1e-320", b"9" * 400, b"0"),
    *(b'""', b'" "', b'"\\ud800"', b'"\\u0000"', b'"inf"', b'"9999-12-31T23:59:59-23:59"', b"[]"),
    *(b'"0001-01-01T00:00:00+23:59"', b'{"a": [1]}', b'"\xff"', b"-5", b"9e10", b"[" * 5000),
]


def mutated(message, rng):
    """A message with one thing changed, from a single value to all of its bytes."""
    text, kind = encoded(message), rng.integers(8)
    key, at = rng.choice(list(message)), rng.integers(len(text))
    if kind == 0:
        return rng.bytes(rng.integers(60)) if rng.random() < 0.8 else None
    if kind == 1:
        return text[:at] + rng.bytes(rng.integers(3)) + text[at + rng.integers(3) :]
    if kind == 2:
        name = rng.choice([key.upper(), f'{key}"', f" {key}", ""])
        return encoded({name if k == key else k: value for k, value in message.items()})
    odd = _ODD_VALUES[rng.integers(len(_ODD_VALUES))]
    return encoded({**message, key if kind > 3 else f"extra{at}": "@"}).replace(b'"@"', odd)
