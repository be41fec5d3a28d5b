"""From a producer's send to a subscriber's receipt of the alert, at a steady rate."""

import re
import threading
import time

import numpy as np
import orjson
from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.speed.rig import Contender, Rig, client_of, peer, service
from benchmarks.speed.workloads import Workloads
from benchmarks.tables import table

RATE = 2000
ODD_EVERY = 97
"""About 1% are made to alert, on top of the usual 0.2%, so that p99 rests on enough of them."""

SECONDS, ROUNDS = 15, 7
"""The median round counts, because a busy host can spoil a whole round."""


def waits_ms(rig: Rig, contender: Contender, rows: list[dict]) -> list[float]:
    topic, alerts = rig.topic(), rig.topic(1)
    producer = Producer({"bootstrap.servers": rig.brokers, "linger.ms": 0})
    subscriber = Consumer({"bootstrap.servers": rig.brokers, "group.id": "subscriber"})
    subscriber.assign([TopicPartition(alerts, 0, 0)])
    sent, received, done = {}, {}, threading.Event()

    def listen() -> None:
        while not done.is_set():
            if (message := subscriber.poll(0.1)) is not None:
                now = time.perf_counter()
                received.update(dict.fromkeys(re.findall(rb'"(odd\d+)"', message.value()), now))

    def send(first: int, count: int) -> None:
        began = time.perf_counter()
        for i in range(first, first + count):
            row = {**rows[i % len(rows)], "id": f"t{i}"}
            if i % ODD_EVERY == 0:
                row |= {"id": f"odd{i}", **{f"V{k}": -25.0 for k in range(1, 15)}}
            value = orjson.dumps(row)
            time.sleep(max(began + (i - first) / RATE - time.perf_counter(), 0))
            sent[row["id"].encode()] = time.perf_counter()
            producer.produce(topic, value, str(i))
        producer.flush()

    listener = threading.Thread(target=listen)
    listener.start()
    with rig.running(contender, topic, f"{topic}-group", alerts):
        while not received:
            send(0, 1)
            time.sleep(0.2)
        send(1, 2 * RATE)  # to warm up
        send(first := 10 * RATE, SECONDS * RATE)
        time.sleep(0.5)
    done.set()
    listener.join()
    subscriber.close()
    names = [f"odd{i}".encode() for i in range(first, first + SECONDS * RATE) if i % ODD_EVERY == 0]
    return [1000 * (received[name] - sent[name]) for name in names]


def latency(rig: Rig, work: Workloads) -> None:
    contenders = {
        "oddwire, librdkafka": service(work.three, "librdkafka"),
        "Relay, librdkafka": peer("floor", "librdkafka"),
        "oddwire, kafka-python": service(work.three, "kafka-python"),
        "Relay, kafka-python": peer("floor", "kafka-python"),
        "Tuned loop, no waiting": peer("tuned_loop", work.peer_file, 5000, 0),
    }
    rows, rounds = work.fresh(20_000).to_dicts(), {name: [] for name in contenders}
    waits_ms(rig, contenders["Relay, librdkafka"], rows)  # the broker's JIT needs a run too
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            rounds[name].append(np.quantile(waits_ms(rig, contender, rows), [0.5, 0.99]))
    found = {name: np.median(values, axis=0) for name, values in rounds.items()}

    def row(name: str) -> list[str]:
        relay = found[f"Relay, {client_of(name)}"]
        tuned = found["Tuned loop, no waiting"]
        ratios = (*found[name] / relay, found[name][1] / tuned[1])
        spans = zip(found[name], np.min(rounds[name], 0), np.max(rounds[name], 0), strict=True)
        waits = (f"{ms:.2f} ({least:.2f} to {most:.2f})" for ms, least, most in spans)
        return [name, *waits, *(f"{ratio:.2f}x" for ratio in ratios)]

    header = (
        "",
        "p50, ms",
        "p99, ms",
        "p50 to the relay",
        "p99 to the relay",
        "p99 to the tuned loop",
    )
    title = f"Latency at {RATE:,} a second, {ROUNDS} rounds of {SECONDS * RATE // ODD_EVERY} alerts"
    table(title, header, map(row, contenders))
