"""The highest-scoring rows that nobody has called fraud."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddwire.arrays import Floats, Ints
from oddwire.card_numbers import card_like, masked, passes_luhn
from oddwire.features.schema import Text, Transactions
from oddwire.features.values import as_text
from oddwire.model.model import Model
from oddwire.model.reasons import Explainer
from oddwire_training.report.distributions import level_names

_SHOWN = 15


@dataclass(frozen=True)
class Suspect:
    id: str
    score: float
    pca_error: float
    reasons: list[str]


def suspects(
    model: Model, measurements: Floats, scores: Floats, labels: Floats, ids: Sequence[Text] | None
) -> list[Suspect]:
    """Among the rows labelled normal, or all where there are no labels. NaN scores are skipped."""
    eligible = np.flatnonzero(((labels == 0) | np.isnan(labels).all()) & ~np.isnan(scores))
    rows: Ints = eligible[np.argsort(-scores[eligible], kind="stable")[:_SHOWN]]
    if not len(rows):
        return []
    top = measurements[rows]
    reasons = Explainer(model).explain(_as_transactions(model, top), top, np.arange(len(rows)))
    shown = _without_card_numbers([as_text(r if ids is None else ids[r]) for r in rows.tolist()])
    columns = zip(shown, scores[rows], model.judge(top).pca_error, reasons, strict=True)
    return [
        Suspect(name, float(score), float(error), [reason.text for reason in why])
        for name, score, error, why in columns
    ]


def _without_card_numbers(ids: list[str]) -> list[str]:
    """Training refuses such ids, but a new file may have them. Few true ids pass Luhn's check."""
    valid = sum(any(map(passes_luhn, card_like(name))) for name in ids)
    return list(map(masked, ids)) if 2 * valid > len(ids) else ids


def _as_transactions(model: Model, measurements: Floats) -> Transactions:
    """Categories come from the model's levels, so rare text, which may be private, stays out."""
    numbers = len(model.schema.numbers)
    categories = [
        [level_names(model, source)[int(code)] for code in measurements[:, source]]
        for source in range(numbers, numbers + len(model.schema.categories))
    ]
    return Transactions(measurements[:, :numbers], categories, np.full(len(measurements), np.nan))
