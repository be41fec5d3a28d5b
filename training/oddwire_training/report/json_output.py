"""Findings for scripts. Every key is always there, and null where it is undefined."""

import json

from oddwire_training.outcome import Outcome
from oddwire_training.report import wording
from oddwire_training.report.card_precision import CARDS_PER_DAY
from oddwire_training.report.findings import BY_AMOUNT, Findings
from oddwire_training.report.ranking import Ranking

_AT_THRESHOLD = ("frauds", "caught", "precision", "recall", "money_recall", "f1")


def as_json(findings: Findings) -> str:
    model, outcome, check = findings.model, findings.outcome, findings.check
    by_amount = findings.rankings.get(BY_AMOUNT)
    figures = {
        "basis": findings.basis,
        "rows": findings.rows,
        "alerts": findings.alerts,
        "threshold": model.threshold,
        "expected_alert_rate": model.expected_alert_rate,
        **{name: getattr(outcome, name, None) for name in _AT_THRESHOLD},
        **_ranking(findings.ranking),
        "average_precision_interval": findings.average_precision_interval,
        "no_skill_average_precision": outcome.fraud_rate if outcome and findings.ranking else None,
        "by_amount_average_precision": by_amount and by_amount.average_precision,
        "confusion": outcome and _confusion(outcome),
        "normal_weight": outcome and outcome.normal_weight,
        f"card_precision_at_{CARDS_PER_DAY}": findings.card_precision,
        "detectors": {name: _ranking(findings.rankings.get(name)) for name in model.ensemble.names},
        "mahalanobis_check": check and ("passed" if check.passed else "warned"),
        "warnings": wording.warnings(findings),
    }
    return json.dumps(figures, indent=2, allow_nan=False)


def _ranking(ranking: Ranking | None) -> dict[str, float | None]:
    return {name: getattr(ranking, name, None) for name in ("average_precision", "roc_auc")}


def _confusion(outcome: Outcome) -> dict[str, int]:
    return {
        "true_positives": outcome.caught,
        "false_positives": outcome.false_alerts,
        "false_negatives": outcome.missed,
        "true_negatives": outcome.passed,
    }
