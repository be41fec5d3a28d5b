"""The label-free check passes on planted outliers, and warns where there are none."""

from itertools import product

import numpy as np
import polars as pl
import pytest

from oddwire_training.options import TrainOptions
from oddwire_training.report import of_training, summary
from oddwire_training.report.mahalanobis import check
from oddwire_training.training import train_frame

KINDS = ("normal", "correlated", "uniform", "log-normal", "mixed")


def noise(kind, rows, columns, seed, outliers=0, distance=8):
    """Outliers move `distance` standard deviations, each its own way, before any bending."""
    rng = np.random.default_rng([seed, rows, columns])
    shape = (rows, columns)
    z = rng.uniform(-(3**0.5), 3**0.5, shape) if kind == "uniform" else rng.normal(size=shape)
    ways = rng.normal(size=(outliers, columns))
    z[:outliers] += distance * ways / np.linalg.norm(ways, axis=1, keepdims=True)
    if kind == "correlated":
        z = z @ rng.normal(size=(columns, columns))
    if kind == "log-normal":
        z = np.exp(3 + z * rng.uniform(0.3, 1.5, columns)).round(2)
    frame = pl.DataFrame(z)
    if kind == "mixed":
        frame = frame.with_columns(
            amount=rng.lognormal(3, 1.2, rows).round(2),
            tip=rng.exponential(2, rows) * (rng.random(rows) < 0.7),
            items=rng.poisson(2, rows),
            flag=(rng.random(rows) < 0.01).astype(int),
            channel=rng.choice(["shop", "web", "phone"], rows, p=[0.9, 0.09, 0.01]),
            age=pl.Series(np.where(rng.random(rows) < 0.4, np.nan, z[:, 0])).fill_nan(None),
        )
    return frame


def checked(frame, seed=0):
    trained = train_frame(frame, TrainOptions(seed=seed))
    return check(trained.model, trained.data.measurements)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rows", "columns"), [(400, 2), (2000, 20), (12_000, 5)])
def test_it_warns_on_noise(kind, rows, columns):
    assert not checked(noise(kind, rows, columns, seed=0)).passed


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("outliers", [5, 100])
def test_it_passes_on_planted_outliers(kind, outliers):
    assert checked(noise(kind, 5000, 6, seed=0, outliers=outliers)).passed


def test_flagged_rows_stand_apart_even_in_noise_which_is_why_it_simulates():
    gaussian = checked(noise("normal", 5000, 6, seed=1)).detectors["gaussian"]
    assert gaussian.real.separation > 2
    assert gaussian.real.separation == pytest.approx(gaussian.simulated.separation, abs=0.3)


def test_absurd_values_pass_without_overflow():
    frame = noise("log-normal", 2000, 3, seed=0)
    frame[[1, 2, 3], "column_0"] = [1e30, -1e30, 1e9]
    with np.errstate(all="raise"):
        assert checked(frame).passed


def test_the_warning_says_what_to_try():
    text = summary(of_training(train_frame(noise("normal", 1000, 3, seed=0), TrainOptions())))
    for words in ("may hold no anomalies", "labels", "more features", "--clean"):
        assert words in text


def print_pass_rates():
    """The table in docs/report.md. It takes a few minutes."""
    sizes = [(300, 3), (1000, 1), (1000, 10), (5000, 3), (5000, 30), (30_000, 8)]
    tables = [(*size, seed) for size in sizes for seed in range(100, 110)]
    for share, distance in [(None, 0), (0, 6), (0, 8), (0.02, 6), (0.02, 8)]:
        passes = dict.fromkeys(KINDS, 0)
        for kind, (rows, columns, seed) in product(KINDS, tables):
            outliers = 0 if share is None else max(5, round(share * rows))
            frame = noise(kind, rows, columns, seed, outliers, distance)
            passes[kind] += checked(frame, seed).passed
        print(f"{share=} {distance=}: {passes} of {len(tables)}", flush=True)


if __name__ == "__main__":
    print_pass_rates()
