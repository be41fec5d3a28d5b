"""The demo: train, start a broker and the service, send traffic, and watch as any user could."""

import json
import math
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from oddwire.errors import OddwireError
from oddwire.features.schema import Roles
from oddwire.features.values import DAY_S
from oddwire.frames import times_of
from oddwire.kafka.cluster import Cluster
from oddwire.kafka.embedded import embedded_broker
from oddwire.kafka.following import follow_alerts
from oddwire.settings import Connection, Topics
from oddwire_training.options import TrainOptions
from oddwire_training.roles import guess_roles
from oddwire_training.simulate import simulate
from oddwire_training.tables import read_table
from oddwire_training.tables.ordering import ROW
from oddwire_training.traffic.encoding import Plan
from oddwire_training.traffic.gauges import Gauges
from oddwire_training.traffic.screen import Screen
from oddwire_training.traffic.sender import Sender
from oddwire_training.traffic.sources import SIMULATED_ROLES, from_simulator
from oddwire_training.training import train_frame

_CARDS, _HISTORY_DAYS = 1000, 45
_RATE = 2000
_MOST_LAG = 4000
"""Far below what the embedded broker keeps before it drops records."""


def run_demo(seconds: float, data: Path | None, say: Callable[[str], None]) -> None:
    history, roles, traffic, delay_s = _from_file(data) if data else _simulated()
    say(f"Training on {history.height:,} payments. The first run also compiles the scorer.")
    options = TrainOptions(roles=roles, test_share=0, label_delay_s=delay_s, network=False)
    model = train_frame(history, options, say).model
    with ExitStack() as stack:
        path = Path(stack.enter_context(TemporaryDirectory()), "demo.oddwire")
        model.save(path)
        brokers = stack.enter_context(embedded_broker())
        cluster, topics = Cluster(Connection(brokers=brokers), "librdkafka"), Topics()
        sender = Sender(cluster, topics, Plan(roles=roles, rate=_RATE, label_delay_s=delay_s))
        say("Starting the service")
        gauges = stack.enter_context(_service(path, brokers))
        screen = stack.enter_context(Screen(brokers, gauges))
        _show(cluster, sender, traffic, screen, time.monotonic() + seconds)


def _show(
    cluster: Cluster, sender: Sender, traffic: Iterable[pl.DataFrame], screen: Screen, end_s: float
) -> None:
    stop, gauges = threading.Event(), screen.gauges

    def go_on() -> bool:
        while sender.transactions - gauges.consumed > _MOST_LAG and not stop.wait(0.01):
            pass
        return not stop.is_set() and time.monotonic() < end_s

    def send() -> None:
        sender.finish(remaining_labels=sender.send(traffic, go_on))

    with ThreadPoolExecutor(1) as pool:
        sending, settled_s = pool.submit(send), math.inf
        try:
            for alerts in follow_alerts(cluster, Topics().alerts_topic, from_start=True):
                screen.update(alerts)
                if sending.done() and gauges.consumed >= sender.transactions:
                    settled_s = min(settled_s, time.monotonic() + 3)  # recall takes a moment
                if time.monotonic() > settled_s:
                    break
        except KeyboardInterrupt:
            pass
        finally:
            stop.set()
    sending.result()


def _simulated() -> tuple[pl.DataFrame, Roles, Iterable[pl.DataFrame], float]:
    history = simulate(cards=_CARDS, days=_HISTORY_DAYS).drop("fraud_kind")
    return history, SIMULATED_ROLES, from_simulator(_CARDS, _HISTORY_DAYS, seed=0), DAY_S


def _from_file(path: Path) -> tuple[pl.DataFrame, Roles, Iterable[pl.DataFrame], float]:
    """Learn from the first 70%, and play the rest, with labels a tenth of that span late."""
    rows = read_table(path)
    roles = guess_roles(rows)
    times = times_of(rows, roles.time)
    order = np.argsort(times, kind="stable")
    rows, cut = rows.with_row_index(ROW)[order], rows.height * 7 // 10
    span_s = float(np.nan_to_num(times[order[-1]] - times[order[cut]]))
    return rows[:cut].drop(ROW), roles, rows[cut:].iter_slices(20_000), min(span_s / 10, 7 * DAY_S)


@contextmanager
def _service(model: Path, brokers: str) -> Iterator[Gauges]:
    """`oddwire run` itself, in a process of its own."""
    with socket.socket() as probe:
        port = 0 if probe.connect_ex(("127.0.0.1", 9464)) == 0 else 9464
    command = [sys.executable, "-m", "oddwire", "run", str(model), "--brokers", brokers]
    log = model.with_name("service.log")
    # Settings meant for the user's own service must not point this one at their cluster.
    env = {k: v for k, v in os.environ.items() if not k.startswith("ODDWIRE_") or "CARD_KEY" in k}
    with log.open("w") as stderr:
        process = subprocess.Popen([*command, "--metrics-port", str(port)], stderr=stderr, env=env)

    def require_running() -> None:
        if process.poll() is not None:
            raise OddwireError(f"The demo's service stopped:\n{log.read_text()[-2000:]}")

    try:
        while '"assigned"' not in log.read_text():
            require_running()
            time.sleep(0.1)
        line = next(line for line in log.read_text().splitlines() if "serving_metrics" in line)
        yield Gauges(json.loads(line)["url"])
    finally:
        process.terminate()
        process.wait()
