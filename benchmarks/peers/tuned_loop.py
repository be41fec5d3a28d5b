"""The best hand-written loop: `BROKERS TOPIC GROUP ALERTS MODEL BATCH WAIT_S`."""

import gc
import pickle
import sys
import time
from itertools import chain
from operator import itemgetter
from pathlib import Path

import numpy as np
import orjson
from confluent_kafka import Consumer, Message, Producer

brokers, topic, group, alerts, model_file, batch, wait_s = sys.argv[1:]
model = pickle.loads(Path(model_file).read_bytes())
fields, width = itemgetter(*model.names), len(model.names)
settings = {
    "auto.offset.reset": "earliest",
    "enable.auto.commit": False,
    "fetch.queue.backoff.ms": 10,
}
consumer = Consumer({"bootstrap.servers": brokers, "group.id": group, **settings})
producer = Producer({"bootstrap.servers": brokers, "linger.ms": 0, "socket.nagle.disable": True})
consumer.subscribe([topic])
gc.disable()
commit_s, uncommitted = 0.0, False
while True:
    first = consumer.poll(0.2)
    if first is not None:
        messages = [first, *consumer.consume(int(batch) - 1, float(wait_s))]
        # Each dict is dropped at once, which keeps the batch in the processor's cache.
        numbers = chain.from_iterable(map(fields, map(orjson.loads, map(Message.value, messages))))
        scores = model.score(np.fromiter(numbers, float, len(messages) * width).reshape(-1, width))
        for i in np.flatnonzero(scores >= model.threshold).tolist():
            alert = {
                "transaction_id": orjson.loads(messages[i].value())["id"],
                "score": float(scores[i]),
            }
            producer.produce(alerts, orjson.dumps(alert))
        uncommitted = True
    if uncommitted and time.monotonic() > commit_s:
        producer.flush()
        consumer.commit(asynchronous=True)
        commit_s, uncommitted = time.monotonic() + 1, False
