"""Seeded tables, and the models for them."""

import pickle
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

import oddwire
from benchmarks.peers.sklearn_ensemble import Ensemble

ALERT_RATE = 0.002


def ulb_shaped(
    rows: int, seed: int, width: int = 28, fraud_share: float = ALERT_RATE
) -> pl.DataFrame:
    """Like ULB: a time, heavy-tailed components at full precision, an amount and a label."""
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < fraud_share
    values = rng.standard_t(6, (width, rows)) * np.linspace(1.6, 0.3, width)[:, None]
    values[: width // 2, fraud] -= rng.gamma(1.5, 2, (width // 2, fraud.sum()))
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "Time": np.arange(rows) * 0.5 + 2,
            **{f"V{i + 1}": column for i, column in enumerate(values)},
            "Amount": rng.lognormal(3, 1.4, rows).round(2),
            "Class": fraud.astype(np.int8),
        }
    )


@dataclass
class Workloads:
    folder: Path
    seed: int

    def model(self, name: str, rows: pl.DataFrame, alert_rate: float = ALERT_RATE, **given) -> Path:
        path = self.folder / f"{name}.oddwire"
        oddwire.train(rows, test_share=0, alert_rate=alert_rate, **given).save(path)
        return path

    def file(self, name: str, rows: pl.DataFrame) -> Path:
        path = self.folder / name
        rows.write_csv(path) if path.suffix == ".csv" else rows.write_parquet(path)
        return path

    def fresh(self, rows: int, **shape) -> pl.DataFrame:
        return ulb_shaped(rows, self.seed + 1, **shape).drop("Class")

    @cached_property
    def training(self) -> pl.DataFrame:
        return ulb_shaped(100_000, self.seed)

    @cached_property
    def features(self) -> pl.DataFrame:
        return self.training.drop("id", "Time", "Class")

    @cached_property
    def three(self) -> Path:
        """Without labels, so that every detector reads every feature, as the peers' do."""
        return self.model("three", self.training.drop("Class"))

    @cached_property
    def supervised(self) -> Path:
        return self.model("supervised", self.training, alert_rate=ALERT_RATE / 10)

    @cached_property
    def peer(self) -> Ensemble:
        return Ensemble(self.features.to_numpy(), self.features.columns, ALERT_RATE)

    @cached_property
    def peer_file(self) -> Path:
        (self.folder / "peer").write_bytes(pickle.dumps(self.peer))
        return self.folder / "peer"
