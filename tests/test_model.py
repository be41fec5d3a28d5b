"""A trained model, through the Python API."""

import json

import numpy as np
import polars as pl
import pytest
import safetensors.numpy

import oddwire
from tests.support import data

ROWS = data.plain(500, seed=7)
ROW = data.dicts(ROWS)[0]


def test_a_row_scores_the_same_alone_in_a_batch_and_among_copies(plain_model):
    rows = data.dicts(ROWS)
    together = plain_model.score(rows).score
    assert [plain_model.score([row]).score[0] for row in rows] == together.tolist()
    assert set(plain_model.score([rows[3]] * 5000).score) == {together[3]}


def test_dicts_polars_and_pandas_agree(plain_model):
    expected = plain_model.score(data.dicts(ROWS))
    frame = ROWS.to_pandas()
    for form in (ROWS, frame, frame.to_dict("records"), [dict(row) for _, row in frame.iterrows()]):
        assert np.array_equal(plain_model.score(form).score, expected.score)
    assert np.array_equal(expected.alert, expected.score >= plain_model.threshold)
    assert list(expected.detectors) == ["gaussian", "pca", "isolation_forest", "guard"]
    assert 0 <= expected.pca_error.min() < expected.pca_error.max() <= 1
    assert len(plain_model.score([]).score) == 0


@pytest.mark.parametrize("amount", ["12.00", 12, " 12 ", "$12.00", np.float32(12)])
def test_other_spellings_score_like_the_clean_message(plain_model, amount):
    clean = plain_model.score([{**ROW, "amount": 12.0}]).score[0]
    message = dict(reversed({**ROW, "amount": amount, "extra": {"nested": [1]}}.items()))
    shouted = {f" {key.upper()}": value for key, value in message.items()}
    shouted[" CHANNEL"] = f"{ROW['channel'].upper()} "
    assert plain_model.score([message, shouted, message]).score.tolist() == [clean] * 3


def test_a_new_category_scores_and_is_no_alarm(plain_model):
    scores = plain_model.score(ROWS.with_columns(channel=pl.lit("telepathy")))
    assert np.abs(scores.score - plain_model.score(ROWS).score).mean() < 0.1


@pytest.mark.parametrize("amount", [float("nan"), float("inf"), None, True, "12,50", [12], 10**400])
def test_a_bad_amount_is_an_error_that_names_it(plain_model, amount):
    with pytest.raises(oddwire.InputError, match="Transaction 1: field 'amount'"):
        plain_model.score([ROW, {**ROW, "amount": amount}])


def test_an_optional_field_is_found_in_any_spelling():
    rows = data.plain(1000, seed=1).with_columns(v5=pl.when(pl.col("v4") > -1).then("v5"))
    model = oddwire.train(rows, ignore="is_fraud")
    blank = {key: value for key, value in ROW.items() if key != "v5"}
    forms = [
        blank,
        {**blank, "v5": None},
        {**blank, "v5": ""},
        {**blank, "v5": 50},
        {**blank, "V5": 50},
    ]
    for _ in range(2):
        scores = model.score(forms).score
        assert scores[0] == scores[1] == scores[2] < model.threshold < scores[3] == scores[4]


@pytest.mark.parametrize("noise", [0, 0.05])
def test_breaking_a_correlation_outranks_being_far_along_it(noise):
    x, wobble = np.random.default_rng(0).normal(size=(2, 3000))
    model = oddwire.train(pl.DataFrame({"a": x, "b": x + noise * wobble}))
    scores = model.score([{"a": 1, "b": -1}, {"a": 2, "b": 2}])
    for column in (scores.score, scores.detectors["pca"], scores.detectors["guard"]):
        assert column[0] > column[1]
    assert scores.alert.tolist() == [True, False]


@pytest.mark.parametrize("ignore", [(), ("is_fraud",)], ids=["labels", "no labels"])
def test_degenerate_columns_are_named_and_a_constant_is_watched(ignore):
    rows = data.plain(4000, seed=1).with_columns(
        twin="v2",
        fixed=pl.lit(5.0),
        rare=(pl.int_range(pl.len()) % 100 == 7) * 3.0,
        only=pl.lit("EUR"),
    )
    model = oddwire.train(rows, supervised=False, ignore=ignore)
    notes = " ".join(model.about.notes)
    for words in ("twin duplicates v2", "fixed is constant", "rare has one value in 9"):
        assert words in notes
    assert np.isfinite(model.score(rows).table).all()
    usual = data.dicts(rows.filter(is_fraud=0))[0]
    changed = model.score([usual, {**usual, "fixed": 5.1}, {**usual, "only": "USD"}])
    assert changed.alert.tolist() == [False, True, True]


@pytest.mark.parametrize("supervised", [False, True])
def test_extremes_alert_in_order_whichever_features_were_selected(supervised):
    model = oddwire.train(data.plain(6000, seed=1), supervised=supervised)
    for name, values in [
        *((f"v{i}", (40, 400, 1e6)) for i in range(6)),
        ("v4", (-40, -400)),
        ("amount", (1e5, 1e9)),
    ]:
        scores = model.score([{**ROW, name: value} for value in values])
        assert scores.alert.all(), name
        assert (np.diff(scores.score) > 0).all(), name
    assert np.isfinite(model.score([{**ROW, "v0": -1.7e308, "amount": 1.7e308}]).table).all()


def test_the_asked_alert_rate_holds_on_fresh_rows():
    model = oddwire.train(data.gaussian(100_000, seed=1), alert_rate=0.001, test_share=0)
    scores = model.score(data.gaussian(1_000_000, seed=2))
    # A threshold set on 100 rows is itself uncertain by a tenth.
    assert scores.alert.mean() == pytest.approx(0.001, rel=0.3)
    low, high = model.about.alert_rate_interval
    assert low < 0.001 < high
    for column in (scores.score, *scores.detectors.values()):
        assert np.mean(column >= 2) == pytest.approx(0.01, rel=0.15)


def test_ties_at_the_top_are_reported_with_the_rate_that_results():
    rows = pl.DataFrame({"amount": [*np.linspace(1, 100, 9500), *[5000.0] * 500]})
    model = oddwire.train(rows.sample(fraction=1, shuffle=True, seed=0), test_share=0)
    assert any("cannot be reached" in note and "5.0" in note for note in model.about.notes)
    assert model.expected_alert_rate == pytest.approx(model.score(rows).alert.mean())


def damaged_files(good):
    arrays = safetensors.numpy.load(good)
    manifest = json.loads(arrays["manifest"].tobytes()) | {"threshold": 99}
    edited = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    yield from ((good[:size], "cut short") for size in (0, 5, 100, len(good) - 1))
    yield safetensors.numpy.save(arrays | {"manifest": edited}), "altered"
    yield safetensors.numpy.save(arrays | {"format": np.array([2])}), "newer format 2"
    yield safetensors.numpy.save({"weights": np.zeros(3)}), "not an oddwire model"
    yield b"\x80\x04pickle", "not an oddwire model"
    for at in np.random.default_rng(0).integers(0, len(good), 60).tolist() + list(range(0, 300, 7)):
        yield good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :], "altered|damaged|newer format"


def test_a_damaged_file_is_refused_with_the_cause(plain_file, tmp_path):
    for contents, cause in damaged_files(plain_file.read_bytes()):
        (tmp_path / "model").write_bytes(contents)
        with pytest.raises(oddwire.InputError, match=cause):
            oddwire.load(tmp_path / "model")


def test_saving_again_changes_nothing(card_file, card_model, tmp_path):
    card_model.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == card_file.read_bytes()
