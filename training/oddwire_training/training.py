"""Training from start to finish."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace
from scipy.stats import binomtest

from oddwire.arrays import Floats, Ints
from oddwire.features.schema import Roles
from oddwire.model.about import About, Quality
from oddwire.model.baseline import Baseline
from oddwire.model.model import Model
from oddwire_training import blending, selection
from oddwire_training.candidates import propose
from oddwire_training.dataset import Dataset, prepare
from oddwire_training.fit import network
from oddwire_training.members import Fitted, Fitter
from oddwire_training.options import DEFAULT_ALERT_RATE, TrainOptions
from oddwire_training.outcome import Outcome, Truth
from oddwire_training.precision import average_precision
from oddwire_training.roles import guess_roles
from oddwire_training.selection import Choice
from oddwire_training.splits import FOLDS, TEST
from oddwire_training.study import Study

FEWEST_FRAUDS_SUPERVISED = 40

_SELECTION_ROWS = (40_000, 4_000)
_TRIMMED = {True: 0.001, False: 0.04}
"""The share of rows that is trimmed as suspect, with labels and without."""


@dataclass(frozen=True)
class Trained:
    """The model, and the evidence that its report draws on."""

    model: Model
    data: Dataset
    study: Study
    held_out: Floats
    """Calibrated out-of-fold scores of the study's rows: a row per member, then the ensemble's."""
    choice: Choice
    epochs: list[list[network.Epoch]]


def train_frame(
    frame: pl.DataFrame,
    options: TrainOptions,
    progress: Callable[[str], None] = lambda _: None,
    on_roles: Callable[[Roles], None] = lambda _: None,
) -> Trained:
    """Train on a typed frame. `progress` hears of each step as it begins."""
    on_roles(roles := guess_roles(frame, options.roles, options.ignore))
    progress("Building features")
    data = prepare(frame, roles, options)
    rng = np.random.default_rng(options.seed)
    study = Study.of(data, rng)
    candidates = propose(study, data.measurer, data.days)
    labelled = study.frauds >= selection.FEWEST_FRAUDS
    supervised = options.supervised and study.frauds >= FEWEST_FRAUDS_SUPERVISED

    choice = selection.without_labels(candidates)
    if labelled:
        progress("Choosing features")
        choice = selection.with_labels(
            candidates, study.at_most(*_SELECTION_ROWS, rng), options.seed
        )
    fitter = Fitter(
        study, candidates, choice, supervised, 0 if options.clean else _TRIMMED[labelled]
    )
    fitted = _fit_members(fitter, supervised, options, progress)

    progress("Calibrating")
    raw = np.array(fitted.held_out)
    members = blending.weigh(fitted.members, raw, study if labelled else None)
    alert_rate = options.alert_rate or (None if labelled else DEFAULT_ALERT_RATE)
    ensemble, threshold = blending.assemble(members, raw, study, alert_rate)
    held_out = ensemble.combine(raw)
    rate, interval = _alert_rate(held_out[-1] >= threshold, study, alert_rate)
    rule = f"an alert rate of {alert_rate * 100:g}%" if alert_rate else "the best F1 on validation"
    model = Model(
        measurer=data.measurer,
        encoder=fitter.encoder,
        ensemble=ensemble,
        threshold=threshold,
        expected_alert_rate=rate,
        label_delay_s=float(options.label_delay_s),
        usual=candidates.usual,
        baseline=Baseline(np.zeros(0), np.zeros(0)),
        snapshot=data.snapshot,
        about=About(
            learnt_from=_learnt_from(data, study),
            threshold_rule=rule,
            seed=options.seed,
            alert_rate_interval=interval,
            members=fitted.forms,
            left_out=data.left_out,
            notes=(*candidates.notes, *_copy_notes(data), *_member_notes(study, options, data)),
            validation=_quality(held_out[-1], threshold, data, study.rows, study.normal_weight),
        ),
    )
    model = _finish(model, data, study, alert_rate)
    return Trained(model, data, study, held_out, choice, fitted.epochs)


def _fit_members(
    fitter: Fitter, supervised: bool, options: TrainOptions, progress: Callable[[str], None]
) -> Fitted:
    progress("Fitting the Gaussian, PCA and the isolation forest")
    fitter.label_free(options.seed)
    if supervised:
        progress("Fitting boosted trees")
        fitter.boosted_trees(options.seed)
        if options.network and network.available():
            progress("Fitting the network")
            fitter.network(options.seed)
    fitter.guard()
    return fitter.fitted


def _finish(model: Model, data: Dataset, study: Study, alert_rate: float | None) -> Model:
    """Add what only the finished model can tell: its test result, ties and the drift baseline."""
    about, test = model.about, np.flatnonzero((data.folds == TEST) & ~np.isnan(data.labels))
    scores = model.judge(data.measurements[test]).score
    quality = _quality(scores, model.threshold, data, test, data.normal_weight(test))
    about = replace(about, test=quality)

    learnt = np.flatnonzero(data.folds != TEST)
    # Card history takes a while to fill, so the earlier half would not look like live traffic.
    settled = learnt[len(learnt) // 2 :] if model.schema.has_history else learnt
    sample = data.measurements[settled[:: len(settled) // 100_000 + 1]]
    baseline = Baseline.of(np.column_stack([sample, model.judge(sample).score]))

    if alert_rate:
        scores = model.judge(study.measurements).score
        normal = scores[~study.fraud]
        tied = np.quantile(normal, 1 - alert_rate, method="higher")
        if np.mean(normal == tied) > max(alert_rate / 2, 2 / len(normal)):
            rate, interval = _alert_rate(scores >= model.threshold, study)
            note = (
                f"{np.mean(normal == tied):.2%} of rows tie at the cut-off, so an alert rate of "
                f"{alert_rate:.2%} cannot be reached: the nearest are {np.mean(normal > tied):.2%} "
                f"and {np.mean(normal >= tied):.2%}. This model alerts on {rate:.2%}."
            )
            about = replace(about, alert_rate_interval=interval, notes=(*about.notes, note))
            model = replace(model, expected_alert_rate=rate)
    return replace(model, about=about, baseline=baseline)


def _alert_rate(
    alerts: np.ndarray, study: Study, asked: float | None = None
) -> tuple[float, tuple[float, float]]:
    """The share of all rows that alert, frauds included, and its 95% interval."""
    # Among few rows none may reach the asked rate's threshold, which calibration extrapolates.
    chances = np.where(study.fraud, alerts, asked) if asked else alerts
    rate = float(np.average(chances, weights=np.where(study.fraud, 1, study.normal_weight)))
    low, high = binomtest(round(rate * len(alerts)), len(alerts)).proportion_ci()
    return rate, (float(low), float(high))


def _quality(
    scores: Floats, threshold: float, data: Dataset, rows: Ints, normal_weight: float
) -> Quality | None:
    truth = Truth(data.labels[rows] == 1, data.amounts[rows], normal_weight)
    outcome = Outcome.of(scores >= threshold, truth)
    if outcome.recall is None:
        return None
    return Quality(
        rows=outcome.rows,
        frauds=outcome.frauds,
        average_precision=average_precision(scores, truth.fraud, normal_weight),
        precision=outcome.precision,
        recall=outcome.recall,
    )


def _learnt_from(data: Dataset, study: Study) -> str:
    rows, tested = len(data.folds), int((data.folds == TEST).sum())
    which = "the earliest" if data.split == "time" else "a random"
    text = f"{which} {rows - tested:,} of {rows:,} rows" if tested else f"all {rows:,} rows"
    if len(study.rows) < rows - tested:
        text = f"{len(study.rows):,} rows out of {text}"
    if study.frauds:
        text += f", {study.frauds:,} of them fraud"
    text += f", validated in {FOLDS} folds"
    return text + (f"; the other {tested:,} were kept back for the test" if tested else "")


def _copy_notes(data: Dataset) -> list[str]:
    for noun, copied in (("rows", data.copied), ("frauds", data.copied[data.labels == 1])):
        if copied.sum() > len(copied) / 4:
            return [
                f"{copied.sum():,} of {len(copied):,} {noun} repeat another. Rates and intervals "
                "count each as new, so remove them unless they are separate payments."
            ]
    return []


def _member_notes(study: Study, options: TrainOptions, data: Dataset) -> list[str]:
    if not data.measurer.schema.roles.label:
        return []
    if study.frauds < selection.FEWEST_FRAUDS:
        return [f"Labels chose nothing: {_lack(study, selection.FEWEST_FRAUDS, data)}"]
    if not options.supervised:
        return []
    if study.frauds < FEWEST_FRAUDS_SUPERVISED:
        return [f"Supervised members were left out: {_lack(study, FEWEST_FRAUDS_SUPERVISED, data)}"]
    if options.network and not network.available():
        return ["The network was left out: it needs oddwire's 'tensorflow' extra."]
    return []


def _lack(study: Study, needed: int, data: Dataset) -> str:
    text = f"it takes {needed} frauds, and the rows outside the test hold {study.frauds}."
    if (frauds := int((data.labels[~data.copied] == 1).sum())) >= needed:
        text += f" With --test-share 0 there would be {frauds}."
    return text
