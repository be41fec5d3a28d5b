"""Transactions per CPU-second, beside the peers."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.speed.rig import Rig, client_of, peer, service
from benchmarks.speed.workloads import Workloads
from benchmarks.tables import table

ROWS = 3_000_000
ROUNDS = 7
ROOT = Path(__file__).parent.parent.parent


def quix_python() -> Path:
    environment = ROOT / ".cache" / "quix"
    python = environment / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    requirements = ROOT / "benchmarks/peers/quix-requirements.txt"
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
    return python


def throughput(rig: Rig, work: Workloads) -> None:
    sample = work.folder / "sample.json"
    sample.write_text(json.dumps(work.features.head(5000).to_dicts()))
    contenders = {
        "oddwire, librdkafka": service(work.three, "librdkafka"),
        "oddwire, librdkafka, all members": service(work.supervised, "librdkafka"),
        "oddwire, kafka-python": service(work.three, "kafka-python"),
        "Tuned loop, batches of 5,000": peer("tuned_loop", work.peer_file, 5000, 0.05),
        "Tuned loop, batches of 20,000": peer("tuned_loop", work.peer_file, 20_000, 0.05),
        "Quix Streams with River": peer("quix_river", sample, python=quix_python()),
        "Floor, librdkafka": peer("floor", "librdkafka"),
        "Floor, kafka-python": peer("floor", "kafka-python"),
    }
    topic = rig.topic()
    replay_s = rig.replay(work.file("stream.parquet", work.fresh(ROWS)), topic)
    runs = [{name: rig.drain(c, topic, 4) for name, c in contenders.items()} for _ in range(ROUNDS)]
    rig.delete(topic)

    def median(name: str, figure: str) -> float:
        return statistics.median(getattr(run[name], figure) for run in runs)

    rates = {name: median(name, "per_cpu_second") for name in contenders}
    tuned = max(rate for name, rate in rates.items() if name.startswith("Tuned"))
    rows = [
        (
            name,
            f"{rate:,.0f}",
            f"{median(name, 'per_second'):,.0f}",
            f"{rate / tuned:.2f}x",
            f"{rate / rates['Quix Streams with River']:.1f}x",
            f"{rate / rates['Floor, ' + client_of(name)]:.0%}",
            f"{median(name, 'alert_share'):.2%}",
        )
        for name, rate in rates.items()
    ]
    header = (
        "",
        "Per CPU-second",
        "Per second",
        "To the tuned loop",
        "To Quix",
        "Of the floor",
        "Alerts",
    )
    table(
        "Throughput",
        header,
        [*rows, ("`replay`, whole process", "", f"{ROWS / replay_s:,.0f}", *[""] * 4)],
    )
