"""A seeded run under faults on real Kafka, checked against `oddwire score`.

python -m tests.faults --client librdkafka --transactions 1000000 --faults 35
"""

import argparse
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import polars as pl

import oddwire
from oddwire_training.options import TrainOptions
from oddwire_training.simulate import START, simulate
from oddwire_training.training import train_frame
from tests.support import data
from tests.support.sabotage import program
from tests.support.stage import ODDWIRE, Stage
from tests.support.stage import oddwire as command
from tools.kafka_broker import Broker

FAULTS = ("kill", "pause", "swap", "join_or_leave", "restart_broker")
DAYS = 20
SESSION_S = 3


class Run:
    def __init__(self, broker, stage, client, seed, service):
        self.broker, self.stage, self.client, self.service = broker, stage, client, service
        self.random = random.Random(seed)
        self.live_file = stage.folder / "live.oddwire"
        self.running, self.model_files, self.expected = [], [], {}

    def prepare(self, transactions, seed):
        """Two models, what `oddwire score` makes of each row, and the labels in their topic."""
        folder, cards = self.stage.folder, transactions // DAYS // 2 + 50
        story = {"cards": cards, "seed": seed, "fraud_share": 0.01}
        history = simulate(days=10, **story)
        rows = simulate(days=DAYS + 1, start=START + timedelta(days=10), **story)
        rows = rows.drop("fraud_kind").head(transactions)
        rows.write_parquet(folder / "rows.parquet")
        for variant in (0, 1):
            options = {"seed": variant, "alert_rate": 0.02, "label_delay_s": 86_400}
            path = folder / f"{variant}.oddwire"
            train_frame(history, TrainOptions(network=False, **options)).model.save(path)
            command("score", path, folder / "rows.parquet", "--out", folder / "scores.parquet")
            flagged = pl.read_parquet(folder / "scores.parquet").filter("alert")
            self.expected[oddwire.load(path).version] = dict(flagged["id", "score"].rows())
            self.model_files.append(path)
        labels = ("--send=labels", "--label-delay=1d", "--fraud-labels-only")
        command("replay", folder / "rows.parquet", *self.stage.create(partitions=6).flags, *labels)
        self.swap()
        return rows

    def send(self, rows, seconds):
        """Evenly over the run, with one bad message in a hundred. Returns the bad ones."""
        bad, began, steps = [], time.monotonic(), max(int(seconds * 20), 1)
        with self.stage.producer() as produce:
            for step, some in enumerate(rows.iter_slices(-(-rows.height // steps))):
                time.sleep(max(began + seconds * step / steps - time.monotonic(), 0))
                for message in data.dicts(some):
                    if message["id"].endswith("00"):
                        bad.append(data.encoded({**message, "amount": "lots"}))
                        produce(bad[-1], message["card"])
                    produce(message, message["card"])
        return bad

    def start(self):
        replica = self.stage.start(self.live_file, client=self.client, program=self.service)
        self.running.append(replica)

    def victim(self):
        replica = self.running.pop(self.random.randrange(len(self.running)))
        replica.until(lambda: replica.events("assigned"))
        return replica

    def kill(self):
        self.victim().kill()
        self.start()

    def pause(self):
        replica = self.victim()
        replica.process.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_S + 3)
        replica.process.send_signal(signal.SIGCONT)
        self.running.append(replica)

    def swap(self):
        self.model_files.reverse()
        oddwire.load(self.model_files[0]).save(self.live_file)

    def join_or_leave(self):
        self.victim().stop() if len(self.running) == 3 else self.start()

    def restart_broker(self):
        for replica in self.running:
            replica.until(lambda r=replica: r.events("assigned"))
        self.random.choice([self.broker.kill, self.broker.stop])()
        self.broker.start()

    def differences(self, bad):
        alerts, found = self.stage.alerts(), Counter()
        ids = {}
        for alert in alerts:
            name, expected = alert["transaction_id"], self.expected[alert["model"]]
            found["spurious alerts"] += name not in expected
            found["unequal scores"] += expected.get(name, alert["score"]) != alert["score"]
            found["repeats with another id"] += (
                ids.setdefault(name, alert["alert_id"]) != alert["alert_id"]
            )
        # Which model saw a row is not known, so an alert is owed where both would give one.
        first, second = self.expected.values()
        found["missing alerts"] = len((first.keys() & second.keys()) - ids.keys())
        letters = {letter["value"] for letter in self.stage.dead_letters()}
        found["missing dead letters"] = len(set(bad) - letters)
        found["spurious dead letters"] = len(letters - set(bad))
        seen = {"alerts": len(ids), "repeats": len(alerts) - len(ids), "dead letters": len(letters)}
        return dict(+found), seen | {"models": len({alert["model"] for alert in alerts})}


def fault_run(folder, client, transactions, faults, seed=0, service=ODDWIRE):
    """Returns what differs from `oddwire score`, and what was seen."""
    with Broker() as broker, Stage(broker.address, "faults", folder) as stage:
        run = Run(broker, stage, client, seed, service)
        rows = run.prepare(transactions, seed)
        run.start()
        run.start()
        run.running[0].ready()
        with ThreadPoolExecutor(1) as pool:
            share, bad = -(-rows.height // len(faults)), []
            for i, fault in enumerate(faults):
                sending = pool.submit(run.send, rows.slice(i * share, share), 5)
                time.sleep(run.random.uniform(1.5, 3.5))
                getattr(run, fault)()
                bad += sending.result()
        stage.until_committed(rows.height + len(bad))
        for replica in run.running:
            replica.ready().stop()
        differences, seen = run.differences(bad)
        return differences, {"transactions": rows.height, **seen, "faults": dict(Counter(faults))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--client", default="kafka-python")
    parser.add_argument("--transactions", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=35)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--commit-first", action="store_true", help="plant a bug; the run must fail"
    )
    given = parser.parse_args()
    faults = [FAULTS[i % len(FAULTS)] for i in range(given.faults)]
    random.Random(given.seed).shuffle(faults)
    service = program("commit_before_publishing") if given.commit_first else ODDWIRE
    with tempfile.TemporaryDirectory() as folder:
        differences, seen = fault_run(
            Path(folder), given.client, given.transactions, faults, given.seed, service
        )
    print(json.dumps({"differences": differences, **seen}))
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
