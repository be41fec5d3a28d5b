"""The compose file's commands, a real Prometheus, and every query that we ship."""

import json
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
import yaml

from oddwire.service.endpoints import serving
from oddwire.service.health import Health
from oddwire.service.metrics import Metrics
from tests.support.stage import ODDWIRE, Replica, oddwire, until
from tools.dashboards import queries

ROOT = Path(__file__).parent.parent
RULES = ROOT / "deploy/prometheus/rules.yml"


@contextmanager
def prometheus(folder, replicas):
    """Yields a function from a query to its series."""
    if not shutil.which("prometheus"):
        pytest.skip("install Prometheus, such as with `apt install prometheus`")
    job = {"job_name": "oddwire", "static_configs": [{"targets": [r.address for r in replicas]}]}
    settings = {
        "global": {"scrape_interval": "1s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [job],
    }
    (folder / "prometheus.yml").write_text(yaml.dump(settings))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def ask(query):
        with closing(HTTPConnection(address, timeout=30)) as connection:
            connection.request("GET", "/api/v1/query?" + urlencode({"query": query}))
            answer = json.load(connection.getresponse())
        assert answer["status"] == "success", (query, answer)
        return [series for series in answer["data"]["result"] if series["value"][1] != "NaN"]

    def scraping():
        with suppress(OSError, ValueError):
            return len(ask("up == 1")) == len(replicas)

    command = ["prometheus", f"--web.listen-address={address}"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=series"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            until(scraping, "Prometheus")
            yield ask
        finally:
            process.kill()


def test_the_compose_commands_fill_every_panel(real_stage, tmp_path):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    here = {"kafka:9092": real_stage.brokers, "0.0.0.0": "127.0.0.1"}
    env = {
        "ODDWIRE_TOPIC": real_stage.input,
        "ODDWIRE_LABELS_TOPIC": real_stage.labels_topic,
        "ODDWIRE_GROUP": real_stage.group,
        "ODDWIRE_METRICS_PORT": "0",
    }

    def command(service):
        return [
            here.get(word, word.replace("/data", str(tmp_path)))
            for word in services[service]["command"]
        ]

    oddwire(*command("history"))
    oddwire(*command("train"))
    real_stage.replicas += [
        Replica([*ODDWIRE, *command(service)], tmp_path / f"{i}.log", env)
        for i, service in enumerate(("detector", "detector", "traffic"))
    ]
    *detectors, traffic = real_stage.replicas

    with prometheus(tmp_path, [detector.ready() for detector in detectors]) as ask:

        def empty_panels():
            variables = {"$job": "oddwire", "$instance": ".*", "$__rate_interval": "1m"}
            empty = []
            for title, query in queries():
                for name, value in variables.items():
                    query = query.replace(name, value)
                empty += [] if ask(query) else [title]
            return empty

        until(lambda: not empty_panels(), empty_panels)
        rules = [
            rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]
        ]
        firing = {rule["alert"] for rule in rules if ask(rule["expr"])}
        assert not firing & {"OddwireDown", "OddwireDeadLetters", "OddwireModelRefused"}
    traffic.stop()


def test_latency_quantiles_are_right_within_a_factor_of_two(plain_model, tmp_path):
    metrics, waits = Metrics(plain_model), {0.2: 0.0002, 0.5: 0.003, 0.9: 60.0}
    for seconds in [*waits.values()] * 100:
        metrics.alert([], 1000, 1 + seconds)
    with (
        serving("127.0.0.1", 0, metrics, Health(60)) as port,
        prometheus(tmp_path, [SimpleNamespace(address=f"127.0.0.1:{port}")]) as ask,
    ):
        for quantile, seconds in waits.items():
            (found,) = ask(f"histogram_quantile({quantile}, oddwire_latency_seconds_bucket)")
            assert seconds / 2 < float(found["value"][1]) < seconds * 2
