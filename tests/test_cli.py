"""The commands on files, and the habits of the command line."""

import gzip
import json
import os
import re
import signal
import subprocess
from importlib.metadata import version

import numpy as np
import polars as pl
import pytest

import oddwire as api
from tests.support import data
from tests.support.stage import ODDWIRE, oddwire

ROWS = (
    data.history()
    .head(4000)
    .with_columns(pl.col("amount") * 20)
    .with_columns(pl.col("amount").round(2))
)
COMMANDS = [
    "demo",
    "train",
    "evaluate",
    "score",
    "inspect",
    "run",
    "replay",
    "alerts",
    "simulate",
    "warm",
]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    ROWS.write_csv(folder / "rows.csv")
    done = oddwire(
        "train", folder / "rows.csv", "--out", folder / "model.oddwire", "--no-supervised"
    )
    return folder, done


def test_train_prints_results_and_progress_apart_and_writes_a_report(trained):
    folder, done = trained
    assert "label: is_fraud" in done.stdout and "verage precision" in done.stdout
    assert "Choosing features" in done.stderr and "Choosing" not in done.stdout
    assert "data:image/" in (folder / "model.html").read_text()


def test_a_messy_export_trains_a_model_that_scores_plain_json_identically(trained, tmp_path):
    def money(value):
        return f"{value:,.2f} €".translate(str.maketrans(",.", ".,"))

    messy = ROWS.unique("time", keep="none").sample(fraction=1, shuffle=True, seed=0)
    clean = api.train(messy.sort("time"), supervised=False)
    messy = messy.with_columns(
        pl.col("time").dt.strftime("%d/%m/%Y %H:%M:%S"),
        pl.col("amount").map_elements(money, pl.String),
        pl.col("is_fraud").replace_strict({0: "No", 1: "Yes"}),
    ).rename(lambda name: f" {name.upper()}")
    text = messy.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    contents = f"\ufeffPayments, January\r\n\r\n{text}\r\n\r\n".encode()
    (tmp_path / "export.csv.gz").write_bytes(gzip.compress(contents))

    flags = ("--no-supervised", "--date-order", "day-first")
    oddwire("train", tmp_path / "export.csv.gz", "--out", tmp_path / "m", *flags)

    messages = data.dicts(data.history().slice(4000, 500))
    assert np.array_equal(
        api.load(tmp_path / "m").score(messages).score, clean.score(messages).score
    )


