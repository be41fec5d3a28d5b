import configparser
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import kafka
import pytest
import yaml

from tools.kafka_broker import Broker, missing_tools

ROOT = Path(__file__).parents[1]
PROMETHEUS = ROOT / "deploy" / "prometheus"
GRAFANA = ROOT / "deploy" / "grafana"


def load(path):
    return yaml.safe_load(path.read_text())


RULES = [rule for group in load(PROMETHEUS / "rules.yml")["groups"] for rule in group["rules"]]
SERVICES = load(ROOT / "docker-compose.yml")["services"]


def run(program, *arguments, **environment):
    if not shutil.which(program):
        source = {
            "promtool": "Debian's prometheus",
            "docker-compose": "conda-forge's docker-compose",
        }
        pytest.skip(f"needs {program} on PATH: install {source[program]} package")
    done = subprocess.run(
        [program, *arguments],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compose_config(password=""):
    config = run("docker-compose", "config", "--format=json", GRAFANA_ADMIN_PASSWORD=password)
    return json.loads(config)["services"]


def test_prometheus_accepts_its_configuration():
    output = run("promtool", "check", "config", "--lint-fatal", PROMETHEUS / "prometheus.yml")
    assert f"{len(RULES)} rules found" in output


def test_rules_fire_when_they_should():
    assert "SUCCESS" in run("promtool", "test", "rules", PROMETHEUS / "rules.test.yml")


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_rule_has_a_delay_a_severity_a_runbook_and_both_tests(rule):
    name = rule["alert"]
    assert rule["for"]
    assert rule["labels"]["severity"] in {"warning", "critical"}
    assert rule["annotations"]["runbook_url"] == f"docs/runbooks.md#{name.lower()}"
    assert f"\n## {name}\n" in (ROOT / "docs" / "runbooks.md").read_text()
    tests = load(PROMETHEUS / "rules.test.yml")["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {bool(case["exp_alerts"]) for case in cases if case["alertname"] == name} == {
        True,
        False,
    }


def test_compose_publishes_on_loopback_only_and_mounts_what_exists():
    services = compose_config().values()
    assert {port.get("host_ip") for s in services for port in s.get("ports", [])} == {"127.0.0.1"}
    mounts = [volume for s in services for volume in s["volumes"] if volume["type"] == "bind"]
    assert {Path(mount["source"]).exists() for mount in mounts} == {True}


def test_images_are_pinned_and_servers_have_health_checks():
    images = [service["image"] for service in SERVICES.values() if "build" not in service]
    images += re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert [image for image in images if not re.search(r":v?\d+\.\d+\.\d+", image)] == []
    checked = {name for name, service in SERVICES.items() if "healthcheck" in service}
    assert checked == {"kafka", "detector", "prometheus", "grafana"}


def test_the_detector_can_be_scaled_and_each_replica_is_discovered():
    [job] = load(PROMETHEUS / "prometheus.yml")["scrape_configs"]
    [discovery] = job["dns_sd_configs"]
    [name] = discovery["names"]
    assert SERVICES[name]["command"][0] == "run"
    assert not {"ports", "container_name"} & set(SERVICES[name])
    assert f":{discovery['port']}/readyz" in SERVICES[name]["healthcheck"]["test"][-1]


@pytest.mark.parametrize(("password", "override"), [("", ""), ("chosen", "false")])
def test_grafana_gets_an_admin_only_with_a_password(password, override):
    settings = configparser.ConfigParser()
    settings.read(GRAFANA / "grafana.ini")
    assert settings["security"]["disable_initial_admin_creation"] == "true"
    assert settings["auth.anonymous"]["org_role"] == "Viewer"
    assert compose_config(password)["grafana"]["environment"] == {
        "GF_SECURITY_ADMIN_PASSWORD": password,
        "GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION": override,
    }


@pytest.mark.skipif(missing_tools() is not None, reason=str(missing_tools()))
def test_a_real_broker_starts_with_the_compose_settings(tmp_path):
    free = Broker(tmp_path, secure=True)
    addresses = {"9092": free.address, "9093": free.tls_address, "19092": free.sasl_address}
    properties = {
        # The image's own rule for turning variables into settings.
        name.removeprefix("KAFKA_").lower().replace("_", "."): re.sub(
            r"[\w.]*:(\d+)", lambda address: addresses[address[1]], str(value)
        )
        for name, value in SERVICES["kafka"]["environment"].items()
    }
    with Broker(tmp_path, properties=properties | {"log.dirs": tmp_path / "data"}):
        producer = kafka.KafkaProducer(bootstrap_servers=addresses["19092"])
        offset = producer.send("transactions", b"{}").get(30).offset
        producer.close()
    assert offset == 0
