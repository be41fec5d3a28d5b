"""Reading the alert topic as it grows."""

import time
from collections.abc import Iterator

import msgspec

from oddwire import logs
from oddwire.errors import InputError
from oddwire.kafka.cluster import Cluster
from oddwire.kafka.interface import Batch
from oddwire.messages import Alert


def follow_alerts(
    cluster: Cluster, topic: str, *, from_start: bool, follow: bool = True
) -> Iterator[list[Alert]]:
    """The new alerts, several times a second. Joins no group, so takes them from nobody."""
    places = cluster.admin.places(topic)
    if not places and not follow:
        raise InputError(f"Topic {topic} does not exist. Start `oddwire run`, which creates it.")
    if not places:
        logs.warning("waiting_for_topic", topic=topic, remedy="`oddwire run` creates it")
    while not places:
        time.sleep(0.5)
        places = cluster.admin.places(topic)
    offsets = cluster.admin.offsets(places, end=not from_start)
    if not follow:
        yield from (_alerts(batch) for batch in cluster.read_to_end(offsets))
        return
    consumer = cluster.consumer()
    try:
        consumer.assign(offsets)
        while True:
            yield _alerts(consumer.poll(0.1, 1000))
    finally:
        consumer.close(2)


def _alerts(batch: Batch) -> list[Alert]:
    alerts = []
    for i, value in enumerate(batch.values):
        try:
            alerts.append(msgspec.json.decode(value or b"", type=Alert))
        except (ValueError, RecursionError):
            logs.warning("not_an_alert", partition=batch.partitions[i], offset=batch.offsets[i])
    return alerts
