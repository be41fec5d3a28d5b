"""The highest-scoring rows that nobody has called fraud."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddwire.arrays import Floats, Ints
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
    return [
        Suspect(
            as_text(row if ids is None else ids[row]),
            float(scores[row]),
            float(error),
            [reason.text for reason in why],
        )
        for row, error, why in zip(rows.tolist(), model.judge(top).pca_error, reasons, strict=True)
    ]


def _as_transactions(model: Model, measurements: Floats) -> Transactions:
    """Categories come from the model's levels, so rare text, which may be private, stays out."""
    numbers = len(model.schema.numbers)
    categories = [
        [level_names(model, source)[int(code)] for code in measurements[:, source]]
        for source in range(numbers, numbers + len(model.schema.categories))
    ]
    return Transactions(measurements[:, :numbers], categories, np.full(len(measurements), np.nan))
