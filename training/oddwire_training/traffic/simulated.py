"""Endless simulated traffic."""

import signal
from contextlib import suppress

from oddwire import logs
from oddwire.kafka.cluster import Cluster
from oddwire.settings import Connection, Topics
from oddwire_training.traffic.encoding import Plan
from oddwire_training.traffic.sender import Sender
from oddwire_training.traffic.sources import SIMULATED_ROLES, from_simulator


def send_forever(
    connection: Connection,
    topics: Topics,
    history: tuple[int, float, int],
    rate: float,
    delay_s: float,
) -> None:
    """`history` is the cards, days and seed of the file that this continues."""
    logs.configure(clients=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cluster = Cluster(connection, "librdkafka")
    sender = Sender(cluster, topics, Plan(roles=SIMULATED_ROLES, rate=rate, label_delay_s=delay_s))
    # A restart goes on after what the topic already has, so that no id comes twice.
    places = cluster.admin.places(topics.topic)
    sent = sum(cluster.admin.offsets(places, end=True).values())
    with suppress(KeyboardInterrupt):
        sender.send(from_simulator(*history, skip=sent))
    sender.finish(remaining_labels=False)
