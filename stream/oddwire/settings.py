"""Every setting of the commands that talk to Kafka, checked once at the start."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from oddwire.durations import seconds_in
from oddwire.errors import InputError

Client = Literal["kafka-python", "librdkafka"]

_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")


@dataclass(frozen=True, kw_only=True)
class Connection:
    brokers: str
    """HOST:PORT of a broker, or several with commas."""
    client: Client | None = None
    """The Kafka client. kafka-python, except that sending files and traffic uses librdkafka."""
    kafka: list[str] = field(default_factory=list)
    """KEY=VALUE for the client, such as session.timeout.ms=10000. May be repeated."""
    tls: Annotated[bool | None, Parameter(negative="--no-tls")] = None
    """Encrypt, and verify the broker. On whenever a certificate or SASL is given."""
    tls_ca: Path | None = None
    """PEM file of the authority to trust, instead of the system's."""
    tls_cert: Path | None = None
    """PEM certificate for mutual TLS."""
    tls_key: Path | None = None
    """Its private key. A passphrase comes from ODDWIRE_TLS_KEY_PASSWORD."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    """How to log in."""
    sasl_username: str | None = None
    """Whom to log in as."""
    sasl_password_file: Path | None = None
    """A file with the password. Otherwise it comes from ODDWIRE_SASL_PASSWORD."""
    connect_timeout: str = "15s"
    """How long to try to reach the cluster at the start."""

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"[^\s/@]+:\d{1,5}", b.strip()) for b in self.brokers.split(",")):
            raise InputError("--brokers must be HOST:PORT, such as 127.0.0.1:9092.")
        seconds_in(self.connect_timeout, "--connect-timeout")


@dataclass(frozen=True, kw_only=True)
class Topics:
    topic: str = "transactions"
    """The topic of transactions."""
    alerts_topic: str = "alerts"
    """Where alerts go."""
    labels_topic: str = "labels"
    """Where labels arrive."""
    dead_letter_topic: str = "dead-letters"
    """Where messages that cannot be used go."""

    def __post_init__(self) -> None:
        names = list(vars(self).values())
        if not all(map(_TOPIC_NAME.fullmatch, names)):
            raise InputError("A topic's name may hold only letters, digits, '.', '_' and '-'.")
        if len(set(names)) < len(names):
            raise InputError("The four topics need different names, or oddwire would read itself.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Of the service."""

    connection: Annotated[Connection, Parameter(name="*", group="Kafka")]
    topics: Annotated[Topics, Parameter(name="*", group="Topics")] = field(default_factory=Topics)
    group: str = "oddwire"
    """The consumer group. Replicas with the same one share the work."""
    metrics_host: str = "127.0.0.1"
    """The address for /metrics, /healthz and /readyz."""
    metrics_port: int = 9464
    """Their port. 0 takes a free one, which the log gives."""
    horizon: str = "120d"
    """How far back recall looks, in transaction time."""
    stall_timeout: str = "2m"
    """How long work may stand still before health fails."""
    allow_moved_cards: bool = False
    """Go on when a card turns up on another partition, although it may lose its history."""

    def __post_init__(self) -> None:
        if not _TOPIC_NAME.fullmatch(self.ledger_topic):
            raise InputError("--group names topics, so may hold letters, digits, '.', '_' and '-'.")
        if not 0 <= self.metrics_port <= 65535:
            raise InputError("--metrics-port must be between 0 and 65535.")
        if self.horizon_s < 60 or self.stall_s < 1:
            raise InputError("--horizon must be at least 1m, and --stall-timeout at least 1s.")

    @property
    def horizon_s(self) -> float:
        return seconds_in(self.horizon, "--horizon")

    @property
    def stall_s(self) -> float:
        return seconds_in(self.stall_timeout, "--stall-timeout")

    @property
    def ledger_topic(self) -> str:
        return f"{self.group}-{self.topics.topic}-ledger"

    @property
    def cards_topic(self) -> str:
        return f"{self.group}-{self.topics.topic}-cards"
