from datetime import datetime, timedelta, timezone

import polars as pl
import pytest
from scipy.stats import ks_2samp

from oddwire_training.simulate import FRAUD_KINDS, START, simulate


@pytest.fixture(scope="module")
def payments():
    return simulate()


def of_kind(payments, kind):
    return payments.filter(fraud_kind=kind)


def test_columns_and_types(payments):
    assert payments.schema == pl.Schema(
        {
            "id": pl.String,
            "time": pl.Datetime("us"),
            "card": pl.String,
            "merchant": pl.String,
            "category": pl.String,
            "amount": pl.Float64,
            "channel": pl.String,
            "distance_km": pl.Float64,
            "basket_items": pl.Int64,
            "checkout_seconds": pl.Float64,
            "is_fraud": pl.Int64,
            "fraud_kind": pl.String,
        }
    )
    assert payments.equals(payments.drop_nulls())
    assert payments["id"].is_unique().all()
    assert payments["time"].is_sorted()
    assert payments["time"].dt.microsecond().max() == 0
    assert payments["card"].str.contains(r"^card-\d{5}$").all()
    assert payments["category"].n_unique() == 12


def test_pace_and_fraud_share(payments):
    assert len(payments) / 2000 / 60 == pytest.approx(2, rel=0.05)
    assert payments["is_fraud"].mean() == pytest.approx(0.005, rel=0.2)
    assert set(payments.filter(is_fraud=1)["fraud_kind"]) == set(FRAUD_KINDS)
    assert set(payments.filter(is_fraud=0)["fraud_kind"]) == {"none"}


def test_the_seed_decides_everything():
    assert simulate(days=3).equals(simulate(days=3))
    assert not simulate(days=3).equals(simulate(days=3, seed=1))


def test_a_later_run_continues_with_the_same_cards_and_merchants(payments):
    later = simulate(days=45, start=START + timedelta(days=60), kinds=["stolen_card"])
    usual = [p.group_by("card").agg(pl.col("amount").log().mean()) for p in (payments, later)]
    assert usual[0].join(usual[1], on="card").select(pl.corr("amount", "amount_right")).item() > 0.9
    both = pl.concat([payments, later])
    assert both["id"].is_unique().all()
    assert both["time"].is_sorted()
    assert both.select("merchant", "category").n_unique() == both["merchant"].n_unique()


def test_withholding_a_kind_leaves_honest_payments_alone(payments):
    without = simulate(kinds=set(FRAUD_KINDS) - {"scripted_checkout"})
    assert of_kind(without, "scripted_checkout").is_empty()
    assert of_kind(without, "none").drop("id").equals(of_kind(payments, "none").drop("id"))


def test_part_of_a_day_in_another_time_zone():
    start = datetime(2025, 6, 1, 14, 30, tzinfo=timezone(timedelta(hours=2)))
    times = simulate(days=1 / 24, start=start)["time"]
    assert datetime(2025, 6, 1, 12, 30) <= times.min() < times.max() < datetime(2025, 6, 1, 13, 30)


@pytest.mark.parametrize("settings", [{"kinds": ()}, {"fraud_share": 0}])
def test_no_fraud(settings):
    assert set(simulate(cards=1, **settings)["is_fraud"]) == {0}


@pytest.mark.parametrize("column", ["checkout_seconds", "basket_items"])
def test_only_scripted_checkout_shows_in_its_two_columns(payments, column):
    honest = of_kind(payments, "none")[column]
    scripted = of_kind(payments, "scripted_checkout")[column]
    assert not scripted.is_between(honest.min(), honest.max()).any()
    for kind in set(FRAUD_KINDS) - {"scripted_checkout"}:
        assert ks_2samp(honest, of_kind(payments, kind)[column]).pvalue > 0.001


@pytest.mark.parametrize("column", ["amount", "distance_km"])
def test_scripted_checkout_is_ordinary_elsewhere(payments, column):
    samples = [of_kind(payments, kind)[column] for kind in ("none", "scripted_checkout")]
    assert ks_2samp(*samples).pvalue > 0.001


@pytest.mark.parametrize(
    ("kind", "column"),
    [("card_testing", "amount"), ("stolen_card", "amount"), ("cloned_card", "distance_km")],
)
def test_fraud_is_unusual_but_overlaps_with_honest_payments(payments, kind, column):
    honest, typical = of_kind(payments, "none")[column], of_kind(payments, kind)[column].median()
    below = (honest < typical).mean()
    assert 0 < min(below, 1 - below) < 0.02


def test_card_testing_comes_in_online_bursts(payments):
    testing = of_kind(payments, "card_testing")
    gap = testing.select(pl.col("time").diff().over("card").median()).item()
    assert gap < timedelta(minutes=2)
    assert set(testing["channel"]) == {"online"}


def test_a_merchant_stays_compromised_for_weeks(payments):
    spans = (
        of_kind(payments, "compromised_merchant")
        .group_by("merchant")
        .agg(pl.col("time").max() - pl.col("time").min())
    )
    assert len(spans) <= 4
    assert spans["time"].max() > timedelta(weeks=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"kinds": ["phishing"]}, "phishing"), ({"days": 0}, "days"), ({"fraud_share": 1}, "share")],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        simulate(**settings)
