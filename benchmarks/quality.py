"""Detection quality on public data, beside XGBoost and PyOD on the same rows.

    python -m benchmarks.quality FOLDER [ulb] [outliers] [handbook] [--seeds N]

docs/benchmarks.md gives the files and the protocols.
"""

import argparse
import warnings
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
from pyod.models import copod, ecod, gmm, hbos, iforest, knn, lof, pca
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import oddwire
from benchmarks.tables import setting, table
from oddwire.arrays import Flags, Floats
from oddwire_training.precision import average_precision, recall_at
from oddwire_training.report import card_precision_at

ULB_NORMAL_WEIGHT = 12.5553
OURS = ("No labels", "Three detectors", "All members")
PYOD = {
    "KNN": knn.KNN,
    "LOF": lof.LOF,
    "IForest": lambda: iforest.IForest(random_state=0),
    "GMM": lambda: gmm.GMM(random_state=0),
    "PCA": pca.PCA,
    "HBOS": hbos.HBOS,
    "ECOD": ecod.ECOD,
    "COPOD": copod.COPOD,
}

Run = tuple[dict[str, Floats], Flags]


def at_random(rows: pl.DataFrame, label: str, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    rng, test = np.random.default_rng(seed), np.zeros(rows.height, np.bool_)
    for value, share in ((0, 0.2), (1, 0.5)):
        members = np.flatnonzero(rows[label] == value)
        test[rng.choice(members, round(share * len(members)), replace=False)] = True
    return rows.filter(~test), rows.filter(test)


def ours(train: pl.DataFrame, test: pl.DataFrame, label: str, **given) -> dict[str, Floats]:
    variants = ({"ignore": label}, {"supervised": False}, {})
    models = [oddwire.train(train, test_share=0, **given, **variant) for variant in variants]
    scores = [model.score(test) for model in models]
    return dict(zip(OURS, (s.score for s in scores), strict=True)) | {
        "Network": scores[-1].detectors.get("network", np.zeros(test.height))
    }


def compare(train: pl.DataFrame, test: pl.DataFrame, label: str, **given) -> Run:
    scores = ours(train, test, label, **given)
    x, x_test = (rows.drop(label, "Time", strict=False).to_numpy() for rows in (train, test))
    y = train[label].to_numpy()
    scores["XGBoost"] = XGBClassifier().fit(x, y).predict(x_test, output_margin=True)
    scale = StandardScaler().fit(x[y == 0]).transform
    for name, detector in PYOD.items():
        scores[name] = detector().fit(scale(x[y == 0])).decision_function(scale(x_test))
    return scores, (test[label] == 1).to_numpy()


def means(runs: list[Run], weight: float = 1.0) -> dict[str, float]:
    return {
        name: float(np.mean([average_precision(s[name], fraud, weight) for s, fraud in runs]))
        for name in runs[0][0]
    }


def row(title: str, found: dict[str, float]) -> list[str]:
    best = max(PYOD, key=found.__getitem__)
    figures = (f"{found[name]:.3f}" for name in (*OURS, "XGBoost"))
    return [title, *figures, f"{found[best]:.3f} ({best})"]


def lead_over_xgboost(runs: list[Run], rows: list[np.ndarray]) -> str:
    """A paired bootstrap. Runs share test rows, so each draw weighs a row alike in all of them."""
    rng, leads = np.random.default_rng(0), []
    for _ in range(1000):
        copies = rng.poisson(1, max(map(max, rows)) + 1)
        drawn = [np.repeat(np.arange(len(own)), copies[own]) for own in rows]
        again = [
            ({name: scores[name][at] for name in ("All members", "XGBoost")}, fraud[at])
            for (scores, fraud), at in zip(runs, drawn, strict=True)
        ]
        leads.append(np.subtract(*means(again, ULB_NORMAL_WEIGHT).values()))
    found, (low, high) = means(runs, ULB_NORMAL_WEIGHT), np.quantile(leads, [0.025, 0.975])
    return f"{found['All members'] - found['XGBoost']:+.3f} ({low:+.3f} to {high:+.3f})"


def ulb(folder: Path, seeds: range) -> None:
    rows = pl.read_parquet(folder / "ulb.parquet").with_row_index("row")
    cut = rows.height * 7 // 10
    protocols = {
        "random": [at_random(rows, "Class", seed) for seed in seeds],
        "time": [(rows[:cut], rows[cut:])],
    }

    def results() -> Iterator[list[str]]:
        for split, pairs in protocols.items():
            runs = [compare(a.drop("row"), b.drop("row"), "Class", split=split) for a, b in pairs]
            lead = lead_over_xgboost(runs, [test["row"].to_numpy() for _, test in pairs])
            recall = np.mean([recall_at(s["Network"], fraud, 0.001) for s, fraud in runs])
            yield [*row(split, means(runs, ULB_NORMAL_WEIGHT)), lead, f"{recall:.1%}"]

    extra = ("All members less XGBoost (95%)", "Network's recall at 0.1% false positives")
    table("ULB", ("Protocol", *OURS, "XGBoost", "Best PyOD", *extra), results())


def outliers(folder: Path, seeds: range) -> None:
    def results() -> Iterator[list[str]]:
        found = []
        for path in sorted((folder / "outliers").glob("*.parquet")):
            rows = pl.read_parquet(path)
            found.append(
                means([compare(*at_random(rows, "y", s), "y", split="random") for s in seeds])
            )
            yield row(path.stem, found[-1])
        yield row("**mean**", pl.DataFrame(found).mean().row(0, named=True))

    table("Outlier sets", ("Set", *OURS, "XGBoost", "Best PyOD"), results())


def handbook(folder: Path, _: range) -> None:
    rows = pl.read_parquet(folder / "handbook.parquet")
    rows = rows.drop("TX_FRAUD_SCENARIO", "TX_TIME_SECONDS", "TX_TIME_DAYS")
    when, day = pl.col("TX_DATETIME"), pl.col("TX_DATETIME").dt.date()
    first_fraud = day.filter((pl.col("TX_FRAUD") == 1) & (when >= datetime(2018, 7, 25))).min()
    unknown = (day - first_fraud.over("CUSTOMER_ID") < pl.duration(days=8)).fill_null(True)
    rows = rows.with_columns(measured=unknown & (when >= datetime(2018, 8, 8)))
    train = rows.filter(when < datetime(2018, 8, 1)).drop("measured")
    later = rows.filter(when.is_between(datetime(2018, 8, 1), datetime(2018, 8, 15), "left"))

    scores = ours(train, later, "TX_FRAUD") | {"Sorting by amount": later["TX_AMOUNT"].to_numpy()}
    measured, test = later["measured"].to_numpy(), later.filter("measured")
    fraud, cards = (test["TX_FRAUD"] == 1).to_numpy(), test["CUSTOMER_ID"].to_numpy()
    times = test["TX_DATETIME"].dt.epoch("s").to_numpy()
    table(
        f"Handbook: {test.height:,} rows, {fraud.sum()} frauds",
        ("Model", "AP", "Card precision@100"),
        (
            (
                name,
                f"{average_precision(scores[name][measured], fraud):.3f}",
                f"{card_precision_at(scores[name][measured], fraud, cards, times):.3f}",
            )
            for name in ("Sorting by amount", *OURS)
        ),
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ulb, outliers, handbook)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=5, help="how many random splits to average")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    setting("scikit-learn", "keras", "pyod", "xgboost-cpu")
    for name in given.parts:
        parts[name](given.folder, range(given.seeds))
