"""Everything that a report says, before it is put into words or drawn."""

from dataclasses import dataclass, field
from typing import Literal

from oddwire.model.model import Model
from oddwire_training.outcome import Outcome
from oddwire_training.report.distributions import Distribution
from oddwire_training.report.mahalanobis import Check
from oddwire_training.report.overfitting import Learning
from oddwire_training.report.ranking import Ranking
from oddwire_training.report.suspects import Suspect

Basis = Literal["test", "validation", "evaluation"]
"""The rows behind the figures: kept back, scored out of fold, or from another file."""

ENSEMBLE = "ensemble"
BY_AMOUNT = "amount"


@dataclass(frozen=True)
class Step:
    """What another threshold would do."""

    threshold: float
    alert_rate: float
    outcome: Outcome | None


@dataclass(frozen=True, kw_only=True)
class Findings:
    model: Model
    basis: Basis
    rows: int
    alerts: int
    alert_rate: float
    """At the file's own fraud rate, which a random split changes."""
    outcome: Outcome | None
    """None without labels."""
    rankings: dict[str, Ranking]
    """Of the ensemble, each detector and the amount. Empty unless both classes are labelled."""
    average_precision_interval: tuple[float, float] | None
    trade_off: list[Step]
    distributions: list[Distribution]
    """Fraud against normal rows where there are `rankings`, otherwise alerts against the rest."""
    pca_error: Distribution
    check: Check | None = None
    suspects: list[Suspect] = field(default_factory=list)
    card_precision: float | None = None
    precision_by_components: dict[int, float] = field(default_factory=dict)
    components: int | None = None
    learning: Learning | None = None

    @property
    def ranking(self) -> Ranking | None:
        return self.rankings.get(ENSEMBLE)
