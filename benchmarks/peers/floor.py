"""A client that only consumes: `BROKERS TOPIC GROUP ALERTS CLIENT`.

It is also the relay of the latency benchmark: it passes on messages whose id starts with "odd".
Only batches that are small are searched for them, so a backlog costs nothing but consuming.
"""

import gc
import sys

brokers, topic, group, alerts, client = sys.argv[1:]
gc.disable()

if client == "librdkafka":
    from confluent_kafka import Consumer, Producer

    settings = {"auto.offset.reset": "earliest", "fetch.queue.backoff.ms": 10}
    commits = {"auto.commit.interval.ms": 200}
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": group, **settings, **commits})
    send = Producer({"bootstrap.servers": brokers, "linger.ms": 0}).produce
    consumer.subscribe([topic])

    def poll() -> list[bytes]:
        first = consumer.poll(0.2)
        messages = [] if first is None else [first, *consumer.consume(3999, 0)]
        return [message.value() for message in messages] if len(messages) < 200 else []
else:
    from kafka import KafkaConsumer, KafkaProducer

    settings = {"auto_offset_reset": "earliest", "auto_commit_interval_ms": 500}
    common = {"bootstrap_servers": brokers, "metrics_enabled": False}
    consumer = KafkaConsumer(topic, group_id=group, **common, **settings)
    send = KafkaProducer(**common, enable_idempotence=False).send

    def poll() -> list[bytes]:
        batches = consumer.poll(1000, 4000).values()
        return [record.value for records in batches if len(records) < 200 for record in records]


while True:
    for value in poll():
        if value.startswith(b'{"id":"odd'):
            send(alerts, value)
