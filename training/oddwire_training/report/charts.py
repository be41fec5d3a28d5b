"""The page's charts. Titles and legends are HTML, so no text from the data is ever drawn."""

import numpy as np
from matplotlib import cbook
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from oddwire_training.report.canvas import INK, MUTED, ORDINARY, SUSPECT, chart
from oddwire_training.report.distributions import Distribution
from oddwire_training.report.findings import BY_AMOUNT, ENSEMBLE, Findings
from oddwire_training.report.mahalanobis import Comparison
from oddwire_training.report.overfitting import Learning
from oddwire_training.report.ranking import Ranking

COLOURS = {
    ENSEMBLE: INK,
    "gaussian": "#0072b2",
    "pca": "#56b4e9",
    "isolation_forest": "#009e73",
    "network": "#d55e00",
    "boosted_trees": "#e69f00",
    "guard": "#cc79a7",
    BY_AMOUNT: MUTED,
    "precision": ORDINARY,
    "recall": SUSPECT,
    "money_recall": "#e69f00",
    "f1": INK,
    "ordinary": ORDINARY,
    "suspect": SUSPECT,
}

_MOST_FLIERS = 60
_SHARES = (-0.02, 1.02)

wide, small = chart(4.8, 3.2), chart(3.4, 2.0)


@wide
def precision_recall(axes: Axes, rankings: dict[str, Ranking], fraud_rate: float) -> None:
    for name, ranking in rankings.items():
        _curve(axes, name, ranking.recall_precision, "steps-post")
    axes.axhline(fraud_rate, color=MUTED, linestyle=":")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=_SHARES)


@wide
def roc(axes: Axes, rankings: dict[str, Ranking]) -> None:
    for name, ranking in rankings.items():
        _curve(axes, name, ranking.roc, "default")
    chance = np.geomspace(1e-5, 1)
    axes.plot(chance, chance, color=MUTED, linestyle=":")
    axes.set(xscale="log", xlim=(1e-4, 1), ylim=_SHARES)
    axes.set(xlabel="False positive rate (log scale)", ylabel="Recall")
    axes.xaxis.set_major_formatter(lambda share, _: f"{share * 100:g}%")
    axes.xaxis.set_minor_locator(NullLocator())


@wide
def quality_by_threshold(axes: Axes, findings: Findings) -> None:
    thresholds = [step.threshold for step in findings.trade_off]
    for name in ("precision", "recall", "money_recall", "f1"):
        values = np.array([getattr(step.outcome, name) for step in findings.trade_off], float)
        axes.plot(thresholds, values, color=COLOURS[name])
    axes.axvline(findings.model.threshold, color=MUTED, linestyle="--", linewidth=1)
    axes.set(xlabel="Threshold", ylim=_SHARES)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


@wide
def alerts_by_threshold(axes: Axes, findings: Findings) -> None:
    thresholds = [step.threshold for step in findings.trade_off]
    rates = [step.alert_rate or np.nan for step in findings.trade_off]
    axes.set(yscale="log", ylim=(1e-5, 1), xlim=(thresholds[0] - 0.2, thresholds[-1] + 0.2))
    axes.plot(thresholds, rates, color=INK)
    axes.axvline(findings.model.threshold, color=MUTED, linestyle="--", linewidth=1)
    axes.set(xlabel="Threshold")
    axes.yaxis.set_major_formatter(lambda share, _: f"{share * 100:g}%")
    axes.yaxis.set_minor_locator(NullLocator())


@wide
def components(axes: Axes, precisions: dict[int, float], chosen: int) -> None:
    axes.plot(list(precisions), list(precisions.values()), ".-", color=ORDINARY)
    axes.plot(chosen, precisions[chosen], "o", color=INK, markersize=9, fillstyle="none")
    axes.set(xlabel="Components kept", ylabel="Average precision", ylim=_SHARES)
    axes.set(xlim=(min(precisions) - 0.5, max(precisions) + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))


def _histogram(axes: Axes, distribution: Distribution) -> None:
    """Bins are drawn equally wide, and the ticks are placed to suit."""
    edges = np.asarray(distribution.edges)
    places = np.arange(len(edges))
    for shares, colour in zip(distribution.shares, (ORDINARY, SUSPECT), strict=True):
        axes.stairs(shares, places, color=colour, fill=True, alpha=0.25)
        axes.stairs(shares, places, color=colour, linewidth=1.2)
    ticks = np.asarray(
        MaxNLocator(4, integer=edges[1] - edges[0] == 1).tick_values(edges[0], edges[-1])
    )
    if distribution.logarithmic:
        ticks = np.unique([float(f"{edge:.1g}") for edge in edges[[0, 9, 18, 28]]])
    ticks = ticks[(ticks >= edges[0] - 1e-12) & (ticks <= edges[-1] + 1e-12)]
    axes.set_xticks(np.interp(ticks, edges, places), [f"{tick:.6g}" for tick in ticks])
    axes.set(xlabel="log scale" if distribution.logarithmic else "", ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


histogram, wide_histogram = small(_histogram), wide(_histogram)


@wide
def epochs(axes: Axes, learning: Learning, measure: str) -> None:
    for fold, restored in zip(learning.folds, learning.restored_at, strict=True):
        for name, colour in ((measure, ORDINARY), (f"validation_{measure}", SUSPECT)):
            values = [getattr(epoch, name) for epoch in fold]
            axes.plot(range(1, len(fold) + 1), values, color=colour, linewidth=1.1, alpha=0.75)
            axes.plot(restored + 1, values[restored], "o", color=colour, markersize=5)
    axes.set(xlabel="Epoch", ylim=_SHARES if measure == "recall" else (0, None))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))


@chart(3.4, 3.0)
def boxes(axes: Axes, comparison: Comparison) -> None:
    real, simulated = comparison.real, comparison.simulated
    groups = (real.unflagged, real.flagged, simulated.unflagged, simulated.flagged)
    for place, values, colour in zip(
        (0, 1, 2.5, 3.5), groups, [ORDINARY, SUSPECT] * 2, strict=True
    ):
        (box,) = cbook.boxplot_stats(values)
        fliers = np.sort(box["fliers"])[::-1]
        box["fliers"] = fliers[:: len(fliers) // _MOST_FLIERS + 1]
        line = {"color": colour, "linewidth": 1.2}
        axes.bxp(
            [box],
            [place],
            widths=0.7,
            manage_ticks=False,
            boxprops=line,
            whiskerprops=line,
            capprops=line,
            medianprops={"color": INK},
            flierprops={"marker": ".", "markersize": 2.5, "markeredgecolor": colour, "alpha": 0.5},
        )
    # One absurd row must not flatten every box.
    ceiling = 2.5 * max(float(np.quantile(values, 0.75)) for values in groups)
    axes.set(xlim=(-0.7, 4.2), ylim=(0, min(axes.get_ylim()[1], ceiling)))
    axes.set_xticks([0.5, 3], ["This data", "Simulated noise"])
    axes.set_ylabel("Cube root of distance")
    axes.grid(axis="x", visible=False)


def _curve(axes: Axes, name: str, points: np.ndarray, drawstyle: str) -> None:
    axes.plot(
        *points,
        color=COLOURS[name],
        drawstyle=drawstyle,
        linestyle="--" if name == BY_AMOUNT else "-",
        linewidth=2.2 if name == ENSEMBLE else 1.1,
        zorder=3 if name == ENSEMBLE else 2,
    )
