"""Topics and offsets of the cluster.

This uses librdkafka whichever client carries the records: it keeps to its deadlines, and tells a
wrong password or certificate from a broker that is away. kafka-python does neither.
"""

import logging
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from typing import Any

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, OffsetSpec
from confluent_kafka.cimpl import NewTopic

from oddwire.errors import InputError, OddwireError
from oddwire.kafka.interface import Place
from oddwire.kafka.librdkafka import DENIED, is_refusal, make, refusal
from oddwire.kafka.options import Options

_TIMEOUT_S = 5.0


class Unreachable(OddwireError):
    """The cluster did not answer. It may later."""


class Admin:
    def __init__(
        self, access: Options, connect_timeout_s: float, waiting: Callable[[], None]
    ) -> None:
        self._brokers = access["bootstrap.servers"]
        self._errors: list[KafkaError] = []
        quiet = logging.getLogger("librdkafka.admin")
        quiet.disabled = True
        own = {"allow.auto.create.topics": False, "reconnect.backoff.max.ms": 1000, "logger": quiet}
        self._options = {**access, **own}
        self._client = make(AdminClient, {**self._options, "error_cb": self._hear})
        self.embedded = self._connect(connect_timeout_s, waiting).startswith("mockCluster")
        """Whether this is librdkafka's own small broker, which knows few admin requests."""

    def partitions(self, topic: str) -> int:
        """0 if the topic does not exist."""
        found = self._ask(lambda: self._client.list_topics(topic, _TIMEOUT_S), f"topic {topic}")
        error = found.topics[topic].error
        if error and error.code() in DENIED:
            raise refusal(error, f"topic {topic}")
        return len(found.topics[topic].partitions)

    def places(self, topic: str) -> list[Place]:
        return [(topic, partition) for partition in range(self.partitions(topic))]

    def ensure(self, topic: str, partitions: int, config: Mapping[str, str] | None = None) -> int:
        """Create the topic unless it exists. Returns its number of partitions."""
        if count := self.partitions(topic):
            self._require_policy(topic, (config or {}).get("cleanup.policy"))
            return count
        wanted = NewTopic(topic, partitions, config=dict(config or {}))
        try:
            if self.embedded:
                make(Producer, {"bootstrap.servers": self._brokers}).list_topics(topic, _TIMEOUT_S)
            else:
                self._client.create_topics([wanted], request_timeout=30)[topic].result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                settings = "".join(f", {key}={value}" for key, value in (config or {}).items())
                raise InputError(
                    f"Topic {topic} is missing, and oddwire could not create it: "
                    f"{error.args[0].str()} Create it with {partitions} partitions{settings}."
                ) from None
        for _ in range(100):
            if count := self.partitions(topic):
                return count
            time.sleep(0.1)
        raise Unreachable(f"Topic {topic} was created but does not show. Check the cluster.")

    def offsets(self, places: Collection[Place], *, end: bool) -> dict[Place, int]:
        """The first offsets, or the ends as far as a reader of committed transactions can get."""
        spec = OffsetSpec.latest() if end else OffsetSpec.earliest()  # type: ignore[no-untyped-call]
        futures = self._client.list_offsets(
            {TopicPartition(*place): spec for place in places},
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=_TIMEOUT_S,
        )
        return {
            (place.topic, place.partition): self._ask(future.result, f"topic {place.topic}").offset
            for place, future in futures.items()
        }

    def committed(self, group: str, places: Collection[Place]) -> dict[Place, int]:
        """The group's offsets, where it has any."""
        # Not the admin request: around a broker's restart it hangs for good, or aborts the process.
        reader = make(Consumer, {**self._options, "group.id": group, "enable.auto.commit": False})
        wanted = [TopicPartition(*place) for place in places]
        with closing(reader):
            found = self._ask(lambda: reader.committed(wanted, _TIMEOUT_S), f"group {group}")
        if errors := [place.error for place in found if place.error]:
            raise Unreachable(f"Cannot read the offsets of group {group}: {errors[0].str()}.")
        return {(p.topic, p.partition): p.offset for p in found if p.offset >= 0}

    def _hear(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._errors[:] = [error]

    def _connect(self, timeout_s: float, waiting: Callable[[], None]) -> str:
        deadline = time.monotonic() + timeout_s
        while True:
            waiting()
            try:
                return str(self._ask(lambda: self._client.list_topics(timeout=1), "").cluster_id)
            except Unreachable as error:
                if time.monotonic() > deadline:
                    raise InputError(
                        f"{error} Check --brokers, and whether it needs --tls or SASL."
                    ) from None

    def _ask(self, question: Callable[[], Any], subject: str) -> Any:
        try:
            answer = question()
        except KafkaException as failure:
            self._client.poll(0)
            causes = [*self._errors, failure.args[0]]
            for error in filter(is_refusal, causes):
                raise refusal(error, subject) from None
            raise Unreachable(
                f"Cannot reach Kafka at {self._brokers}: {causes[0].str()}."
            ) from None
        self._client.poll(0)
        self._errors.clear()
        return answer

    def _require_policy(self, topic: str, policy: str | None) -> None:
        """Under the broker's default, state and labels would vanish after a week."""
        if policy is None or self.embedded:
            return
        resource = ConfigResource(ConfigResource.Type.TOPIC, topic)
        try:
            future = self._client.describe_configs([resource], request_timeout=_TIMEOUT_S)
            actual = future[resource].result()["cleanup.policy"].value
        except KafkaException:
            return  # not every service account may read a topic's settings
        if not {"compact"} <= set(actual.split(",")) <= set(policy.split(",")):
            raise InputError(
                f"Topic {topic} has cleanup.policy={actual}, which would lose oddwire's state. "
                f"Set it to {policy}."
            )
