"""oddwire beside its peers, on the same data and the same real Kafka broker. Run nothing else."""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.latency import latency
from benchmarks.speed.offline import files, python, training
from benchmarks.speed.rig import Rig
from benchmarks.speed.shapes import cards, endurance, shapes
from benchmarks.speed.stream import throughput
from benchmarks.speed.workloads import Workloads
from benchmarks.tables import setting
from tools.kafka_broker import Broker

PARTS = {
    p.__name__: p for p in (python, files, training, throughput, latency, shapes, cards, endurance)
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
parser.add_argument("--seed", type=int, default=0, help="another seed gives other data and models")
given = parser.parse_args()
setting(
    "numba", "msgspec", "confluent-kafka", "kafka-python", "scikit-learn", "coniferest", "pandas"
)
# The tests' broker is small and unoptimised. Its pauses would drown the differences.
os.environ["_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=4 -Xms3g -Xmx3g -Xmn2g -XX:+AlwaysPreTouch"
with (
    TemporaryDirectory() as folder,
    Broker(properties={"log.segment.delete.delay.ms": 0}) as broker,
):
    rig, work = Rig(broker.address, Path(folder)), Workloads(Path(folder), given.seed)
    for name in given.parts:
        PARTS[name](rig, work)
