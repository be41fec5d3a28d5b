"""Signs that a table is not spelled like the one that a model learnt from."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddwire.features.cards import CARD_BITS
from oddwire.features.categories import Levels
from oddwire.features.keys import card_keys_of
from oddwire.frames import find_column, to_transactions
from oddwire.model.model import Model

_SAMPLE, _FEWEST = 2000, 20
_SPELLING = "Check that it is spelled as in training, leading zeros included."


def doubts(model: Model, frame: pl.DataFrame) -> Iterator[str]:
    """Such a table can be scored, but probably not as its owner expects."""
    schema, batch = model.schema, to_transactions(frame.head(_SAMPLE), model.schema)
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
    if batch.cards and len(cards := model.snapshot.cards.rows["key"]):
        keys = card_keys_of(batch.cards, model.measurer.secret)
        if np.isin(keys & CARD_BITS, cards).mean() < 0.02:
            yield f"Almost no {schema.roles.card!r} is known from training. {_SPELLING}"
