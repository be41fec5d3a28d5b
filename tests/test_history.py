"""Card history and merchant risk."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise
from textwrap import wrap

import numpy as np
import polars as pl
import pytest

import oddwire
from oddwire.features.merchants import VERDICT, Merchants
from oddwire.model.reasons import Explainer
from tests.support import data
from tests.support.stage import oddwire as command

FUTURE = data.future(days=5)
MESSAGES = data.dicts(FUTURE)
DAY = 86_400
START = 1_800_000_000


def pay(seconds, amount=20.0, card="new", merchant="shop", **more):
    fields = {"card": card, "merchant": merchant, "amount": amount, "time": START + seconds}
    return {**MESSAGES[0], **fields, **more}


def measured(model, payments):
    """The last payment's measurements."""
    values = model.score(payments).measurements[-1]
    return dict(zip((source.name for source in model.sources), values, strict=True))


def test_batch_boundaries_change_nothing(card_model):
    whole = card_model.score(MESSAGES).score
    session = card_model.session()
    cuts = [0, 1, 2, *sorted(np.random.default_rng(0).integers(3, len(whole), 50)), len(whole)]
    parts = [session.score(MESSAGES[a:b]).score for a, b in pairwise(cuts)]
    assert np.array_equal(np.concatenate(parts), whole)
    assert np.array_equal(card_model.score(MESSAGES).score, whole)
    assert not np.array_equal(session.score(MESSAGES).score, whole)


def test_threads_can_share_a_session(card_model):
    cards = [[pay(60 * i, i, f"card-{k}-{i % 200}") for i in range(600)] for k in range(4)]
    session = card_model.session()
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda own: [session.score([p]).score[0] for p in own], cards))
    assert found == [card_model.score(own).score.tolist() for own in cards]


def test_no_reason_is_given_twice(card_model):
    batch = card_model.decoder.convert(MESSAGES)
    measurements = card_model.score(MESSAGES).measurements
    for reasons in Explainer(card_model).explain(batch, measurements, np.arange(len(MESSAGES))):
        assert 1 <= len(reasons) == len({reason.feature for reason in reasons})


def test_counts_and_spending_decay_by_their_half_lives(card_model):
    found = measured(card_model, [pay(0, 10), pay(DAY - 300, 30), pay(DAY, 5, merchant="other")])
    assert found["card_payments_minutes"] == pytest.approx(1.5)
    assert found["card_spent_day"] == pytest.approx(5 + 30 * 2 ** (-300 / DAY) + 10 / 2)
    assert found["card_seconds_since_last"] == 300
    assert (found["card_new_merchant"], found["card_new_category"]) == (1, 0)


