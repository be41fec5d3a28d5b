"""TLS, SASL and permissions on a real broker."""

import uuid

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from tests.support import data
from tests.support.stage import Stage, oddwire
from tools.kafka_broker import Broker


@pytest.fixture(scope="module")
def broker(needs_kafka):
    with Broker(secure=True) as broker:
        yield broker


@pytest.fixture
def stage(broker, tmp_path):
    with Stage(broker.address, uuid.uuid4().hex[:8], tmp_path) as stage:
        yield stage


def login(broker, mechanism="SCRAM-SHA-512", username=None):
    name = username or broker.username
    return ("--tls-ca", broker.ca_file, "--sasl-mechanism", mechanism, "--sasl-username", name)


def ways(broker):
    certificate = ("--tls-cert", broker.client_cert_file, "--tls-key", broker.client_key_file)
    return {
        "tls": (broker.tls_address, ("--tls-ca", broker.ca_file)),
        "mutual": (broker.mtls_address, ("--tls-ca", broker.ca_file, *certificate)),
        "plain": (broker.sasl_address, login(broker, "PLAIN")),
        "scram": (broker.sasl_address, login(broker)),
    }


@pytest.mark.parametrize("way", ["tls", "mutual", "plain", "scram"])
def test_every_command_connects(broker, stage, plain_file, tmp_path, client, way):
    stage.brokers, flags = ways(broker)[way]
    env = {"ODDWIRE_SASL_PASSWORD": broker.password}
    data.plain(300, seed=5, fraud_share=0.1).write_csv(tmp_path / "rows.csv")
    oddwire("replay", tmp_path / "rows.csv", *stage.flags, *flags, "--client", client, env=env)

    replica = stage.start(plain_file, *flags, client=client, env=env)
    stage.until_committed(300)

    shown = oddwire("alerts", *stage.flags, *flags, "--client", client, "--no-follow", env=env)
    assert len(shown.stdout.splitlines()) == len(stage.alerts()) > 10
    assert broker.password not in replica.log


def test_a_wrong_password_or_certificate_is_named(broker, stage, plain_file, tmp_path, client):
    (tmp_path / "password").write_text("not-the-password\n")
    cases = {
        "refused the login": (
            broker.sasl_address,
            *login(broker),
            "--sasl-password-file",
            tmp_path / "password",
        ),
        "certificate verify failed": (broker.tls_address, "--tls-ca", broker.other_ca_file),
        "--tls-cert": (broker.mtls_address, "--tls-ca", broker.ca_file),
        "needs --tls": (broker.tls_address, "--connect-timeout", "1s"),
    }
    for cause, (stage.brokers, *flags) in cases.items():
        replica = stage.start(plain_file, *flags, client=client)
        assert replica.exit_status() == 2
        assert cause in replica.log.splitlines()[-1]
        assert "not-the-password" not in replica.log
        assert "Traceback" not in replica.log


def test_each_missing_permission_is_named_and_the_documented_ones_suffice(
    broker, stage, card_file, client
):
    stage.create().send([*data.dicts(data.future(days=1)), b"junk"], key="card")
    sent, stage.brokers = len(stage.read(stage.input)), broker.sasl_address
    flags, env = (
        login(broker, username=broker.powerless_username),
        {"ODDWIRE_SASL_PASSWORD": broker.password},
    )
    own = [f"{stage.group}-{stage.input}-{name}" for name in ("ledger", "cards")]

    def allow(operation, *names, kind=ResourceType.TOPIC):
        who = (f"User:{broker.powerless_username}", "*", operation, AclPermissionType.ALLOW)
        acls = [AclBinding(kind, name, ResourcePatternType.LITERAL, *who) for name in names]
        for created in stage.admin.create_acls(acls).values():
            created.result()

    def refusal():
        replica = stage.start(card_file, *flags, client=client, env=env)
        assert replica.exit_status() == 2, replica.log
        return replica.log.splitlines()[-1]

    assert f"denies access to topic {stage.input}" in refusal()
    allow(AclOperation.READ, stage.input, stage.labels_topic, *own)
    allow(AclOperation.WRITE, stage.alerts_topic, *own)
    allow(AclOperation.DESCRIBE, stage.dead_topic)
    assert f"Topic {stage.alerts_topic} is missing" in refusal()
    allow(AclOperation.CREATE, stage.alerts_topic, stage.dead_topic, stage.labels_topic, *own)
    assert f"group {stage.group}" in refusal()
    allow(AclOperation.READ, stage.group, kind=ResourceType.GROUP)
    assert f"denies writing to topic {stage.dead_topic}" in refusal()
    allow(AclOperation.WRITE, stage.dead_topic)
    stage.start(card_file, *flags, client=client, env=env)
    stage.until_committed(sent)


@pytest.mark.parametrize(
    "option",
    [
        "enable.auto.commit=true",
        "enable_auto_commit=True",
        "acks=0",
        "ssl_check_hostname=false",
        "sasl_plain_password=hunter2",
    ],
)
def test_options_that_break_delivery_or_trust_are_refused(option):
    done = oddwire("alerts", "--brokers", "127.0.0.1:1", "--kafka", option, status=2)
    assert "is refused" in done.stderr
    assert "hunter2" not in done.stderr
