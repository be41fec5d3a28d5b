"""The dashboard for whoever owns the model: is it catching fraud?"""

from tools.dashboards.board import Board, Panel, quantiles, rate, series


def _shared(gauge: str, label: str, *matchers: str) -> dict[str, str]:
    """Every replica exports the whole group's figure, so a sum would count it several times."""
    return {"{{" + label + "}}": f"max by ({label}) ({series(gauge, *matchers)})"}


_RECALL = [
    Panel(
        "Recall",
        "The share of labelled frauds that were alerted, by transaction time. "
        "Empty until a fraud label arrives.",
        "percentunit",
        _shared("oddwire_recall_ratio", "window"),
        width=12,
        now=True,
    ),
    Panel(
        "Label maturity",
        "The share of each window's fraud labels that should have arrived by now. "
        "While it is low, that window's recall and precision are provisional.",
        "percentunit",
        _shared("oddwire_label_maturity_ratio", "window"),
        width=12,
        now=True,
    ),
    Panel(
        "Recall over time",
        "The share of labelled frauds that were alerted, as it stood at each moment.",
        "percentunit",
        _shared("oddwire_recall_ratio", "window"),
    ),
    Panel(
        "Recall by money",
        "The share of the labelled frauds' total amount that was alerted.",
        "percentunit",
        _shared("oddwire_money_recall_ratio", "window"),
    ),
    Panel(
        "Precision",
        "The share of labelled alerts that were fraud. Empty until some label says 'not fraud'.",
        "percentunit",
        _shared("oddwire_precision_ratio", "window"),
    ),
]

_LABELS = [
    Panel(
        "Decisions in 30 days",
        "The counts behind recall and precision: frauds caught and missed, false alerts, "
        "and alerts that have no label yet.",
        "short",
        _shared("oddwire_decisions", "verdict", 'window="30d"'),
    ),
    Panel(
        "Label delay",
        "Quantiles of the time from a transaction until its label was known.",
        "s",
        _shared("oddwire_label_delay_seconds", "quantile"),
    ),
    Panel(
        "Labels",
        "Labels read per second. Rejected ones go to the dead-letter topic.",
        "ops",
        {"{{outcome}}": rate("oddwire_labels_total", by="outcome")},
    ),
]

_ALERTS = [
    Panel(
        "Alerts per minute",
        "Alerts that the broker acknowledged.",
        "short",
        {"alerts": f"60 * {rate('oddwire_alerts_total')}"},
    ),
    Panel(
        "Alert rate against expected",
        "The share of recent transactions that alerted, and the share that training predicted.",
        "percentunit",
        {
            "recent": f"avg({series('oddwire_recent_alert_ratio')})",
            "expected": f"avg({series('oddwire_expected_alert_ratio')})",
        },
    ),
    Panel(
        "Alerts per minute by detector",
        "Which detectors fired. Several can fire on one alert.",
        "short",
        {"{{detector}}": f"60 * {rate('oddwire_detector_alerts_total', by='detector')}"},
    ),
]

_DRIFT = [
    Panel(
        "Scores",
        "About one normal transaction in 10^s scores above s, so on normal traffic "
        "p90 is near 1, p99 near 2 and p99.9 near 3. Fraud lifts the upper ones.",
        "none",
        {
            **quantiles("oddwire_score", 0.9, 0.99, 0.999),
            "threshold": f"max({series('oddwire_threshold_score')})",
        },
    ),
    Panel(
        "Score drift",
        "Population stability index of recent scores against training: 0.1 is a small shift, "
        "0.25 a large one. Empty until a replica has scored 1,000 transactions.",
        "none",
        {"score": f"avg({series('oddwire_score_drift')})"},
        warn_above=0.25,
    ),
    Panel(
        "Feature drift",
        "Population stability index against training, for the eight features that moved most: "
        "0.1 is a small shift, 0.25 a large one.",
        "none",
        {"{{feature}}": f"topk(8, avg by (feature) ({series('oddwire_feature_drift')}))"},
        warn_above=0.25,
    ),
]

DETECTION = Board(
    "detection",
    "How much fraud is caught, and whether traffic still resembles the training data.",
    {"Fraud caught": _RECALL, "Labels": _LABELS, "Alerts": _ALERTS, "Scores and drift": _DRIFT},
)