def test_a_new_card_is_no_alert_but_card_testing_and_a_splurge_are(card_model):
    fresh = [{**m, "card": f"new-{i}"} for i, m in enumerate(data.dicts(FUTURE.filter(is_fraud=0)))]
    assert card_model.score(fresh).alert.mean() < 0.01
    burst = [pay(20 * i, 1.5, channel="online", merchant="m") for i in range(8)]
    assert card_model.score(burst).alert.tolist()[::7] == [False, True]

    payments = [pay(i * DAY // 2, 38.2) for i in range(200)] + [pay(100 * DAY, 4120)]
    scores, batch = card_model.score(payments), card_model.decoder.convert(payments)
    (reasons,) = Explainer(card_model).explain(batch, scores.measurements, np.array([200]))
    assert scores.alert[-1]
    assert any(r.text.startswith("amount 4120.00; this card's usual is 3") for r in reasons)


@pytest.mark.parametrize("absurd", ["2999-01-01", "1970-01-01", 5, START + 400 * DAY])
def test_absurd_times_change_no_other_score(card_model, absurd):
    strays = [{**message, "time": absurd} for message in MESSAGES[:300]] * 2
    mixed = card_model.score(MESSAGES[:300] + strays + MESSAGES[300:]).score
    assert np.isfinite(mixed).all()
    assert np.array_equal(np.delete(mixed, range(300, 900)), card_model.score(MESSAGES).score)


def test_late_and_equal_times(card_model):
    in_order = measured(card_model, [pay(0), pay(100), pay(200), pay(200), pay(900)])
    late = measured(card_model, [pay(0), pay(200), pay(200), pay(100), pay(900)])
    assert late == pytest.approx(in_order, rel=1e-5)
    # A clock that ran a month ahead does not blind the card to a burst.
    burst = [pay(10 * i) for i in range(1, 7)]
    assert measured(card_model, [pay(0), pay(30 * DAY), *burst])["card_payments_minutes"] > 4


def test_one_absurd_amount_does_not_poison_a_card(card_model):
    before = [pay(i * DAY // 2) for i in range(60)]
    assert not card_model.score([*before, pay(30 * DAY, 1e9), pay(45 * DAY)]).alert[-1]


def test_labels_that_are_not_yet_due_change_no_score(card_model):
    cut = FUTURE["time"].min() + timedelta(days=2)
    changed = FUTURE.with_columns(
        is_fraud=pl.when(pl.col("time") >= cut).then(1).otherwise("is_fraud")
    )
    same = card_model.score(FUTURE).score == card_model.score(changed).score
    due = (FUTURE["time"] > cut + timedelta(seconds=data.LABEL_DELAY_S)).to_numpy()
    assert same[~due].all()
    assert same[due].mean() < 0.5


def test_merchant_risk_equals_a_recount_in_any_order_of_arrival():
    rng = np.random.default_rng(0)
    verdicts = np.zeros(400, VERDICT)
    verdicts["key"] = rng.integers(1, 150, 400)
    verdicts["merchant"] = verdicts["key"] % 4 + 1
    verdicts["known_s"], verdicts["fraud"] = rng.permutation(400) * DAY / 10, rng.random(400) < 0.7
    merchants, times = (
        rng.integers(1, 6, 300).astype(np.uint64),
        rng.integers(0, 500, 300) * DAY / 10,
    )

    def recount(merchant, now):
        standing = {}
        for key, where, known, fraud in np.sort(verdicts, order="known_s").tolist():
            if where == merchant and known < now:
                standing.setdefault(key, known) if fraud else standing.pop(key, None)
        return sum(2 ** (-(now - known) / (7 * DAY)) for known in standing.values())

    risk = Merchants(verdicts[:0])
    for part in np.array_split(rng.permutation(np.tile(verdicts, 2)), 9):
        risk.add(part)
    expected = list(map(recount, merchants, times))
    np.testing.assert_allclose(risk.describe(merchants, times)[:, 1], expected)


def scored(model_file, frame, folder):
    frame.write_csv(folder / "in.csv")
    done = command("score", model_file, folder / "in.csv", "--out", folder / "out.parquet")
    return pl.read_parquet(folder / "out.parquet"), done.stderr


def test_a_warm_start_equals_replaying_the_training_rows(card_file, tmp_path):
    warm, warm_log = scored(card_file, FUTURE, tmp_path)
    cold, cold_log = scored(card_file, pl.concat([data.history(), FUTURE]), tmp_path)
    assert cold.tail(FUTURE.height).equals(warm)
    assert "count twice" in cold_log
    assert "count twice" not in warm_log


def test_a_shuffled_file_is_scored_in_time_order_and_written_in_its_own(
    card_file, card_model, tmp_path
):
    rows = FUTURE.unique(["card", "time"], maintain_order=True)
    shuffled = rows.sample(fraction=1, shuffle=True, seed=0)
    result = scored(card_file, shuffled, tmp_path)[0]
    assert result["id"].equals(shuffled["id"])
    assert result["score"].to_list() == card_model.score(shuffled).score.tolist()
    assert dict(result["id", "score"].rows()) == dict(
        zip(rows["id"], card_model.score(rows).score, strict=True)
    )


def test_a_time_spread_over_columns_scores_alike_as_table_and_message():
    rows = data.history().with_columns(
        Year=pl.col("time").dt.year(),
        Month=pl.col("time").dt.month(),
        Day=pl.col("time").dt.day(),
        time=pl.col("time").dt.strftime("%H:%M"),
    )
    model = oddwire.train(rows.head(5000), ignore="is_fraud")
    assert model.schema.roles.time == ("Year", "Month", "Day", "time")
    later = rows.slice(5000, 500)
    assert np.array_equal(model.score(later).score, model.score(data.dicts(later)).score)


def test_card_numbers_count_however_they_are_grouped_but_not_rounded_or_inside_the_id(card_model):
    number = next(data.card_numbers())
    spellings = (int(number), " ".join(wrap(number, 4)), "-".join(wrap(number, 4)))
    found = measured(card_model, [pay(0, card=card) for card in spellings])
    assert found["card_payments_day"] == 3
    for column, value, cause in (
        ("card", "4,82641E+15", "lost digits"),
        ("id", f"{number}-1", "holds the card"),
    ):
        with pytest.raises(oddwire.InputError, match=cause) as refusal:
            card_model.score(pl.DataFrame([{**pay(0, card=number), column: value}]))
        assert number not in str(refusal.value)


def test_a_file_spelled_unlike_the_training_data_is_pointed_out(card_file, tmp_path):
    log = scored(card_file, FUTURE.with_columns(pl.col("card", "channel") + "0"), tmp_path)[1]
    assert "Few values of 'card'" in log and "Most values of 'channel'" in log
    assert "leading zeros" not in scored(card_file, FUTURE, tmp_path)[1]
