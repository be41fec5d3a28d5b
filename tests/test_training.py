"""What training chooses, and what it refuses to learn from."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, f1_score

import oddwire
from oddwire_training.fit import network
from oddwire_training.options import TrainOptions
from oddwire_training.precision import average_precision, best_f1_threshold
from oddwire_training.simulate import FRAUD_KINDS, simulate
from oddwire_training.splits import TEST
from oddwire_training.training import train_frame
from tests.support import data

ROWS = data.plain(5000, seed=1)


def saved(model, folder):
    model.save(folder / "model")
    return (folder / "model").read_bytes()


def features_of(model, member):
    detector = model.ensemble.members[model.ensemble.names.index(member)].detector
    columns = getattr(detector, "trees", detector).columns
    return {model.sources[model.encoder.features[column].source].name for column in columns}


def test_all_members_join_and_the_same_seed_gives_the_same_file(tmp_path):
    pytest.importorskip("tensorflow", reason="install oddwire's tensorflow extra")
    first, again = oddwire.train(ROWS, seed=3), oddwire.train(ROWS.to_pandas(), seed=3)
    assert first.ensemble.names == (
        "gaussian",
        "pca",
        "isolation_forest",
        "boosted_trees",
        "network",
        "guard",
    )
    assert all(member.weight > 0 for member in first.ensemble.members[:-1])
    assert saved(first, tmp_path) == saved(again, tmp_path)
    fresh = data.plain(5000, seed=2)
    for scores in (first.score(fresh).score, first.score(fresh).detectors["network"]):
        assert average_precision_score(fresh["is_fraud"], scores) > 0.9


def test_without_tensorflow_it_says_that_the_network_was_left_out(monkeypatch):
    monkeypatch.setattr(network, "find_spec", lambda _: None)
    model = oddwire.train(ROWS)
    assert "network" not in model.ensemble.names
    assert any("tensorflow" in note for note in model.about.notes)


def test_selection_finds_the_features_that_differ(plain_model):
    for member in ("gaussian", "isolation_forest"):
        assert {"v0", "v1"} <= features_of(plain_model, member)
        assert len(features_of(plain_model, member)) < len(features_of(plain_model, "guard")) == 8


def test_weighing_lets_the_detectors_pass_over_harmless_extremes():
    def rows(seed):
        rng = np.random.default_rng(seed)
        fraud, values = rng.random(8000) < 0.02, rng.normal(size=(2, 8000))
        values[:, fraud] = 2.5 + values[:, fraud] / 4  # a tight knot, within the normal tails
        values[:, :160] += rng.choice([0, 6], (2, 160)) * ~fraud[:160]
        return pl.DataFrame({"a": values[0], "b": values[1], "is_fraud": fraud})

    fresh, model = rows(1), oddwire.train(rows(0), supervised=False, test_share=0)
    plain = IsolationForest(random_state=0).fit(rows(0).filter(is_fraud=False)["a", "b"].to_numpy())
    scores = (
        model.score(fresh).detectors["isolation_forest"],
        -plain.score_samples(fresh["a", "b"].to_numpy()),
    )
    ours, theirs = (average_precision_score(fresh["is_fraud"], own) for own in scores)
    assert ours > theirs + 0.05, (ours, theirs)


def test_validation_finds_no_skill_in_labels_that_mean_nothing():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(3000, 12))).with_columns(is_fraud=rng.random(3000) < 0.05)
    trained = train_frame(rows, TrainOptions(network=False, test_share=0))
    for held_out in trained.held_out:
        assert average_precision(held_out, trained.study.fraud) < 0.1


@pytest.mark.parametrize(("normals", "frauds"), [(5, 5), (1, 30)])
def test_copies_of_a_row_do_not_pass_for_skill(normals, frauds):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(1000, 12))).with_columns(is_fraud=rng.random(1000) < 0.05)
    rows = pl.concat([rows.filter(is_fraud=False)] * normals + [rows.filter("is_fraud")] * frauds)
    about = train_frame(rows.with_row_index("id"), TrainOptions(network=False)).model.about
    no_skill = rows["is_fraud"].mean()
    assert about.validation.average_precision < no_skill + 0.15
    assert about.test.average_precision < no_skill + 0.15
    assert any("repeat another" in note for note in about.notes)


def test_too_few_frauds_are_counted_with_the_way_to_have_more():
    rows = pl.concat([ROWS.filter(is_fraud=0), ROWS.filter(is_fraud=1).head(14)])
    notes = " ".join(oddwire.train(rows, split="random").about.notes)
    assert "takes 10 frauds, and the rows outside the test hold 7" in notes
    assert "--test-share 0 there would be 14" in notes


def test_test_rows_choose_nothing():
    spoilt = ROWS.with_columns(
        pl.when(pl.int_range(pl.len()) < 4000).then(name).otherwise(other).alias(name)
        for name, other in (
            ("is_fraud", 1 - pl.col("is_fraud")),
            ("v3", 77.0),
            ("channel", pl.lit("new")),
        )
    )
    first, second = (
        train_frame(rows, TrainOptions(network=False)).model for rows in (ROWS, spoilt)
    )
    assert first.threshold == second.threshold
    assert np.array_equal(first.score(ROWS).table, second.score(ROWS).table)
    assert first.about.test != second.about.test
    assert "earliest 4,000 of 5,000" in first.about.learnt_from


def test_a_random_split_keeps_back_half_the_frauds_and_still_expects_the_right_rate():
    trained = train_frame(ROWS, TrainOptions(split="random", supervised=False))
    test, labels = trained.data.folds == TEST, trained.data.labels
    assert test[labels == 1].mean() == pytest.approx(0.5, abs=0.01)
    assert test[labels == 0].mean() == pytest.approx(0.2, abs=0.001)
    fresh = trained.model.score(data.plain(50_000, seed=9))
    assert trained.model.expected_alert_rate == pytest.approx(fresh.alert.mean(), rel=0.2)


def test_leaks_identifiers_and_secrets_are_named_and_left_out(tmp_path):
    fraud, numbers = pl.col("is_fraud") == 1, list(data.card_numbers())[:50]
    rows = ROWS.with_columns(
        kind=pl.when(fraud).then(pl.int_range(pl.len()) % 3 + 1).otherwise(0),
        refund=pl.when(fraud).then("amount"),
        line=pl.int_range(pl.len()).shuffle(0),
        receipt="r" + pl.col("id"),
        day=pl.col("time") // 3600,
        funding=pl.Series(numbers * 100).cast(pl.Int64),
        email=pl.lit("someone@example.com"),
    )
    model = oddwire.train(rows, supervised=False)
    assert model.about.left_out == {
        **dict.fromkeys(("kind", "refund"), "restates the label"),
        **dict.fromkeys(("line", "receipt"), "is an identifier"),
        "day": "is a raw time",
        "funding": "holds card numbers",
        "email": "is personal or secret",
    }
    assert b"example.com" not in saved(model, tmp_path)


def test_hidden_frauds_do_not_blind_a_model_without_labels():
    rows = ROWS.with_columns(
        v0=pl.when(pl.int_range(pl.len()) % 500 == 0).then(1e9).otherwise("v0")
    )
    fresh = data.plain(5000, seed=2)
    trimmed, whole = (
        average_precision_score(fresh["is_fraud"], model.score(fresh).score)
        for model in (
            oddwire.train(rows, ignore="is_fraud", clean=clean) for clean in (False, True)
        )
    )
    assert trimmed > 0.5  # no skill gives 0.02
    assert trimmed > whole + 0.1


def test_a_kind_of_fraud_withheld_from_training_is_still_caught():
    known = [kind for kind in FRAUD_KINDS if kind != "scripted_checkout"]
    history = simulate(cards=500, days=40, kinds=known, fraud_share=0.01, seed=1)
    model = train_frame(history, TrainOptions(network=False)).model
    for member in ("gaussian", "pca", "isolation_forest"):
        assert not features_of(model, member) & {"checkout_seconds", "basket_items"}
    later = simulate(cards=500, days=20, start=datetime(2025, 2, 10), fraud_share=0.03, seed=1)
    withheld = (later["fraud_kind"] == "scripted_checkout").to_numpy()
    assert withheld.sum() > 50
    scores = model.score(later)
    assert scores.alert[withheld].mean() >= 0.5
    assert np.mean(scores.detectors["boosted_trees"][withheld] >= model.threshold) < 0.2


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS.head(1), "Too few rows"),
        (ROWS.filter(is_fraud=0), "one class"),
        (ROWS.with_columns(is_fraud=1), "one class"),
        (ROWS["id", "time"], "No column can serve"),
    ],
)
def test_a_table_that_cannot_teach_is_refused(rows, cause):
    with pytest.raises(oddwire.InputError, match=cause):
        oddwire.train(rows)


@pytest.mark.parametrize("seed", range(12))
def test_any_small_table_gives_a_model_that_saves_and_scores(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(70, 900))
    columns = {
        "amount": rng.lognormal(3, 2, rows) * rng.choice([1, 1, 1, -1, 0], rows),
        "huge": rng.normal(size=rows) * 1e30,
        "tiny": rng.normal(size=rows) * 1e-30,
        "holes": np.where(rng.random(rows) < 0.9, np.nan, rng.normal(size=rows)),
        "flag": rng.random(rows) < 0.03,
        "word": rng.choice(["a", "B", "b", ""], rows),
        "count": rng.poisson(0.2, rows),
        "card": rng.integers(0, 20, rows),
        "merchant": rng.integers(0, 9, rows),
        "time": rng.integers(0, 10**7, rows) + data.DAY_ONE * (seed % 2),
        "is_fraud": rng.choice([0, 1, np.nan], rows, p=[0.75, 0.15, 0.1]),
    }
    names = [rng.choice(list(columns)[:7]), *rng.choice(list(columns), rng.integers(0, 14))]
    frame = pl.DataFrame({str(name): columns[name] for name in names}, nan_to_null=True)
    frame = frame.with_columns(pl.col(pl.String).replace("", None))
    train_frame(frame, TrainOptions(network=False, seed=seed)).model.save(tmp_path / "model")
    model = oddwire.load(tmp_path / "model")
    assert np.isfinite(model.score(frame).table).all()


@pytest.mark.parametrize("seed", range(5))
def test_ranking_measures_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    fraud = rng.random(400) < 0.1
    scores, weights = (rng.normal(size=400) + 2 * fraud).round(1), np.where(fraud, 1, 3.5)
    expected = average_precision_score(fraud, scores, sample_weight=weights)
    assert average_precision(scores, fraud, 3.5) == pytest.approx(expected)
    best = max(f1_score(fraud, scores >= level, sample_weight=weights) for level in set(scores))
    chosen = scores >= best_f1_threshold(scores, fraud, 3.5)
    assert f1_score(fraud, chosen, sample_weight=weights) == pytest.approx(best)


def test_totals_that_a_short_history_leaves_growing_are_not_learnt(card_model):
    used = features_of(card_model, "boosted_trees")
    assert {"card_spent_week", "merchant_frauds_week"} <= used
    assert not {name for name in used if name.endswith("_month")}
