"""Metrics, health, and changing the model under a running service."""

import time

import numpy as np
import polars as pl
import pytest
from confluent_kafka.admin import NewPartitions
from msgspec.structs import replace

import oddwire
from oddwire_training.options import TrainOptions
from oddwire_training.training import train_frame
from tests.support import data
from tests.support.sabotage import program
from tests.support.stage import Stage
from tools.kafka_broker import Broker

ROWS = data.dicts(data.plain(600, seed=4))


def test_the_number_of_series_does_not_grow_with_cards_or_errors(real_stage, card_file):
    stage, first = real_stage.create(), data.dicts(data.future(days=3))
    replica = stage.start(card_file)
    stage.send([*first, b"junk"], key="card")
    replica.until(lambda: replica.metric("decisions") is not None and replica.metric("score_drift"))
    before = len(replica.get("/metrics")[1].splitlines())

    stage.send(
        [{**first[0], "id": f"id-{i}", "card": f"new-{i}"} for i in range(100_000)], key="card"
    )
    stage.send(
        [b"junk" + b" x" * i for i in range(300)] + [{"id": "id-7", f"k{i}": 1} for i in range(300)]
    )
    stage.until_committed(len(first) + 100_601)

    page = replica.get("/metrics")[1]
    assert len(page.splitlines()) == before
    assert "id-7" not in page and "new-" not in page


def test_revoked_partitions_leave_no_series(real_stage, plain_file, client):
    first = real_stage.create().start(plain_file, client=client)
    first.until(lambda: len(first.series("lag_records")) == 4)
    second = real_stage.start(plain_file, client=client)

    def owned(replica):
        return {sample.labels["partition"] for sample in replica.series("lag_records")}

    first.until(lambda: len(owned(first)) == len(owned(second)) == 2)
    assert owned(first) | owned(second) == set("0123")


def test_new_partitions_are_taken_up_after_a_slow_rebalance(real_stage, plain_file, client):
    stage, often = real_stage.create(partitions=1), "topic.metadata.refresh.interval.ms=500"
    replica = stage.start(
        plain_file, "--kafka", often, client=client, program=program("assign_slowly")
    ).ready()
    stage.admin.create_partitions([NewPartitions(stage.input, 3)])[stage.input].result()
    replica.until(lambda: replica.events("assigned")[-1]["partitions"] == [0, 1, 2])
    stage.send(ROWS, key="id")
    stage.until_committed(len(ROWS))


def test_a_shift_raises_the_drift_of_that_feature_alone(stage, card_file):
    rows = data.future(days=8)
    replica = stage.create().start(card_file)
    stage.send(data.dicts(rows.with_columns(pl.col("checkout_seconds") * 2)), key="card")
    stage.until_committed(rows.height)
    drift = {sample.labels["feature"]: sample.value for sample in replica.series("feature_drift")}
    assert drift.pop("checkout_seconds") > 0.25
    assert len(drift) >= 6
    assert max(drift.values()) < 0.1


def test_models_swap_between_batches_and_bad_ones_are_refused(stage, plain_model, tmp_path, client):
    path = tmp_path / "live.oddwire"
    replace(plain_model, threshold=-1.0).save(path)
    original, versions = path.read_bytes(), [oddwire.load(path).version]
    replica = stage.create().start(path, client=client)
    sent = 0

    def traffic_until(outcome, count):
        nonlocal sent
        while replica.metric("model_reloads_total", outcome=outcome) < count or not sent:
            stage.send([{**ROWS[0], "id": sent + i} for i in range(20)])
            sent += 20
            time.sleep(0.05)

    traffic_until("swapped", 0)
    stage.until_committed(sent)
    path.write_bytes(original[:-9])
    traffic_until("refused", 1)
    train_frame(data.gaussian(200, seed=0), TrainOptions()).model.save(path)
    traffic_until("refused", 2)
    causes = [event["cause"] for event in replica.events("model_refused")]
    assert "cut short" in causes[0]
    assert "would reject current messages" in causes[1]
    assert [s.labels["version"] for s in replica.series("model_info")] == versions

    replace(plain_model, threshold=-2.0).save(path)
    versions.append(oddwire.load(path).version)
    traffic_until("swapped", 1)
    assert [s.labels["version"] for s in replica.series("model_info")] == versions[1:]
    path.write_bytes(original)
    traffic_until("swapped", 2)
    stage.until_committed(sent)

    alerts = stage.alerts()
    assert sorted(alert["transaction_id"] for alert in alerts) == list(range(sent))
    assert {alert["model"] for alert in alerts} == set(versions)


