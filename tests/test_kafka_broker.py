import signal
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import confluent_kafka
import kafka
import pytest

from tools.kafka_broker import Broker, missing_tools

pytestmark = pytest.mark.skipif(missing_tools() is not None, reason=str(missing_tools()))


@pytest.fixture(scope="module")
def secured():
    with Broker(secure=True, properties={"num.partitions": 1}) as broker:
        yield broker


def endpoint(address):
    host, port = address.split(":")
    return host, int(port)


def listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(endpoint(address)) == 0


def send_with_kafka_python(address, topic, **settings):
    producer = kafka.KafkaProducer(bootstrap_servers=address, **settings)
    try:
        return producer.send(topic, b"kafka-python").get(30).offset
    finally:
        producer.close()


def send_with_librdkafka(address, topic, **settings):
    settings = {key.replace("_", "."): str(value) for key, value in settings.items()}
    producer = confluent_kafka.Producer({"bootstrap.servers": address, **settings})
    reports = []
    producer.produce(topic, b"librdkafka", on_delivery=lambda *report: reports.append(report))
    producer.flush(30)
    [(error, message)] = reports
    return error or message.offset()


def test_tls(secured):
    at, ca, tls = secured.tls_address, secured.ca_file, {"security_protocol": "SSL"}
    assert send_with_kafka_python(at, "tls", ssl_cafile=ca, **tls) == 0
    assert send_with_librdkafka(at, "tls", ssl_ca_location=ca, **tls) == 1


def test_mutual_tls(secured):
    ca, cert, key = secured.ca_file, secured.client_cert_file, secured.client_key_file
    at, tls = secured.mtls_address, {"security_protocol": "SSL"}
    files = {"ssl_cafile": ca, "ssl_certfile": cert, "ssl_keyfile": key}
    assert send_with_kafka_python(at, "mtls", **files, **tls) == 0
    files = {"ssl_ca_location": ca, "ssl_certificate_location": cert, "ssl_key_location": key}
    assert send_with_librdkafka(at, "mtls", **files, **tls) == 1


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_sasl_admits_one_user_and_denies_the_other(secured, mechanism):
    at, sasl = secured.sasl_address, {"security_protocol": "SASL_SSL", "sasl_mechanism": mechanism}
    login = {"sasl_plain_username": secured.username, "sasl_plain_password": secured.password}
    assert send_with_kafka_python(at, mechanism, ssl_cafile=secured.ca_file, **login, **sasl) == 0
    sasl |= {"ssl_ca_location": secured.ca_file, "sasl_password": secured.password}
    assert send_with_librdkafka(at, mechanism, sasl_username=secured.username, **sasl) == 1
    error = send_with_librdkafka(at, mechanism, sasl_username=secured.powerless_username, **sasl)
    assert error.name() == "TOPIC_AUTHORIZATION_FAILED"


def handshake(address, ca_file):
    context = ssl.create_default_context(cafile=ca_file)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    # Under TLS 1.3 a missing client certificate would be reported only after the handshake.
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    with context.wrap_socket(socket.socket(), server_hostname="127.0.0.1") as connection:
        connection.connect(endpoint(address))
        return connection.getpeercert()["subject"]


def test_certificates_pass_strict_checks_and_are_enforced(secured):
    assert handshake(secured.tls_address, secured.ca_file) == ((("commonName", "broker"),),)
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake(secured.tls_address, secured.other_ca_file)
    with pytest.raises((ssl.SSLError, ConnectionResetError)):
        handshake(secured.mtls_address, secured.ca_file)


def test_ports_and_records_survive_a_crash(secured):
    assert send_with_librdkafka(secured.address, "crash") == 0
    secured.kill()
    assert not listening(secured.address)
    secured.start()
    assert send_with_librdkafka(secured.address, "crash") == 1


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_the_broker_ends_with_its_owner(tmp_path, ending, code):
    address = Broker(tmp_path).address
    options = ["--port", str(endpoint(address)[1]), "--data", tmp_path]
    command = [sys.executable, "-m", "tools.kafka_broker", *options]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE) as owner:
        ready = any(address.encode() in line for line in owner.stdout) and listening(address)
        owner.send_signal(ending)
        assert (ready, owner.wait()) == (True, code)
    deadline = time.monotonic() + 30
    while listening(address) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not listening(address)


def test_missing_tools_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Java 17 or later and Maven" in missing_tools()
