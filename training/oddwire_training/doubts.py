"""Signs that a table is not spelled like the one that a model learnt from."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddwire.errors import InputError
from oddwire.features.cards import CARD_BITS
from oddwire.features.categories import Levels
from oddwire.features.keys import card_keys_of
from oddwire.features.values import CALENDAR_FROM_S
from oddwire.frames import find_column, to_transactions
from oddwire.frames.card_columns import embeds_card_numbers
from oddwire.frames.columns import require_column
from oddwire.frames.transactions import id_column
from oddwire.model.model import Model
from oddwire_training.roles import require_real_time

_SAMPLE, _FEWEST = 2000, 20
_SPELLING = "Check that it is spelled as in training, leading zeros included."


def doubts(model: Model, frame: pl.DataFrame) -> Iterator[str]:
    """Why it may not be scored as its owner expects. Raises InputError where that is certain."""
    schema, batch = model.schema, to_transactions(frame.head(_SAMPLE), model.schema)
    roles, end_s = schema.roles, model.snapshot.end_s
    if (ids := id_column(frame, roles)) and embeds_card_numbers(frame[ids]):
        raise InputError(f"Column {ids!r} holds card numbers, which outputs would show. Remove it.")
    if end_s >= CALENDAR_FROM_S and len(roles.time) == 1:
        require_real_time(require_column(frame, roles.time[0]))
    for name in schema.optional:
        if find_column(frame, name) is None:
            yield f"Column {name!r} is absent, and counts as blank in every row."
    if len(batch) < _FEWEST:
        return
    for name, known, values in zip(
        schema.categories, model.measurer.levels, batch.categories, strict=True
    ):
        if known and np.mean(Levels(known).codes(values) == len(known)) > 0.8:
            yield f"Most values of {name!r} are new to the model. {_SPELLING}"
    if np.mean(model.measurer.amounts(batch) < 0) > 0.8:
        yield f"Most values of {roles.amount!r} have the other sign than in training."
    # Cards that paid long before the end of training may have been dropped as idle.
    cards = model.snapshot.cards.rows["key"]
    if batch.cards and len(cards) and (batch.times >= end_s).any():
        keys = card_keys_of(batch.cards, model.measurer.secret)
        if np.isin(keys & CARD_BITS, cards).mean() < 0.2:
            yield f"Few values of {roles.card!r} are known from training. {_SPELLING}"
