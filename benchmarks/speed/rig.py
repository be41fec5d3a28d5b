"""Running a contender against the broker, and measuring it from outside, the same way for all."""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

ODDWIRE = [sys.executable, "-m", "oddwire"]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
"""`oddwire run` sets these for itself, so the peers get them too."""

Contender = Callable[[str, str, str, str], list[object]]
"""From brokers, topic, group and alert topic to a command."""


def service(model: Path, client: str) -> Contender:
    return lambda brokers, topic, group, alerts: [
        *(*ODDWIRE, "run", model, "--brokers", brokers, "--topic", topic, "--group", group),
        *("--alerts-topic", alerts, "--client", client, "--metrics-port", 0),
        *("--labels-topic", f"{topic}-labels"),
    ]


def peer(name: str, *arguments: object, python: object = sys.executable) -> Contender:
    command = ["env", *map("=".join, KEEP_MEMORY.items()), python, "-m", f"benchmarks.peers.{name}"]
    return lambda *kafka: [*command, *kafka, *arguments]


def client_of(name: str) -> str:
    return "kafka-python" if "kafka-python" in name else "librdkafka"


def cpu_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


@dataclass(frozen=True)
class Throughput:
    per_cpu_second: float
    per_second: float
    megabytes: list[float]
    """Resident memory at each commit."""
    alert_share: float
    group: str


class Rig:
    def __init__(self, brokers: str, folder: Path) -> None:
        self.brokers, self.folder = brokers, folder
        self.admin = AdminClient({"bootstrap.servers": brokers, "log_level": 0})
        self._names = (f"bench{i}" for i in itertools.count())

    def topic(self, partitions: int = 4) -> str:
        name = next(self._names)
        self.admin.create_topics([NewTopic(name, partitions)])[name].result()
        return name

    def delete(self, topic: str) -> None:
        self.admin.delete_topics([topic])[topic].result()

    def replay(self, data: Path, topic: str, *flags: object) -> float:
        """Returns the seconds that it took."""
        command = [*ODDWIRE, "replay", data, "--brokers", self.brokers, "--topic", topic, *flags]
        command += ["--labels-topic", f"{topic}-labels"]
        began = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return time.perf_counter() - began

    @contextmanager
    def running(
        self, contender: Contender, topic: str, group: str, alerts: str
    ) -> Iterator[psutil.Popen]:
        command = list(map(str, contender(self.brokers, topic, group, alerts)))
        with (self.folder / "log").open("w") as log:
            process = psutil.Popen(command, stderr=log, env=os.environ | ONE_THREAD)
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()
            process.wait()

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def size(self, topic: str) -> int:
        with self._observer("observer", topic) as (observer, places):
            return sum(observer.get_watermark_offsets(place)[1] for place in places)

    def drain(
        self, contender: Contender, topic: str, seconds: float = 15, replicas: int = 1
    ) -> Throughput:
        """From its first commit to its last, which leaves out starting and warming up."""
        group, alerts, total = next(self._names), self.topic(1), self.size(topic)
        with ExitStack() as stack:
            observer, places = stack.enter_context(self._observer(group, topic))
            running = (self.running(contender, topic, group, alerts) for _ in range(replicas))
            processes, marks, done = list(map(stack.enter_context, running)), [], 0
            while done < total and (len(marks) < 2 or marks[-1][1] - marks[0][1] < seconds):
                time.sleep(0.01)
                if any(process.poll() is not None for process in processes):
                    raise RuntimeError(self.log)
                committed = done
                with suppress(KafkaException):  # a new broker has no coordinator yet
                    committed = sum(max(place.offset, 0) for place in observer.committed(places))
                if committed > done:
                    done, memory = committed, processes[0].memory_info().rss / 1e6
                    marks.append((done, time.monotonic(), sum(map(cpu_s, processes)), memory))
        if len(marks) < 3:
            raise RuntimeError("The topic was read too quickly to measure. Give more rows.")
        first, busy, last = marks[0], marks[-2], marks[-1]  # it may idle before its last commit
        return Throughput(
            (last[0] - first[0]) / (last[2] - first[2]),
            (busy[0] - first[0]) / (busy[1] - first[1]),
            [mark[3] for mark in marks],
            self.size(alerts) / done,
            group,
        )

    @contextmanager
    def _observer(self, group: str, topic: str) -> Iterator[tuple[Consumer, list[TopicPartition]]]:
        consumer = Consumer({"bootstrap.servers": self.brokers, "group.id": group})
        partitions = consumer.list_topics(topic).topics[topic].partitions
        yield consumer, [TopicPartition(topic, partition) for partition in partitions]
        consumer.close()
