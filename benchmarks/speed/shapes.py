"""Other kinds of traffic, where a slow path could hide."""

import json
import os
import secrets
import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, starmap
from pathlib import Path

import numpy as np
import polars as pl
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from benchmarks.speed.rig import Rig, cpu_s, service
from benchmarks.speed.stream import ROUNDS
from benchmarks.speed.workloads import Workloads, ulb_shaped
from benchmarks.tables import table
from oddwire.features.keys import SECRET_VARIABLE
from oddwire_training.simulate import START, simulate

CLIENTS = ("librdkafka", "kafka-python")


def loaded(rig: Rig, data: Path, *flags: str, partitions: int = 4, times: int = 1) -> str:
    topic = rig.topic(partitions)
    for _ in range(times):
        rig.replay(data, topic, *flags)
    return topic


def shapes(rig: Rig, work: Workloads) -> None:
    def once(name: str, model: Path, topic: str) -> tuple[str, ...]:
        runs = [rig.drain(service(model, client), topic, 4) for client in CLIENTS]
        rig.delete(topic)
        figures = ((run.per_cpu_second, run.per_second, max(run.megabytes)) for run in runs)
        return name, *(f"{figure:,.0f}" for figure in chain.from_iterable(figures))

    def results() -> Iterator[tuple[str, ...]]:
        usual = work.file("usual.parquet", work.fresh(2_000_000))
        for partitions in (1, 48):
            yield once(
                f"Partitions: {partitions}", work.three, loaded(rig, usual, partitions=partitions)
            )
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            yield once(
                codec, work.three, loaded(rig, usual, "--kafka", f"compression.type={codec}")
            )
        topic = loaded(rig, usual, partitions=1)
        rig.admin.create_partitions([NewPartitions(topic, 4)])[topic].result()
        yield once("All in one partition of 4", work.three, topic)
        singly = ("--kafka", "batch.num.messages=1")
        few = work.file("few.parquet", work.fresh(1_200_000))
        yield once("One record to a batch", work.three, loaded(rig, few, *singly))
        storm = work.model("storm", work.training.drop("Class"), alert_rate=0.5)
        yield once("Half of them alert", storm, loaded(rig, usual))
        for width, rows in ((2, 5_000_000), (297, 250_000)):
            model = work.model("shape", ulb_shaped(20_000, work.seed, width).drop("Class"))
            data = work.file("shape.parquet", work.fresh(rows, width=width))
            yield once(f"{width + 3} fields", model, loaded(rig, data))
        topic, producer = rig.topic(), Producer({"bootstrap.servers": rig.brokers})
        for row in work.fresh(300_000).with_columns(Amount=pl.lit("12,50")).iter_rows(named=True):
            producer.produce(topic, json.dumps(row))
            producer.poll(0)
        producer.flush()
        yield once("Every message is bad", work.three, topic)

    header = ((f"{client}: per CPU-second", "Per second", "Peak MB") for client in CLIENTS)
    table("Shapes of traffic", ("", *chain.from_iterable(header)), results())


def cards(rig: Rig, work: Workloads) -> None:
    history = simulate(cards=2000, days=30, seed=work.seed).drop("fraud_kind", "is_fraud")
    stateless = work.model("stateless", history, ignore=("card", "merchant"), alert_rate=0.001)
    story = {"seed": work.seed, "start": START + timedelta(days=30), "fraud_share": 0.001}
    number = pl.col("card").str.strip_prefix("card-").cast(pl.Int64) + 4 * 10**15
    os.environ[SECRET_VARIABLE] = secrets.token_hex(32)

    def compare(count: int, days: float, card: pl.Expr, kind: str) -> tuple[str, ...]:
        stateful = work.model("stateful", history.with_columns(card), alert_rate=0.001)
        rows = simulate(cards=count, days=days, **story).drop("fraud_kind", "is_fraud")
        topic = loaded(rig, work.file("cards.parquet", rows.with_columns(card)))
        without, with_ = (service(model, "librdkafka") for model in (stateless, stateful))
        runs = [[rig.drain(c, topic, 60) for c in (without, with_)] for _ in range(ROUNDS)]
        rates = np.median([[run.per_cpu_second for run in pair] for pair in runs], axis=0)
        peaks = np.max([[max(run.megabytes) for run in pair] for pair in runs], axis=0)
        with rig.running(with_, topic, runs[-1][1].group, "alerts") as process:
            until_assigned(rig)
            (event,) = (json.loads(x) for x in rig.log.splitlines() if "cards_restored" in x)
            restored = f"{event['seconds']} s, {process.memory_info().rss / 1e6:,.0f} MB"
        rig.delete(topic)
        shown = (f"{rate:,.0f}, {peak:,.0f} MB" for rate, peak in zip(rates, peaks, strict=True))
        return f"{event['cards']:,} {kind}", *shown, f"{rates[1] / rates[0]:.0%}", restored

    cases = (
        (50_000, 40, pl.col("card"), "tokens"),
        (1_070_000, 2.5, pl.col("card"), "tokens"),
        (1_070_000, 2.5, number, "card numbers"),
    )
    header = ("Cards", "Without history", "With", "Ratio", "Restoring")
    table("Card state on librdkafka: per CPU-second, and peak", header, starmap(compare, cases))


def endurance(rig: Rig, work: Workloads) -> None:
    def results() -> Iterator[tuple[str, str]]:
        topic = loaded(rig, work.file("long.parquet", work.fresh(2_000_000)), times=5)
        memory = rig.drain(service(work.three, "librdkafka"), topic, 600).megabytes
        fifths = (max(memory[i * len(memory) // 5 : (i + 1) * len(memory) // 5]) for i in range(5))
        yield (
            "Peak MB in each fifth of ten million transactions",
            ", ".join(f"{m:.0f}" for m in fifths),
        )
        for client in CLIENTS:
            one, two = (
                rig.drain(service(work.three, client), topic, 5, n).per_second for n in (1, 2)
            )
            yield f"{client}: one replica, and two", f"{one:,.0f} and {two:,.0f} a second"
            began = time.monotonic()
            with rig.running(
                service(work.three, client), rig.topic(), f"idle-{client}", "alerts"
            ) as process:
                until_assigned(rig)
                yield f"{client}: from start to ready", f"{time.monotonic() - began:.1f} s"
                time.sleep(2)
                before = cpu_s(process)
                time.sleep(10)
                yield f"{client}: an idle topic", f"{(cpu_s(process) - before) / 10:.1%} of a core"
        rig.delete(topic)

    table("Memory, replicas, start and idling", ("", ""), results())


def until_assigned(rig: Rig) -> None:
    while '"assigned"' not in rig.log:
        time.sleep(0.02)
