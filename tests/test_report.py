"""The report from end to end: on what it measures, what it says, and that data stays text."""

import base64
import json
import re
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

from oddwire.errors import InputError
from oddwire_training.fit.network import Epoch
from oddwire_training.options import TrainOptions
from oddwire_training.report import as_json, of_evaluation, of_training, summary, write_page
from oddwire_training.report.overfitting import Learning
from oddwire_training.scoring import COLD_NOTE
from oddwire_training.simulate import START, simulate
from oddwire_training.training import train_frame
from tests.support import data

CARD_NUMBER = "4111111111111111"


def train(frame, **options):
    return train_frame(frame, TrainOptions(supervised=False, **options))


def table(rows=2000, columns=4, frauds=60, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    values[:frauds] += 3
    return pl.DataFrame(values).with_columns(is_fraud=np.arange(rows) < frauds)


def figures_of(findings):
    return json.loads(as_json(findings), parse_constant=pytest.fail)


def page_of(findings, folder):
    write_page(findings, folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def trained():
    return train(simulate(cards=200, days=30, fraud_share=0.02))


@pytest.fixture(scope="module")
def later():
    return simulate(cards=200, days=10, fraud_share=0.02, start=START + timedelta(30))


def test_training_reports_the_test_rows(trained):
    findings = of_training(trained)
    figures, test = figures_of(findings), trained.model.about.test
    assert (figures["basis"], figures["rows"], figures["frauds"]) == (
        "test",
        test.rows,
        test.frauds,
    )
    assert figures["average_precision"] == pytest.approx(test.average_precision)
    assert figures["mahalanobis_check"] == "passed"
    assert summary(findings).startswith("Catches")


def test_without_test_rows_it_reports_validation_and_says_so():
    trained = train(table(), test_share=0)
    findings, validation = of_training(trained), trained.model.about.validation
    assert findings.ranking.average_precision == pytest.approx(validation.average_precision)
    assert "out of fold" in summary(findings)
    assert "lean high" in summary(findings)


def test_a_random_split_is_weighed_back_to_the_fraud_rate_of_the_file():
    assert of_training(train(table())).outcome.fraud_rate == pytest.approx(60 / 2000)


def test_evaluation_equals_scoring_and_scikit_learn(trained, later):
    scores, fraud = trained.model.score(later), later["is_fraud"].to_numpy() == 1
    figures = figures_of(of_evaluation(trained.model, later, pytest.fail))
    passed, false, missed, caught = confusion_matrix(fraud, scores.alert).ravel()
    assert list(figures["confusion"].values()) == [caught, false, missed, passed]
    assert figures["average_precision"] == pytest.approx(
        average_precision_score(fraud, scores.score)
    )
    forest = roc_auc_score(fraud, scores.detectors["isolation_forest"])
    assert figures["detectors"]["isolation_forest"]["roc_auc"] == pytest.approx(forest)
    assert 0 < figures["card_precision_at_100"] < 1


def test_evaluating_on_the_training_period_says_that_history_starts_empty(trained):
    said = []
    of_evaluation(trained.model, simulate(cards=200, days=2), said.append)
    assert said == [COLD_NOTE]


def test_unknown_labels_count_for_alerts_only(trained, later):
    half = later.with_columns(pl.when(pl.int_range(pl.len()) % 2 == 0).then("is_fraud"))
    figures = figures_of(of_evaluation(trained.model, half, pytest.fail))
    assert figures["rows"] == later.height
    assert figures["alerts"] == trained.model.score(half).alert.sum()
    assert sum(figures["confusion"].values()) == half["is_fraud"].count()


@pytest.mark.parametrize(
    ("change", "defined"),
    [
        (lambda frame: frame.drop("is_fraud"), set()),
        (lambda frame: frame.filter(pl.col("is_fraud") == 0).head(1), {"confusion"}),
        (lambda frame: frame.filter(pl.col("is_fraud") == 1), {"confusion", "recall"}),
    ],
)
def test_what_is_undefined_is_null(trained, later, change, defined, tmp_path):
    findings = of_evaluation(trained.model, change(later), pytest.fail)
    figures = figures_of(findings)
    keys = ("confusion", "recall", "average_precision", "roc_auc")
    assert {key for key in keys if figures[key] is not None} == defined
    assert not re.search(
        r"\bnan\b", summary(findings) + page_of(findings, tmp_path).split(";base")[0]
    )


def test_no_rows_is_an_input_error(trained, later):
    with pytest.raises(InputError, match="no rows"):
        of_evaluation(trained.model, later.clear(), pytest.fail)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (table().drop("is_fraud"), {"test_share": 0}),
        (table(frauds=3), {}),
        (table(frauds=0), {"clean": True}),
        (table(columns=1), {}),
        (table(rows=400, columns=300).drop("is_fraud"), {}),
        (table(rows=70).drop("is_fraud"), {}),
        (pl.DataFrame({"channel": ["shop", "web", None, "web"] * 100, "fee": [1.0] * 400}), {}),
    ],
    ids=["no labels", "3 frauds", "clean", "1 feature", "300 features", "70 rows", "no numbers"],
)
def test_any_table_that_trains_has_a_report(frame, options, tmp_path):
    findings = of_training(train(frame, **options))
    assert figures_of(findings)["rows"] > 0
    assert summary(findings).splitlines()[0] in page_of(findings, tmp_path)


