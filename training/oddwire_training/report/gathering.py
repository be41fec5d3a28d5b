"""From a training run, or a model and a table, to findings."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddwire.arrays import Floats
from oddwire.errors import InputError
from oddwire.features.keys import BLANK, card_keys_of
from oddwire.features.schema import Transactions
from oddwire.frames import find_column, labels_of, to_transactions
from oddwire.model.model import Model, Scores
from oddwire_training.doubts import doubts
from oddwire_training.outcome import Outcome, Truth
from oddwire_training.report import distributions
from oddwire_training.report.card_precision import card_precision_at
from oddwire_training.report.findings import BY_AMOUNT, ENSEMBLE, Basis, Findings, Step
from oddwire_training.report.mahalanobis import check
from oddwire_training.report.overfitting import Learning
from oddwire_training.report.ranking import Ranking, average_precision_interval
from oddwire_training.report.suspects import suspects
from oddwire_training.scoring import session_for
from oddwire_training.splits import TEST
from oddwire_training.training import Trained

_STEPS = 60


@dataclass(frozen=True)
class _Rows:
    """The rows that the figures are about."""

    basis: Basis
    scores: dict[str, Floats]
    """The ensemble's and each detector's."""
    judged: Scores
    labels: Floats
    amounts: Floats
    normal_weight: float = 1.0


def of_training(trained: Trained) -> Findings:
    """On the test rows, unless there are none, or only the validation rows hold frauds."""
    model, data, study = trained.model, trained.data, trained.study
    test = np.flatnonzero(data.folds == TEST)
    judged = model.judge(data.measurements[test])
    if len(test) and ((data.labels[test] == 1).any() or not study.frauds):
        weight = data.normal_weight(test)
        rows = _Rows("test", _named(judged), judged, data.labels[test], data.amounts[test], weight)
    else:
        rows = _validation_rows(trained)

    unseen_scores = np.full(len(data.labels), np.nan)
    unseen_scores[study.rows], unseen_scores[test] = trained.held_out[-1], judged.score
    return replace(
        _findings(model, rows),
        check=check(model, data.measurements),
        suspects=suspects(model, data.measurements, unseen_scores, data.labels, data.ids),
        precision_by_components=trained.choice.precision_by_components,
        components=trained.choice.components,
        learning=Learning(trained.epochs) if trained.epochs else None,
    )


def of_evaluation(model: Model, frame: pl.DataFrame, say: Callable[[str], None]) -> Findings:
    """Score a typed table as `oddwire score` would. Unlabelled rows count only for alerts."""
    if frame.is_empty():
        raise InputError("The data has no rows to evaluate.")
    batch = to_transactions(frame, model.schema)
    for doubt in doubts(model, frame):
        say(doubt)
    label = model.schema.roles.label and find_column(frame, model.schema.roles.label)
    labels = labels_of(frame, label) if label else np.full(frame.height, np.nan)
    judged = session_for(model, batch.times, say).score_table(batch, labels)
    rows = _Rows("evaluation", _named(judged), judged, labels, model.measurer.amounts(batch))
    return replace(
        _findings(model, rows),
        check=check(model, judged.measurements),
        suspects=suspects(model, judged.measurements, judged.score, labels, batch.ids),
        card_precision=_card_precision(batch, judged.score, labels),
    )


def _named(judged: Scores) -> dict[str, Floats]:
    return {ENSEMBLE: judged.score, **judged.detectors}


def _validation_rows(trained: Trained) -> _Rows:
    model, data, study, held_out = trained.model, trained.data, trained.study, trained.held_out
    return _Rows(
        "validation",
        {ENSEMBLE: held_out[-1], **dict(zip(model.ensemble.names, held_out[:-1], strict=True))},
        model.judge(study.measurements),
        data.labels[study.rows],
        data.amounts[study.rows],
        study.normal_weight,
    )


def _findings(model: Model, rows: _Rows) -> Findings:
    known, score = ~np.isnan(rows.labels), rows.scores[ENSEMBLE]
    truth = Truth(rows.labels[known] == 1, rows.amounts[known], rows.normal_weight)
    alerts = score >= model.threshold
    groups, rankings, interval = (~alerts, alerts), {}, None
    if truth.has_both_classes:
        groups = (rows.labels == 0, rows.labels == 1)
        rankings = {name: Ranking.of(scores[known], truth) for name, scores in rows.scores.items()}
        interval = average_precision_interval(score[known], truth)
        if not np.isnan(truth.amounts).all():
            lowest = np.nanmin(truth.amounts)
            rankings[BY_AMOUNT] = Ranking.of(np.nan_to_num(truth.amounts, nan=lowest), truth)
    return Findings(
        model=model,
        basis=rows.basis,
        rows=len(score),
        alerts=int(alerts.sum()),
        alert_rate=_step(model.threshold, score, score[known], truth).alert_rate,
        outcome=Outcome.of(alerts[known], truth) if known.any() else None,
        rankings=rankings,
        average_precision_interval=interval,
        trade_off=_trade_off(model.threshold, score, score[known], truth),
        distributions=distributions.of_chosen(model, rows.judged.measurements, *groups),
        pca_error=distributions.of_pca_error(rows.judged.pca_error, *groups),
    )


def _trade_off(chosen: float, scores: Floats, labelled: Floats, truth: Truth) -> list[Step]:
    thresholds = np.union1d(np.linspace(min(1, chosen), max(5, chosen + 1), _STEPS), chosen)
    return [_step(threshold, scores, labelled, truth) for threshold in thresholds.tolist()]


def _step(threshold: float, scores: Floats, labelled: Floats, truth: Truth) -> Step:
    outcome = Outcome.of(labelled >= threshold, truth) if len(labelled) else None
    if outcome and truth.normal_weight != 1:
        return Step(threshold, outcome.alert_rate, outcome)
    return Step(threshold, float(np.mean(scores >= threshold)), outcome)


def _card_precision(batch: Transactions, scores: Floats, labels: Floats) -> float | None:
    if batch.cards is None:
        return None
    cards = card_keys_of(batch.cards)
    rows = ~np.isnan(labels) & ~np.isnan(batch.times) & (cards != BLANK)
    if not rows.any():
        return None
    return card_precision_at(scores[rows], labels[rows] == 1, cards[rows], batch.times[rows])
