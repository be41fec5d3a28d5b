"""Connection settings as client options, under librdkafka's names."""

import os
from pathlib import Path

from oddwire.errors import InputError
from oddwire.settings import Connection

Options = dict[str, str]

KAFKA_PYTHON_NAMES = {
    "fetch.wait.max.ms": "fetch_max_wait_ms",
    "message.max.bytes": "max_request_size",
    "sasl.username": "sasl_plain_username",
    "sasl.password": "sasl_plain_password",
    "ssl.ca.location": "ssl_cafile",
    "ssl.certificate.location": "ssl_certfile",
    "ssl.key.location": "ssl_keyfile",
    "ssl.key.password": "ssl_password",
    "topic.metadata.refresh.interval.ms": "metadata_max_age_ms",
}
"""Where its name is not librdkafka's with underscores. Users may give either."""

_REFUSED = {
    "would commit offsets before their alerts are safe": (
        "enable.auto.commit auto.commit.enable enable.auto.offset.store"
    ),
    "would let alerts be lost": (
        "acks request.required.acks retries message.send.max.retries delivery.report.only.error "
        "delivery.timeout.ms message.timeout.ms"
    ),
    "would skip transactions, or score aborted ones": "auto.offset.reset isolation.level",
    "would break the way in which oddwire shares work and reports delivery": (
        "partitioner partition.assignment.strategy group.protocol transactional.id "
        "enable.idempotence key.serializer value.serializer key.deserializer value.deserializer "
        "enable.partition.eof allow.auto.create.topics"
    ),
    "would turn off verification of the broker; use --tls-ca": (
        "enable.ssl.certificate.verification ssl.endpoint.identification.algorithm "
        "ssl.check.hostname"
    ),
    "is set by --brokers or --group": "bootstrap.servers metadata.broker.list group.id",
    "is a secret; use ODDWIRE_SASL_PASSWORD or ODDWIRE_TLS_KEY_PASSWORD": (
        "sasl.password ssl.key.password ssl.key.pem"
    ),
}


def passed_through(connection: Connection) -> Options:
    ours = {theirs: name for name, theirs in KAFKA_PYTHON_NAMES.items()}
    ours["sasl_mechanisms"] = "sasl.mechanism"
    options = {}
    for pair in connection.kafka:
        given, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError("--kafka takes KEY=VALUE, such as session.timeout.ms=10000.")
        key = ours.get(given.replace(".", "_"), given.replace("_", "."))
        for why, keys in _REFUSED.items():
            if key.removeprefix("topic.") in keys.split():
                raise InputError(f"--kafka {given} is refused: it {why}.")
        options[key] = value
    return options


def for_access(connection: Connection) -> Options:
    """What any client needs in order to reach the cluster."""
    extra = {
        key: value
        for key, value in passed_through(connection).items()
        if key.startswith(("ssl.", "sasl.", "security.", "client.id"))
    }
    options = {"bootstrap.servers": connection.brokers.replace(" ", ""), "client.id": "oddwire"}
    options |= _tls(connection)
    if connection.sasl_mechanism:
        options["sasl.mechanism"] = connection.sasl_mechanism
    if connection.sasl_username:
        options["sasl.username"] = connection.sasl_username
    options |= extra
    sasl = any(key.startswith("sasl.") for key in options)
    if sasl:
        options |= _password(connection, options)
    tls = connection.tls
    if tls is None:
        tls = sasl or any(key.startswith("ssl.") for key in options)
    protocol = ("SASL_" if sasl else "") + ("SSL" if tls else "PLAINTEXT")
    options["security.protocol"] = options.get("security.protocol", protocol).upper()
    return options


def _tls(connection: Connection) -> Options:
    if bool(connection.tls_cert) != bool(connection.tls_key):
        raise InputError("Mutual TLS needs both --tls-cert and --tls-key.")
    files = {
        "ssl.ca.location": connection.tls_ca,
        "ssl.certificate.location": connection.tls_cert,
        "ssl.key.location": connection.tls_key,
    }
    options = {key: str(path) for key, path in files.items() if path and _read(path)}
    if connection.tls_key and (passphrase := os.environ.get("ODDWIRE_TLS_KEY_PASSWORD")):
        options["ssl.key.password"] = passphrase
    return options


def _password(connection: Connection, options: Options) -> Options:
    file = connection.sasl_password_file
    password = _read(file).rstrip("\r\n") if file else os.environ.get("ODDWIRE_SASL_PASSWORD")
    if not (password and "sasl.username" in options and "sasl.mechanism" in options):
        raise InputError(
            "SASL needs --sasl-mechanism, --sasl-username, and a password in "
            "ODDWIRE_SASL_PASSWORD or --sasl-password-file."
        )
    return {"sasl.password": password}


def _read(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text