@pytest.mark.parametrize("shift", [0, 3])
def test_an_alert_rate_that_changes_in_the_test_period_is_called_out(shift):
    rows = data.plain(5000, seed=2, fraud_share=0).drop("is_fraud")
    moved = rows.with_columns(pl.col("v3") + shift * (pl.int_range(5000) >= 4000))
    assert ("of the test rows alert" in summary(of_training(train(moved)))) == bool(shift)


def test_an_unreported_fraud_tops_the_rows_labelled_normal():
    frame = table()
    frame[1234, "column_2"] = 40.0
    first = of_training(train(frame)).suspects[0]
    assert first.id == "1234"
    assert first.reasons[0].startswith("column_2 40")


def test_the_page_is_complete_and_asks_nothing_of_the_network(trained, tmp_path):
    epochs = [[Epoch(0.1, 0.1, 0.5, 0.5), Epoch(0.01, 0.08, 0.95, 0.6)]] * 4
    findings = replace(of_training(trained), learning=Learning(epochs))
    page = page_of(findings, tmp_path)
    for part in ("Sorting by amount", "No skill", "Never alerting", "number of components"):
        assert part in page
    assert "The network overfits" in page
    assert "The network overfits" in summary(findings)
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="(.*?)"', page))
    assert len(page) < 1_000_000


def test_text_from_the_data_stays_text(tmp_path):
    markup = "<script>$\\frac{x$\x1b[2J\u202e支払"
    frame = table().rename({"column_0": markup})
    frame = frame.with_columns(
        pl.format("<b>{}", pl.int_range(pl.len())).alias("id"),
        pl.lit(7.0).alias(f"\x1b]0;\n{CARD_NUMBER}"),
        shop=pl.Series([f"<i>{markup}", CARD_NUMBER + " ltd", "a", "b"] * 500),
    ).drop("is_fraud")
    findings = of_training(train(frame))
    page, text = page_of(findings, tmp_path), summary(findings)
    drawn = b"".join(map(base64.b64decode, re.findall(r'base64,(.*?)"', page))).decode()
    assert "&lt;script&gt;$\\frac{x$\\x1b[2J\\u202e支払" in page
    assert "<td>&lt;b&gt;" in page
    assert "\\x1b]0;\\n[hidden]" in text
    for unsafe in ("<script", "<i>&", "\x1b", "\u202e", CARD_NUMBER):
        assert unsafe not in page + text + drawn + as_json(findings)


def test_long_ids_are_shown_unless_they_are_card_numbers(trained, later):
    def ids_shown(ids):
        findings = of_evaluation(trained.model, later.with_columns(id=ids), pytest.fail)
        return {suspect.id for suspect in findings.suspects}

    assert ids_shown(pl.lit(CARD_NUMBER)) == {"[hidden]"}
    assert all(name.isdecimal() for name in ids_shown(pl.int_range(pl.len()) + 10**15))


def test_matplotlib_waits_until_a_page_is_written():
    code = "import sys, oddwire_training.report; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
