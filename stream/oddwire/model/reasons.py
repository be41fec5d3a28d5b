"""Why a transaction scored high, in the user's own column names and units."""

import math

import numpy as np

from oddwire.arrays import Floats, Ints
from oddwire.bundles import bundle
from oddwire.card_numbers import masked
from oddwire.features.schema import Transactions
from oddwire.features.sources import AGAINST_CARD_USUAL, AMOUNT_PHRASE, BURSTS, SAID_TOGETHER
from oddwire.features.values import as_text
from oddwire.messages import Reason
from oddwire.model.attribution import Inquiry, attribute
from oddwire.model.model import Model

_LEAST_SHARE = 0.1
_ROWS_AT_ONCE = 128
_LONGEST_TEXT = 80
_CARD_SIZED = 1e11

Value = float | str | None


class Explainer:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._sources = model.sources
        usual: list[Value] = model.usual.tolist()
        for i, levels in enumerate(model.measurer.levels, len(model.schema.numbers)):
            usual[i] = levels[0] if levels else None
        self._decimals = [2 if s.name == model.schema.roles.amount else 0 for s in self._sources]
        self._usual_shown = list(map(_shown, usual, self._decimals))

        roles = model.schema.roles
        self._index = {source.name: i for i, source in enumerate(self._sources)}
        self._amount = self._index[roles.amount] if roles.card and roles.amount else -1
        owners = [self._spoken_for(feature.source) for feature in model.encoder.features]
        self._inquiry = bundle(
            Inquiry(
                model.encoder.plan,
                model.ensemble.packed,
                usual=model.encoder.encode(model.usual[None]).ravel(),
                usual_score=float(model.judge(model.usual[None]).score[0]),
                owners=np.array(owners),
                group_of=np.unique(list(map(self._story, owners)), return_inverse=True)[1],
            )
        )

    def _spoken_for(self, index: int) -> int:
        source = self._sources[index]
        if source.origin == "merchant":
            return self._index["merchant_frauds_month"]
        return self._amount if self._amount >= 0 and source.name in AGAINST_CARD_USUAL else index

    def _story(self, index: int) -> str:
        source = self._sources[index]
        starts = SAID_TOGETHER if source.origin in ("card", "merchant") else ()
        return next((start for start in starts if source.name.startswith(start)), str(index))

    def explain(self, batch: Transactions, measurements: Floats, rows: Ints) -> list[list[Reason]]:
        """The top reasons for each of these rows."""
        explained = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            measured = measurements.take(some, axis=0)
            sources, shares = attribute(self._inquiry, measured)
            for row, values, top, parts in zip(
                some.tolist(), measured.tolist(), sources.tolist(), shares.tolist(), strict=True
            ):
                least = min(parts[0], _LEAST_SHARE)
                reasons: dict[str, Reason] = {}
                for index, share in zip(top, parts, strict=True):
                    if share >= least:  # two sources can come to be told as the same one
                        reason = self._reason(batch, row, values, index, share)
                        reasons.setdefault(reason.feature, reason)
                explained.append(list(reasons.values()))
        return explained

    def _reason(
        self, batch: Transactions, row: int, values: list[float], index: int, share: float
    ) -> Reason:
        source = self._sources[index]
        if source.origin == "card" and source.name in BURSTS and values[index] < 2:
            index = self._index["card_seconds_since_last"]  # too few to speak of as a count
            source = self._sources[index]
        value: Value = values[index]
        usual, phrase, decimals = self._usual_shown[index], source.phrase, self._decimals[index]
        if source.origin == "category":
            given = batch.categories[index - batch.numbers.shape[1]][row]
            value = masked(as_text(given))[:_LONGEST_TEXT] or None
        elif index == self._amount:
            own = values[self._index["card_usual_amount"]] * self._model.schema.spending_sign
            usual, phrase = _shown(own, decimals), AMOUNT_PHRASE
        value, spelled = _shown(value, decimals, exact=source.origin == "number")
        text = phrase.format(name=source.name, value=spelled, usual=usual[1])
        return Reason(source.name, value, usual[0], share, text)


def _shown(value: Value, decimals: int, exact: bool = False) -> tuple[Value, str]:
    """A value as an alert carries it, and as its text spells it."""
    if not isinstance(value, float):
        return value, value or "blank"
    if math.isnan(value):
        return None, "blank"
    if abs(value) >= _CARD_SIZED:  # a card number typed into the amount is sure to alert
        return float(text := f"{value:.2g}"), text
    if not exact:
        value = round(value, 2) if abs(value) >= 1 else float(f"{value:.3g}")
    return value, f"{value:.{decimals}f}" if decimals or abs(value) >= 100 else f"{value:.3g}"
