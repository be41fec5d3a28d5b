"""Recall and precision over windows of transaction time."""

from dataclasses import dataclass, field

import numpy as np

from oddwire.arrays import Flags, Floats, Records
from oddwire.features.values import DAY_S
from oddwire.service.ledger import FRAUD, NOT_FRAUD

WINDOWS_S = {"1d": DAY_S, "7d": 7 * DAY_S, "30d": 30 * DAY_S, "all": np.inf}
DELAY_QUANTILES = (0.5, 0.9, 0.99)


@dataclass(frozen=True)
class Window:
    """A ratio is None until labels define it."""

    counts: dict[str, int]
    recall: float | None
    money_recall: float | None
    precision: float | None
    maturity: float | None


@dataclass(frozen=True)
class Figures:
    windows: dict[str, Window] = field(default_factory=dict)
    delays_s: dict[float, float] = field(default_factory=dict)


def figures(book: Records, first_s: float, reached_s: float, horizon_s: float) -> Figures:
    """Count what was monitored: from `first_s` to `reached_s`, and within the horizon.

    A label outside that span is left out whether it was caught or not, which keeps recall fair.
    """
    any_cleared = bool((book["label"] == NOT_FRAUD).any())
    rows = book[book["alerted"] | (book["label"] == FRAUD)]
    alerted, fraud, unlabelled = rows["alerted"], rows["label"] == FRAUD, rows["label"] == 0
    times = np.where(unlabelled, rows["alert_time_s"], rows["time_s"])
    begin_s = max(first_s, reached_s - horizon_s)
    monitored = (times >= begin_s) & (times <= reached_s)
    delays = np.sort(np.maximum(rows["known_s"] - times, 0)[fraud & monitored])
    # Labels may run ahead of transactions, as they do when a file is replayed.
    now_s = np.max(rows["known_s"][fraud & monitored], initial=reached_s)

    windows = {}
    for name, length_s in WINDOWS_S.items():
        inside = monitored & (times > reached_s - length_s)
        if name == "all":
            inside = monitored | np.isnan(times)
        caught, missed = inside & fraud & alerted, inside & fraud & ~alerted
        false = inside & (rows["label"] == NOT_FRAUD)
        verdicts = {
            "caught": caught,
            "missed": missed,
            "false": false,
            "unlabelled": inside & unlabelled,
        }
        money = np.abs(np.nan_to_num(rows["amount"]))
        windows[name] = Window(
            counts={verdict: int(which.sum()) for verdict, which in verdicts.items()},
            recall=_share(caught, missed),
            money_recall=_share(money[caught], money[missed]),
            precision=_share(caught, false) if any_cleared else None,
            maturity=_maturity(
                delays, now_s - reached_s, now_s - max(begin_s, reached_s - length_s)
            ),
        )
    quantiles = np.quantile(delays, DELAY_QUANTILES).tolist() if len(delays) else []
    return Figures(windows, dict(zip(DELAY_QUANTILES, quantiles, strict=False)))


def _share(part: Flags | Floats, rest: Flags | Floats) -> float | None:
    whole = float(part.sum()) + float(rest.sum())
    return float(part.sum()) / whole if whole else None


def _maturity(delays: Floats, youngest_s: float, oldest_s: float) -> float | None:
    """The share of labels that would be in by now, for transactions of these ages."""
    if not len(delays):
        return None
    ages = np.linspace(youngest_s, oldest_s, 100)
    return float(np.searchsorted(delays, ages, side="right").mean() / len(delays))
