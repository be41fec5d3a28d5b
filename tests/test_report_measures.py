"""The report's figures, against scikit-learn and against examples worked by hand."""

import numpy as np
import pytest
from sklearn import metrics

from oddwire.features.values import DAY_S
from oddwire_training.fit.network import Epoch
from oddwire_training.outcome import Outcome, Truth
from oddwire_training.report import card_precision_at
from oddwire_training.report.overfitting import Learning
from oddwire_training.report.ranking import Ranking, average_precision_interval
from oddwire_training.report.wording import percent


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < 0.05
    return rng.normal(size=rows) + 2 * fraud, fraud


@pytest.mark.parametrize("weight", [1.0, 12.5])
@pytest.mark.parametrize("decimals", [0, 9], ids=["tied", "distinct"])
def test_figures_equal_those_of_scikit_learn(weight, decimals):
    scores, fraud = sample(3000)
    scores = scores.round(decimals)
    truth, alerts = Truth(fraud, np.ones(3000), weight), scores >= 2
    ranking, outcome = Ranking.of(scores, truth), Outcome.of(alerts, truth)
    for ours, measure, given in [
        (ranking.average_precision, metrics.average_precision_score, scores),
        (ranking.roc_auc, metrics.roc_auc_score, scores),
        (outcome.precision, metrics.precision_score, alerts),
        (outcome.recall, metrics.recall_score, alerts),
        (outcome.f1, metrics.f1_score, alerts),
        (outcome.accuracy, metrics.accuracy_score, alerts),
    ]:
        weights = np.where(fraud, 1, weight)
        assert ours == pytest.approx(measure(fraud, given, sample_weight=weights))


def test_money_recall_counts_refunds_and_skips_blanks():
    truth = Truth(np.array([1, 1, 1, 1, 0], bool), np.array([30, -10, 60, np.nan, 500]))
    assert Outcome.of(np.array([1, 1, 0, 1, 1], bool), truth).money_recall == pytest.approx(0.4)


def test_the_interval_usually_holds_the_true_average_precision():
    scores, fraud = sample(400_000, seed=99)
    true, held = metrics.average_precision_score(fraud, scores), 0
    for seed in range(30):
        scores, fraud = sample(1500, seed)
        low, high = average_precision_interval(scores, Truth(fraud, scores))
        assert high - low < 0.3
        held += low <= true <= high
    assert held >= 26


def test_card_precision_by_hand():
    rows = [
        # Day 0: a, by its best score, and b are the top two. a is defrauded, so 1 of 2.
        (0, "a", 9, False),
        (0, "a", 8, False),
        (0, "a", 1, True),
        (0, "b", 7, False),
        (0, "c", 6, True),
        # Day 1: a was caught and is left out; c was missed and stays. 2 of 2.
        (1, "a", 9, False),
        (1, "c", 5, True),
        (1, "b", 4, True),
        (1, "d", 3, False),
        # Day 5: only a card that was caught before. 0 of 2.
        (5, "b", 9, True),
    ]
    days, cards, scores, fraud = map(np.array, zip(*reversed(rows), strict=True))
    assert card_precision_at(scores, fraud, cards, days * DAY_S + 60, k=2) == pytest.approx(0.5)


def test_overfitting_is_judged_at_the_restored_epoch():
    early, late = Epoch(0.06, 0.07, 0.7, 0.68), Epoch(0.001, 0.2, 1.0, 0.6)
    assert not Learning([[early, late]]).overfitted
    assert Learning([[late]]).overfitted
    assert Learning([[Epoch(0.03, 0.04, 0.9, 0.7)]]).overfitted


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (0.00004, "0.0040%"), (0.001, "0.10%"), (0.66, "66%"), (0.998, "99.80%")],
)
def test_a_share_is_never_rounded_to_none_or_all(share, text):
    assert percent(share) == text