def test_score_writes_a_row_for_each_row_and_keeps_text_as_text(plain_file, plain_model, tmp_path):
    rows = data.plain(50, seed=2).with_columns(id=pl.Series(["=1+1", "007", *map(str, range(48))]))
    rows.drop("is_fraud").write_ndjson(tmp_path / "rows.jsonl")
    done = oddwire("score", plain_file, tmp_path / "rows.jsonl", "--out", tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv", schema_overrides={"id": pl.String})
    assert written.columns == [
        "id",
        "score",
        "alert",
        "gaussian",
        "pca",
        "isolation_forest",
        "guard",
    ]
    assert written["id"].to_list()[:3] == ["'=1+1", "007", "0"]
    assert written["score"].to_list() == plain_model.score(rows).score.tolist()
    assert done.stdout == ""


def test_evaluate_finds_a_label_that_training_did_not_have(tmp_path):
    api.train(data.plain(3000, seed=1).drop("is_fraud")).save(tmp_path / "model")
    rows = data.plain(3000, seed=2).rename({"is_fraud": "Class"})
    rows.write_parquet(tmp_path / "rows.parquet")
    done = oddwire(
        "evaluate",
        tmp_path / "model",
        tmp_path / "rows.parquet",
        "--json",
        "--report",
        tmp_path / "r.html",
    )
    figures = json.loads(done.stdout)
    assert figures["frauds"] == rows["Class"].sum()
    assert figures["average_precision"] > 0.7
    assert (tmp_path / "r.html").exists()


def test_inspect_gives_an_example_that_scores(card_file, card_model):
    shown = oddwire("inspect", card_file).stdout
    example = json.loads(re.search(r"^  (\{.*\})$", shown, re.MULTILINE)[1])
    assert not card_model.score([example]).alert[0]
    assert re.search(r"amount +required", shown)
    assert f"{card_model.threshold:.3f}" in shown


@pytest.mark.parametrize(
    ("command", "contents", "cause"),
    [
        ("train", "", "empty"),
        ("train", "amount,is_fraud\n1,0\n", "Too few rows"),
        ("train", "amount,is_fraud\n" + "1,0\n2,0\n" * 50, "one class"),
        ("score", "v0,v1\n1,2\n", "v2"),
        ("score", "v0,v1,v2,v3,v4,v5,channel,amount\n1,1,1,1,1,1,chip,\n", "amount"),
    ],
)
def test_a_bad_file_is_one_clear_error_and_spares_the_output(
    plain_file, tmp_path, command, contents, cause
):
    (tmp_path / "in.csv").write_text(contents)
    (tmp_path / "out.csv").write_text("before")
    model = [plain_file] if command == "score" else []
    done = oddwire(command, *model, tmp_path / "in.csv", "--out", tmp_path / "out.csv", status=2)
    assert cause in done.stderr.splitlines()[-1]
    assert (tmp_path / "out.csv").read_text() == "before"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("frobnicate", "frobnicate"),
        ("train x.csv", "--out"),
        ("train x.csv --out x.csv", "overwritten"),
        ("train x.csv --out m --label-delay soon", "--label-delay"),
        ("train x.csv --out m --alert-rate 5", "--alert-rate"),
        ("inspect missing", "No such file"),
        ("run m --brokers localhost", "HOST:PORT"),
        ("run m --brokers localhost:1 --alerts-topic transactions", "different names"),
        ("run m --config typo.toml", "brokkers"),
        ("run m --config broken.toml", "broken.toml"),
        ("run m --config missing.toml", "missing.toml"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, cause, tmp_path):
    (tmp_path / "typo.toml").write_text('brokkers = "localhost:1"')
    (tmp_path / "broken.toml").write_text("brokers =")
    assert cause in oddwire(*arguments.split(), status=2, cwd=tmp_path).stderr


def test_help_has_examples_and_honours_no_color():
    assert oddwire("--version").stdout.strip() == version("oddwire")
    for command in COMMANDS:
        shown = oddwire(command, "--help", env={"FORCE_COLOR": "1", "NO_COLOR": "1"}).stdout
        assert re.sub(r"\x1b\[\d+m", "", shown).count(f"oddwire {command}") >= 2
        assert not re.search(r"\x1b\[(\d+;)*[349]\d[;m]", shown)


def test_control_characters_in_the_data_do_not_reach_the_terminal(tmp_path):
    rows = data.plain(300, seed=1).with_columns(pl.lit(1).alias("\x1b[2Jwipe"))
    api.train(rows).save(tmp_path / "model")
    shown = oddwire("inspect", tmp_path / "model").stdout
    assert "wipe" in shown and "\x1b" not in shown


def test_ctrl_c_leaves_no_traceback_and_no_file(trained, tmp_path):
    command = [*ODDWIRE, "train", trained[0] / "rows.csv", "--out", tmp_path / "model"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as process:
        next(line for line in process.stderr if "Building features" in line)
        os.kill(process.pid, signal.SIGINT)
        assert process.stderr.read().splitlines()[-1] == "oddwire: interrupted"
    assert process.returncode == 1
    assert not list(tmp_path.iterdir())


def test_the_demo_plays_a_file(tmp_path):
    data.plain(6000, seed=1).drop("id").write_csv(tmp_path / "rows.csv")
    shown = oddwire("demo", "--data", tmp_path / "rows.csv").stdout
    alerts = [line for line in shown.splitlines() if line.startswith("ALERT")]
    assert re.search(rf"Transactions +1,800\n +Alerts +{len(alerts)}\n", shown)
    assert re.search(r"Recall +\d+% \([1-9]", shown)
