"""Rows as the messages that a payment system would send."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from oddwire.arrays import Floats
from oddwire.card_numbers import ungrouped
from oddwire.errors import InputError
from oddwire.features.schema import DEFAULT_ID, Roles
from oddwire.features.values import DAY_S, as_texts
from oddwire.frames import find_column, labels_of, times_of
from oddwire_training.tables.ordering import ROW

Parts = Literal["all", "transactions", "labels"]

Labels = tuple[Floats, list[bytes]]
"""When each falls due, and the messages."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    roles: Roles
    rate: float | None = None
    """Transactions a second. None is as fast as they go."""
    label_delay_s: float = 7 * DAY_S
    parts: Parts = "all"
    fraud_labels_only: bool = False

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate < float("inf"):
            raise InputError("--rate must be a number of transactions a second, above 0.")


class Messages(NamedTuple):
    values: pl.Series
    keys: list[bytes | None]
    times: Floats
    labels: Labels


def encode(rows: pl.DataFrame, plan: Plan) -> Messages:
    roles = plan.roles
    id_column = roles.id or find_column(rows, DEFAULT_ID)
    if id_column is None:
        id_column, rows = DEFAULT_ID, rows.with_columns(pl.col(ROW).alias(DEFAULT_ID))
    times, labels = times_of(rows, roles.time), (np.zeros(0), list[bytes]())
    if roles.label and plan.parts != "transactions":
        labels = _labels(rows, rows[id_column], times, labels_of(rows, roles.label), plan)
    if plan.parts == "labels":
        return Messages(pl.Series([], dtype=pl.Binary), [], times, labels)
    values = _as_json(rows.drop(ROW, roles.label or ROW, strict=False))
    return Messages(values, _keys(rows, roles.card), times, labels)


def _labels(
    rows: pl.DataFrame, ids: pl.Series, times: Floats, labels: Floats, plan: Plan
) -> Labels:
    roles, due = plan.roles, times + plan.label_delay_s
    fields = {"id": ids, "fraud": labels == 1, "time": times, "known_at": due}
    fields |= {"amount": rows[roles.amount]} if roles.amount else {}
    fields |= {"merchant": rows[roles.merchant]} if roles.merchant else {}
    wanted = labels == 1 if plan.fraud_labels_only else ~np.isnan(labels)
    wanted &= ids.is_not_null().to_numpy()
    frame = pl.DataFrame(fields, nan_to_null=True).filter(wanted)
    return np.nan_to_num(due[wanted], nan=np.inf), _as_json(frame).to_list()


def _as_json(rows: pl.DataFrame) -> pl.Series:
    spelled = rows.with_columns(pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"))
    return spelled.to_struct().struct.json_encode().cast(pl.Binary)


def _keys(rows: pl.DataFrame, card: str | None) -> list[bytes | None]:
    if card is None:
        return [None] * rows.height
    return [text.encode() or None for text in ungrouped(as_texts(rows[card].to_list()))]
