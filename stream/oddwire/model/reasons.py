"""Why a transaction scored high, in the user's own column names and units."""

import math

import msgspec
import numpy as np

from oddwire.arrays import Floats, Ints
from oddwire.features.schema import Transactions
from oddwire.features.sources import AGAINST_CARD_USUAL, AMOUNT_PHRASE
from oddwire.features.values import as_text, masked
from oddwire.model.model import Model

MOST_REASONS = 3

_CANDIDATES = 12
_ROWS_AT_ONCE = 128
_LONGEST_TEXT = 80
_CARD_SIZED = 1e11

Value = float | str | None


class Reason(msgspec.Struct, gc=False):
    feature: str
    value: Value
    usual: Value
    share: float
    """This feature's part, 0 to 1, of what lifts the score above a usual transaction's."""
    text: str


class Explainer:
    """Asks the ensemble itself, so that every kind of detector is explained in the same way.

    A measurement's effect is the mean of two changes in the score: when it alone is made usual,
    and when it alone is unusual. Only the measurements furthest from usual are tried.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._sources = model.sources
        self._usual = model.encoder.encode(model.usual[None])
        self._usual_score = float(model.judge(model.usual[None]).score[0])
        self._usual_values: list[Value] = model.usual.tolist()
        first_category = len(model.schema.numbers)
        for i, levels in enumerate(model.measurer.levels):
            self._usual_values[first_category + i] = levels[0] if levels else None

        # Derived measurements of the amount are tried together with it, as one reason.
        names = [source.name for source in self._sources]
        self._amount = self._card_usual = -1
        group = np.arange(len(names))
        if model.schema.roles.card and model.schema.roles.amount:
            self._amount = names.index(model.schema.roles.amount)
            self._card_usual = names.index("card_usual_amount")
            group[[names.index(name) for name in AGAINST_CARD_USUAL]] = self._amount
        owners = group[[feature.source for feature in model.encoder.features]]
        self._groups, self._group_of = np.unique(owners, return_inverse=True)
        self._by_group = np.argsort(self._group_of, kind="stable")
        self._starts = np.searchsorted(self._group_of[self._by_group], np.arange(len(self._groups)))

    def explain(self, batch: Transactions, measurements: Floats, rows: Ints) -> list[list[Reason]]:
        """The top reasons for each of these rows."""
        explained = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            measured = measurements[some]
            sources, shares = self._shares(measured)
            for row, values, top, parts in zip(
                some.tolist(), measured.tolist(), sources.tolist(), shares.tolist(), strict=True
            ):
                pairs = [(s, part) for s, part in zip(top, parts, strict=True) if part >= 0.005]
                explained.append([self._reason(batch, row, values, *pair) for pair in pairs])
        return explained

    def _shares(self, measurements: Floats) -> tuple[Ints, Floats]:
        """For each row, its most telling sources and their shares."""
        ensemble, usual = self._model.ensemble, self._usual
        features = self._model.encoder.encode(measurements)
        away = np.maximum.reduceat(np.abs(features - usual)[self._by_group], self._starts).T
        candidates = np.argsort(-away, axis=1)[:, :_CANDIDATES]
        rows, tried = np.arange(len(candidates))[:, None], candidates.shape[1]

        keep = np.ones((len(features), len(candidates), 2 * tried + 1), np.bool_)
        keep[:, :, :tried] = self._group_of[:, None, None] == candidates
        keep[:, :, tried:-1] = ~keep[:, :, :tried]
        variants = np.where(keep, features[:, :, None], usual[:, :, None]).reshape(len(usual), -1)
        scores = ensemble.combine(ensemble.raw(variants))[-1].reshape(len(candidates), -1)
        alone = scores[:, :tried] - self._usual_score
        without = scores[:, -1:] - scores[:, tried:-1]
        effects = np.maximum(alone + without, 0) + 1e-9 * away[rows, candidates] + 1e-18
        top = np.argsort(-effects, axis=1)[:, :MOST_REASONS]
        shares = effects[rows, top] / effects.sum(axis=1, keepdims=True)
        return self._groups[candidates[rows, top]], np.floor(shares * 1000) / 1000

    def _reason(
        self, batch: Transactions, row: int, values: list[float], index: int, share: float
    ) -> Reason:
        source = self._sources[index]
        value: Value = values[index]
        usual, phrase = self._usual_values[index], source.phrase
        if source.origin == "category":
            given = batch.categories[index - batch.numbers.shape[1]][row]
            value = masked(as_text(given))[:_LONGEST_TEXT] or None
        elif index == self._amount:
            usual, phrase = values[self._card_usual], AMOUNT_PHRASE
        exact = source.origin in ("number", "category")
        value, usual = _publishable(value, exact), _publishable(usual, exact=False)
        text = phrase.format(
            name=source.name, value=_spell(value, exact), usual=_spell(usual, exact)
        )
        return Reason(source.name, value, usual, share, text)


def _publishable(value: Value, exact: bool) -> Value:
    if not isinstance(value, float):
        return value
    if math.isnan(value):
        return None
    if abs(value) >= _CARD_SIZED:  # a card number typed into the amount is sure to alert
        return float(f"{value:.2g}")
    return value if exact else round(value, 2) if abs(value) >= 1 else float(f"{value:.3g}")


def _spell(value: Value, exact: bool) -> str:
    if not isinstance(value, float):
        return value or "blank"
    if 0 < abs(value) < 0.1 or abs(value) >= _CARD_SIZED:
        return f"{value:.2g}"
    return f"{value:.2f}" if exact else f"{value:.1f}".removesuffix(".0")
