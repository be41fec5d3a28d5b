"""Putting the service together, and taking it down again."""

import ctypes
import gc
import platform
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from oddwire import logs
from oddwire.features.history import History
from oddwire.kafka.admin import Admin
from oddwire.kafka.cluster import Cluster
from oddwire.service import ledger
from oddwire.service.card_store import CardStore
from oddwire.service.checkpoint import Checkpoint
from oddwire.service.endpoints import serving
from oddwire.service.follower import Follower
from oddwire.service.health import Health, Stopped
from oddwire.service.metrics import Metrics
from oddwire.service.outbox import Outbox
from oddwire.service.pipeline import Pipeline
from oddwire.service.reloader import Reloader
from oddwire.service.service import Service, persist
from oddwire.service.watcher import Watcher
from oddwire.settings import Settings

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def serve(model_path: Path, settings: Settings) -> None:
    """Run until SIGTERM or SIGINT. Call it on the main thread."""
    health = Health(settings.stall_s)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: health.stop())
    with ExitStack() as stack, suppress(Stopped):
        service = _assemble(model_path, settings, health, stack)
        _tune_process()
        service.run()
    logs.info("stopped")


def _tune_process() -> None:
    # What was loaded stays, and batches hold no cycles, so one batch should not start a collection.
    # But kafka-python leaves cycles at every fetch: collecting 50,000 objects would take 20 ms.
    gc.freeze()
    gc.set_threshold(6000)
    sys.setswitchinterval(0.0005)  # kafka-python's threads need the GIL to send an alert
    # glibc would give each fetch's buffers back to the system, only to fault them in again.
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((_M_MMAP_THRESHOLD, 16 << 20), (_M_TRIM_THRESHOLD, 64 << 20)):
            ctypes.CDLL(None).mallopt(option, size)


def _assemble(model_path: Path, settings: Settings, health: Health, stack: ExitStack) -> Service:
    reloader = Reloader(model_path, settings.topics.topic)
    model = reloader.first.model
    logs.info("model_loaded", version=model.version, threshold=round(model.threshold, 3))
    metrics, history = Metrics(model), History(model.snapshot)
    stack.enter_context(serving(settings.metrics_host, settings.metrics_port, metrics, health))
    cluster = Cluster(settings.connection, waiting=health.waiting)
    partitions = _prepare_topics(cluster.admin, settings, health)
    watcher = Watcher(cluster.admin, settings.topics)

    producer = cluster.producer()
    stack.callback(producer.close)
    outbox = Outbox(producer, health)
    follower = Follower(cluster, settings, outbox, metrics, history.merchants)
    stack.callback(follower.close)
    labels_first = bool(model.schema.roles.merchant)
    persist(lambda: follower.start(watcher.latest(), labels_first=labels_first), health)
    store = None
    if model.schema.roles.card:
        fingerprint = model.measurer.key_fingerprint
        store = CardStore(cluster, settings.cards_topic, partitions, history.cards, fingerprint)

    consumer = cluster.consumer(settings.group)
    stack.callback(consumer.close, 10)
    checkpoint = Checkpoint(settings, consumer, outbox, follower, history.cards, store)
    pipeline = Pipeline(
        reloader.first, history, settings.topics, outbox, checkpoint, follower, metrics
    )
    service = Service(consumer, cluster.admin, pipeline, watcher, reloader, health)
    # Closing the consumer revokes its partitions. After a failure that must commit nothing.
    stack.callback(service.abandon)

    done = threading.Event()
    stack.callback(done.set)
    health.beat()
    for watch in (watcher.watch, reloader.watch, health.watch):
        threading.Thread(target=watch, args=(done,), daemon=True).start()
    return service


def _prepare_topics(admin: Admin, settings: Settings, health: Health) -> int:
    """Wait for the input topic, create the others, and return the number of input partitions."""
    topics, told_s = settings.topics, 0.0
    while not (partitions := admin.partitions(topics.topic)):
        health.problems = {f"topic {topics.topic} does not exist"}
        if time.monotonic() > told_s:
            told_s = time.monotonic() + 30
            logs.warning(
                "waiting_for_topic", topic=topics.topic, remedy="create it, or set --topic"
            )
        health.waiting()
        time.sleep(0.25)
    for topic in (topics.alerts_topic, topics.dead_letter_topic, topics.labels_topic):
        admin.ensure(topic, 1)
    admin.ensure(settings.ledger_topic, 1, ledger.topic_config(settings.horizon_s))
    return partitions
