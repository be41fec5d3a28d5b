"""oddwire as its users run it: commands in processes of their own, and an independent client."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from prometheus_client.parser import text_string_to_metric_families

from tests.support.data import encoded

ODDWIRE = (sys.executable, "-m", "oddwire")
DEADLINE_S = float(os.environ.get("TEST_DEADLINE_S", 180))
QUICK = ("--kafka", "session.timeout.ms=3000", "--kafka", "heartbeat.interval.ms=300")


def oddwire(*arguments, env=None, status=0, **options):
    done = subprocess.run(
        [*ODDWIRE, *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        timeout=600,
        **options,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def until(condition, what="", seconds=DEADLINE_S):
    """The deadline only ends a test that would hang. Returns the condition's value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting: {what() if callable(what) else what}"
        time.sleep(0.1)
    return value


class Replica:
    def __init__(self, command, log, env=None):
        self.log_file = log
        with log.open("w") as stderr:
            self.process = subprocess.Popen(
                list(map(str, command)), stderr=stderr, env={**os.environ, **(env or {})}
            )

    @property
    def log(self):
        return self.log_file.read_text()

    def events(self, name):
        lines = (line for line in self.log.splitlines(True) if line.endswith("}\n"))
        return [event for event in map(json.loads, lines) if event["event"] == name]

    def until(self, condition, what=""):
        def check():
            assert self.process.poll() is None, self.log
            return condition()

        return until(check, lambda: f"{what}\n{self.log}")

    @property
    def address(self):
        return urlsplit(self.until(lambda: self.events("serving_metrics"))[0]["url"]).netloc

    def get(self, path):
        with contextlib.closing(HTTPConnection(self.address, timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def ready(self):
        self.until(lambda: self.get("/readyz")[0] == 200, "ready")
        return self

    def series(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (s for family in families for s in family.samples if s.name == f"oddwire_{name}")
        return [sample for sample in samples if labels.items() <= sample.labels.items()]

    def metric(self, name, **labels):
        found = self.series(name, **labels)
        return sum(sample.value for sample in found) if found else None

    def reaches(self, value, name, **labels):
        self.until(lambda: self.metric(name, **labels) == value, f"{name} {labels} = {value}")

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def exit_status(self):
        return self.process.wait(DEADLINE_S)


class Stage(contextlib.AbstractContextManager):
    """Topics and a group with names of their own, on a broker that other tests share."""

    def __init__(self, brokers, name, folder):
        self.brokers, self.group, self.folder = brokers, name, folder
        self.input, self.alerts_topic, self.labels_topic, self.dead_topic = (
            f"{name}-{topic}" for topic in ("in", "alerts", "labels", "dead")
        )
        self.config = {"bootstrap.servers": brokers, "log_level": 0}
        self.admin = AdminClient(self.config)
        self.replicas = []

    def __exit__(self, *_):
        for replica in self.replicas:
            replica.kill()

    @property
    def flags(self):
        return [
            *("--brokers", self.brokers, "--topic", self.input),
            *("--alerts-topic", self.alerts_topic, "--labels-topic", self.labels_topic),
            *("--dead-letter-topic", self.dead_topic),
        ]

    def create(self, topic=None, partitions=4, **config):
        topic = topic or self.input
        if not self.admin.list_topics(timeout=30).cluster_id.startswith("mockCluster"):
            config = {key.replace("_", "."): str(value) for key, value in config.items()}
            self.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
        until(lambda: self.places(topic), f"topic {topic}")
        return self

    def places(self, topic):
        found = self.admin.list_topics(topic, timeout=30).topics[topic].partitions
        return [TopicPartition(topic, partition, 0) for partition in found]

    def start(self, model, *flags, client="librdkafka", program=ODDWIRE, env=None):
        command = [*program, "run", model, *self.flags, "--group", self.group, "--client", client]
        log = self.folder / f"replica-{len(self.replicas)}.log"
        self.replicas.append(Replica([*command, "--metrics-port", 0, *QUICK, *flags], log, env))
        return self.replicas[-1]

    @contextlib.contextmanager
    def producer(self, config=None, topic=None, **options):
        """Yields a function of a record and its key. Everything is acknowledged at the end."""
        # Idempotent, or a retry to a new topic's leader could reorder a card's payments.
        own = {"partitioner": "murmur2_random", "enable.idempotence": True}
        client = Producer({**self.config, **own, **(config or {})})
        failures = []

        def report(error, _):
            failures.extend([error] if error else [])

        def produce(record, key=None):
            client.produce(topic or self.input, encoded(record), key, on_delivery=report, **options)
            if len(client) > 50_000:
                client.flush(DEADLINE_S)

        yield produce
        assert client.flush(DEADLINE_S) == 0
        assert not failures

    def send(self, records, topic=None, key=None, config=None, **options):
        with self.producer(config, topic, **options) as produce:
            for record in records:
                produce(record, str(record[key]) if key and isinstance(record, dict) else None)

    def read(self, topic):
        """Every record that the topic holds now."""
        own = {"group.id": "reader", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        consumer = Consumer({**self.config, **own, "auto.offset.reset": "earliest"})
        places, records, ended = self.places(topic), [], set()
        consumer.assign(places)
        while len(ended) < len(places):
            message = consumer.poll(60)
            assert message is not None, f"cannot read {topic}"
            if message.error() is None:
                records.append(message)
            elif message.error().code() == KafkaError._PARTITION_EOF:
                ended.add(message.partition())
        consumer.close()
        return records

    def alerts(self):
        return [json.loads(record.value()) for record in self.read(self.alerts_topic)]

    def dead_letters(self):
        return [
            {"key": record.key(), "value": record.value()}
            | {name: value.decode() for name, value in record.headers()}
            for record in self.read(self.dead_topic)
        ]

    def committed(self):
        def ask():
            # A broker that has just started has no coordinator for the group yet.
            with contextlib.suppress(KafkaException):
                found = consumer.committed(self.places(self.input), timeout=30)
                return not any(place.error for place in found) and found

        with contextlib.closing(Consumer({**self.config, "group.id": self.group})) as consumer:
            return sum(max(place.offset, 0) for place in until(ask, "the group's offsets"))

    def until_committed(self, records):
        def logs():
            return "\n".join(replica.log for replica in self.replicas)

        def done():
            assert any(replica.process.poll() is None for replica in self.replicas), logs()
            return self.committed() == records

        until(done, logs)
