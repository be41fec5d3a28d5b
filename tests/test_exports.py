"""Exports whose quirks show only against a model: signs, spellings, dates and ids."""

import unicodedata

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

import oddwire
from oddwire.model.reasons import Explainer
from tests.support import data
from tests.support.stage import oddwire as command

HISTORY, FUTURE = data.history(), data.future(days=10)
NEGATED = -pl.col("amount")


def score(model_file, rows, folder, status=0):
    rows.write_csv(folder / "rows.csv")
    arguments = (model_file, folder / "rows.csv", "--out", folder / "out.csv")
    return command("score", *arguments, status=status).stderr


def test_purchases_written_as_negative_amounts_are_still_spending():
    positive = oddwire.train(HISTORY, ignore="is_fraud")
    negative = oddwire.train(HISTORY.with_columns(NEGATED), ignore="is_fraud")
    later = FUTURE.with_columns(NEGATED)
    usual, found = positive.score(FUTURE), negative.score(later)
    for name in ("gaussian", "pca", "guard"):
        assert found.detectors[name] == pytest.approx(usual.detectors[name], abs=0.02)
    precisions = [average_precision_score(FUTURE["is_fraud"], s.score) for s in (usual, found)]
    assert precisions[1] == pytest.approx(precisions[0], abs=0.05)

    message = [{**data.dicts(later)[0], "amount": -90_000}]
    batch, measured = negative.decoder.convert(message), negative.score(message).measurements
    reasons = Explainer(negative).explain(batch, measured, np.arange(1))[0]
    assert any(r.text.startswith("amount -90000.00; this card's usual is -") for r in reasons)


def test_amounts_of_the_other_sign_are_pointed_out(card_file, tmp_path):
    assert "other sign" in score(card_file, FUTURE.with_columns(NEGATED), tmp_path)
    assert "other sign" not in score(card_file, FUTURE, tmp_path)


def test_accents_spaces_and_a_codes_leading_zero_change_no_score():
    codes = {name: f"0{i}42" for i, name in enumerate(HISTORY["category"].unique().sort(), 1)}
    names = (pl.col("category").replace(codes), ("Café " + pl.col("merchant")).alias("merchant"))
    model = oddwire.train(HISTORY.with_columns(names), supervised=False)
    messages = data.dicts(FUTURE.with_columns(names))
    respelled = [
        message
        | {"merchant": unicodedata.normalize("NFD", message["merchant"]).replace(" ", "\xa0")}
        | {"category": int(message["category"])}
        for message in messages
    ]
    assert np.array_equal(model.score(respelled).score, model.score(messages).score)


@pytest.mark.parametrize(
    "time",
    [pl.col("time").dt.epoch("s") / 86_400 + 25_569, pl.col("time").dt.strftime("%Y%m%d")],
    ids=["day numbers", "digits"],
)
def test_dates_written_as_numbers_are_not_scored_as_seconds(card_file, tmp_path, time):
    assert "dates written as numbers" in score(card_file, FUTURE.with_columns(time), tmp_path, 2)


@pytest.mark.parametrize(
    ("change", "given", "cause"),
    [
        (pl.col("time").dt.strftime("%F %T CET"), {}, "'time' seems to be the time"),
        (pl.col("amount").cast(pl.String) + " DR", {}, "'amount' seems to be the amount"),
        (pl.col("time"), {"ignore": "time", "card": "card"}, "need a time"),
    ],
)
def test_a_role_that_cannot_be_used_stops_training(change, given, cause):
    with pytest.raises(oddwire.InputError, match=cause):
        oddwire.train(HISTORY.with_columns(change), **given)


@pytest.mark.parametrize("in_id", ["", " ", "-", "."])
@pytest.mark.parametrize("in_card", ["", " ", "-"])
def test_an_id_that_holds_its_card_is_refused_however_grouped(card_model, in_id, in_card):
    groups = ("4111", "1111", "1111", "1111")
    row = FUTURE.head(1).with_columns(
        id=pl.lit(f"T1-{in_id.join(groups)}"), card=pl.lit(in_card.join(groups))
    )
    with pytest.raises(oddwire.InputError, match="holds the card number"):
        card_model.score(row)


def test_card_numbers_in_ids_are_found_without_a_card_column(plain_file, tmp_path):
    rows, numbers = data.plain(200, seed=1), data.card_numbers()
    leaky = rows.with_columns(id=pl.Series([f"T{i}-{next(numbers)}" for i in range(200)]))
    with pytest.raises(oddwire.InputError, match="holds card numbers"):
        oddwire.train(leaky)
    assert "holds card numbers" in score(plain_file, leaky, tmp_path, 2)
    score(plain_file, rows.with_columns(id=pl.int_range(200) + 4 * 10**15), tmp_path)


def test_a_stray_word_among_labels_is_told_what_labels_are(tmp_path):
    labels = pl.Series(["0"] * 90 + ["1"] * 9 + ["pending"])
    data.plain(100, seed=1).with_columns(is_fraud=labels).write_csv(tmp_path / "rows.csv")
    flags = ("--out", tmp_path / "model", "--label", "is_fraud")
    assert "is not a label" in command("train", tmp_path / "rows.csv", *flags, status=2).stderr