def test_a_stall_fails_health_and_then_rejoins(real_stage, plain_file, tmp_path, client):
    stage, hang = real_stage.create(), tmp_path / "hang"
    flags = ("--stall-timeout", "4s", "--kafka", "max.poll.interval.ms=3000")
    env = {"HANG_FILE": str(hang)}
    replica = stage.start(
        plain_file, *flags, client=client, program=program("hang_while_told"), env=env
    )
    replica.ready()
    time.sleep(5)
    assert replica.get("/healthz")[0] == replica.get("/readyz")[0] == 200  # idle is not stalled

    hang.touch()
    stage.send(ROWS)
    replica.until(lambda: replica.get("/healthz")[0] == 503)
    hang.unlink()
    stage.until_committed(len(ROWS))
    assert replica.ready().events("partitions_lost")

    hang.touch()
    stage.send(ROWS)
    assert replica.exit_status() == 1


def test_one_stalled_partition_fails_health_and_exits(real_stage, plain_file):
    replica = real_stage.create().start(
        plain_file, "--stall-timeout", "3s", program=program("pause_partition_0")
    )
    replica.ready()
    real_stage.send(ROWS, key="id")
    replica.until(lambda: "Partition 0" in replica.get("/healthz")[1])
    assert replica.exit_status() == 1


def test_reading_stops_while_nothing_is_acknowledged(real_stage, plain_model, tmp_path):
    replace(plain_model, threshold=-1.0).save(tmp_path / "model")
    real_stage.create().send(ROWS * 100)
    replica = real_stage.start(tmp_path / "model", program=program("never_acknowledge"))
    replica.until(lambda: "not acknowledging" in replica.get("/readyz")[1])
    assert 0 < replica.metric("transactions_total") < 24_000
    assert real_stage.committed() == 0


def test_work_resumes_by_itself_after_an_outage(needs_kafka, plain_model, tmp_path):
    replace(plain_model, threshold=-1.0).save(tmp_path / "model")
    with Broker() as broker:
        stages = [
            Stage(broker.address, name, tmp_path / name) for name in ("kafka-python", "librdkafka")
        ]
        with stages[0], stages[1]:
            for stage in stages:
                stage.folder.mkdir()
                stage.create().start(tmp_path / "model", client=stage.group).ready()
                stage.send(ROWS[:300])
            broker.kill()
            for (replica,) in (stage.replicas for stage in stages):
                replica.until(lambda r=replica: r.get("/readyz")[0] == 503)
                assert replica.get("/healthz")[0] == 200
            broker.start()
            for stage in stages:
                stage.send(ROWS[300:])
                stage.replicas[0].ready()
                stage.until_committed(len(ROWS))
                assert {a["transaction_id"] for a in stage.alerts()} == {row["id"] for row in ROWS}


@pytest.mark.parametrize("seed", [0, 1])
def test_no_bytes_stop_the_service(stage, card_file, seed):
    rng, good = np.random.default_rng(seed), data.dicts(data.future(days=2))
    stage.create(partitions=1).create(stage.labels_topic, partitions=1)
    messages = [data.mutated(good[i % len(good)], rng) for i in range(3000)]
    label = {"id": "x", "fraud": True, "time": good[0]["time"], "amount": 1, "merchant": "m"}
    stage.send([data.mutated(label, rng) for _ in range(1000)], stage.labels_topic)
    stage.send(messages, partition=0)

    replica = stage.start(card_file, client=("kafka-python", "librdkafka")[seed])
    stage.until_committed(len(messages))

    outcomes = {s.labels["outcome"]: s.value for s in replica.series("transactions_total")}
    assert sum(outcomes.values()) == len(messages)
    assert min(outcomes.values()) > 0
    letters = [letter for letter in stage.dead_letters() if letter["source.topic"] == stage.input]
    assert len(letters) == outcomes["rejected"]
    assert all(np.isfinite(alert["score"]) for alert in stage.alerts())
    assert len(replica.events("dead_letters")) <= 20
    replica.stop()
