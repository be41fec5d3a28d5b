"""Rows to send, in time order: a file's, or the simulator's."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from oddwire.features.history import time_order
from oddwire.features.schema import Roles
from oddwire.frames.columns import require_column
from oddwire_training.roles import guess_roles
from oddwire_training.simulate import START, simulate
from oddwire_training.tables import ReadOptions, read_chunks
from oddwire_training.tables.ordering import numbered, read_times, reordered

SIMULATED_ROLES = Roles(
    id="id", time=("time",), label="is_fraud", amount="amount", card="card", merchant="merchant"
)

_DAYS_AT_ONCE = 5


def from_file(
    path: Path, options: ReadOptions, given: Roles, ignore: tuple[str, ...]
) -> tuple[Roles, Iterator[pl.DataFrame]]:
    text = (*given.names, *ignore)
    first = next(read_chunks(path, options, text=text))
    roles = guess_roles(first, given, ignore)
    # A date beside a clock goes as written: moved to UTC, its midnight could change the day.
    text += roles.time[:1] if len(roles.time) == 2 and _has_zone(path, options, roles) else ()
    unwanted = [require_column(first, name).name for name in ignore]
    chunks = numbered(chunk.drop(unwanted) for chunk in read_chunks(path, options, text=text))
    order = time_order(read_times(path, options, roles.time)) if roles.time else None
    return roles, chunks if order is None else reordered(chunks, np.argsort(order))


def _has_zone(path: Path, options: ReadOptions, roles: Roles) -> bool:
    day = roles.time[:1]
    written = next(read_chunks(path, options, text=day, columns=day)).to_series()
    return bool(written.cast(pl.String).str.contains(r"^\d{4}-\d\d-\d\dT").all())


def from_simulator(
    cards: int, after_days: float, seed: int, skip: int = 0
) -> Iterator[pl.DataFrame]:
    """Without end, from where a history of `after_days` stops, less the first `skip` rows."""
    for turn in count():
        start = START + timedelta(days=after_days + turn * _DAYS_AT_ONCE)
        rows = simulate(cards=cards, days=_DAYS_AT_ONCE, seed=seed, start=start)
        if skip < rows.height:
            yield rows.drop("fraud_kind").slice(skip)
        skip = max(skip - rows.height, 0)
