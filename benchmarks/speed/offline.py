"""The Python API and the commands on files."""

import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator

import coniferest.isoforest
import numpy as np
from threadpoolctl import threadpool_limits

import oddwire
from benchmarks.speed.rig import ODDWIRE
from benchmarks.speed.workloads import Workloads, ulb_shaped
from benchmarks.tables import table

# A child's peak memory starts at its parent's size, so a small process stands between.
_LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def best_s(work: Callable[[], object], calls: int = 1) -> float:
    work()
    return min(timeit.repeat(work, number=calls, repeat=7)) / calls


def whole_process(*command: object) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    began = time.perf_counter()
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    kilobytes = subprocess.run(launch, check=True, capture_output=True).stdout
    return time.perf_counter() - began, int(kilobytes) / 1000


def python(_: object, work: Workloads) -> None:
    model, peer = oddwire.load(work.three), work.peer
    frame = work.fresh(200_000)
    rows = frame.select(peer.names).to_numpy(order="c")
    scaled = (rows - peer.mean) / peer.spread
    other = coniferest.isoforest.IsolationForest(n_trees=100, n_jobs=1).fit(scaled)
    one = frame.row(0, named=True)
    with threadpool_limits(1):
        batch = {
            "oddwire, the whole ensemble": best_s(lambda: model.judge(rows)),
            "oddwire, from a Polars frame": best_s(lambda: model.score(frame)),
            "scikit-learn, the forest alone": best_s(lambda: peer.forest.score_samples(scaled)),
            "coniferest, the forest alone": best_s(lambda: other.score_samples(scaled)),
        }
        ours = best_s(lambda: model.score([one]), 2000)
        theirs = best_s(lambda: peer.score(np.array([[one[name] for name in peer.names]])), 30)
    fastest = min(seconds for name, seconds in batch.items() if "forest" in name)
    table(
        "A batch, on one core",
        ("", "Microseconds a row", "To the fastest forest"),
        ((name, f"{s / len(rows) * 1e6:.2f}", f"{fastest / s:.1f}x") for name, s in batch.items()),
    )
    figures = (f"{ours * 1e6:.1f}", f"{theirs * 1e6:,.0f}", f"{theirs / ours:.0f}x")
    table(
        "One transaction from a dict, in microseconds",
        ("oddwire", "scikit-learn", "Ratio"),
        [figures],
    )


def files(_: object, work: Workloads) -> None:
    def results() -> Iterator[tuple[str, ...]]:
        for rows, suffix in ((1_000_000, "csv"), (1_000_000, "parquet"), (5_000_000, "parquet")):
            data, out = work.file(f"rows.{suffix}", work.fresh(rows)), work.folder / f"out.{suffix}"
            commands = (
                (*ODDWIRE, "score", work.three, data, "--out", out),
                (sys.executable, "-m", "benchmarks.peers.pandas_script", work.peer_file, data, out),
            )
            runs = range(max(3_000_000 // rows, 1))
            ours, theirs = (min(whole_process(*c) for _ in runs) for c in commands)
            shown = (f"{seconds:.2f} s, {memory:,.0f} MB" for seconds, memory in (ours, theirs))
            yield f"{rows:,} rows, {suffix}", *shown, f"{theirs[0] / ours[0]:.1f}x"

    table("`score`, whole process", ("", "oddwire", "pandas and scikit-learn", "Ratio"), results())


def training(_: object, work: Workloads) -> None:
    def results() -> Iterator[tuple[str, str]]:
        for rows in (20_000, 200_000, 2_000_000):
            data = work.file("train.parquet", ulb_shaped(rows, work.seed, fraud_share=0.005))
            seconds, memory = whole_process(*ODDWIRE, "train", data, "--out", work.folder / "m")
            yield f"`train`, {rows:,} rows", f"{seconds:.0f} s, {memory:,.0f} MB"
        yield "`--help`", f"{min(whole_process(*ODDWIRE, '--help') for _ in range(5))[0]:.2f} s"

    table("Other commands, whole process", ("", ""), results())
