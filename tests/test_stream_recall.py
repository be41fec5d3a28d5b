"""Live recall and precision."""

import json
import time

import pytest

from tests.support import data
from tests.support.data import DAY_ONE
from tests.support.sabotage import program
from tests.support.stage import oddwire

DAY = 86_400
USUAL = {**{f"v{i}": 0.1 for i in range(6)}, "amount": 12.5, "channel": "chip"}
ODD = {**USUAL, "v0": 9.0, "v1": 9.0}


def at(day):
    return DAY_ONE + day * DAY


def label(name, day=None, fraud=True, **more):
    return {"id": name, "fraud": fraud, **({} if day is None else {"time": at(day)}), **more}


def counts(replica, window="all"):
    found = {s.labels["verdict"]: s.value for s in replica.series("decisions", window=window)}
    return tuple(found.get(verdict) for verdict in ("caught", "missed", "false", "unlabelled"))


def settles(replica, expected, window="all"):
    replica.until(lambda: counts(replica, window) == expected, f"{expected}")


@pytest.fixture
def stage(stage):
    return stage.create().create(stage.labels_topic, partitions=3)


def test_each_transaction_counts_once_by_its_latest_label(stage, plain_file, client):
    payments = {"a": (ODD, 0), "b": (USUAL, 20), "c": (ODD, 35), "d": (USUAL, 39.5), "e": (ODD, 40)}
    stage.send(
        [{**fields, "id": name, "time": at(day)} for name, (fields, day) in payments.items()]
    )
    replica = stage.start(plain_file, client=client)
    settles(replica, (0, 0, 0, 3))
    assert replica.metric("recall_ratio") is None

    frauds = [
        label(name, day, amount=10 + day, known_at=at(41)) for name, (_, day) in payments.items()
    ]
    stage.send(frauds[:4] * 2, stage.labels_topic, key="id")
    stage.send(frauds[:4], stage.labels_topic, key="id", config={"partitioner": "consistent"})
    settles(replica, (2, 2, 0, 1))
    assert [counts(replica, w) for w in ("1d", "7d", "30d")] == [
        (0, 1, 0, 1),
        (1, 1, 0, 1),
        (1, 2, 0, 1),
    ]
    assert replica.metric("recall_ratio", window="all") == 0.5
    assert replica.metric("money_recall_ratio", window="7d") == 45 / (45 + 49.5)
    assert replica.metric("precision_ratio") is None
    assert replica.metric("label_delay_seconds", quantile="0.5") == 13.5 * DAY
    maturity = [replica.metric("label_maturity_ratio", window=w) for w in ("1d", "30d")]
    assert 0 < maturity[0] < maturity[1] < 1

    # The reversal for "e" comes before the label that it reverses.
    reversals = [label(name, fraud=False, known_at=at(42)) for name in "be"]
    stage.send([*reversals, frauds[4], frauds[1]], stage.labels_topic, partition=0)
    settles(replica, (2, 1, 1, 0))
    assert replica.metric("precision_ratio", window="all") == 2 / 3
    assert replica.metric("precision_ratio", window="1d") == 0


def test_only_monitored_frauds_are_misses(stage, plain_file):
    stage.send([{**USUAL, "id": day, "time": at(day)} for day in range(31)], partition=0)
    stage.send([{**USUAL, "id": "absurd", "time": "2999-01-01"}], partition=0)
    stage.send([{**USUAL, "id": "bad", "time": at(31), "amount": None}], partition=1)
    outside = [label("before", -1), label(2, 2), label("early", 33)]
    stage.send([*outside, label(20, 20), label("bad", 31), label("undated")], stage.labels_topic)

    replica = stage.start(plain_file, "--horizon", "25d")
    settles(replica, (0, 3, 0, 0))
    assert counts(replica, "30d") == (0, 2, 0, 0)

    stage.send([{**ODD, "id": "early", "time": at(33)}], partition=2)
    settles(replica, (1, 3, 0, 0))


def test_a_fraud_in_an_unread_partition_is_not_yet_a_miss(real_stage, stage, plain_file):
    stage.send([label("late", 1), label("seen", 2)], stage.labels_topic)
    stage.send([{**USUAL, "id": "first", "time": at(0)}], partition=0)
    replica = stage.start(plain_file)
    stage.until_committed(1)
    replica.stop()
    replica = stage.start(plain_file, program=program("pause_partition_0")).ready()
    stage.send([{**ODD, "id": "late", "time": at(1)}], partition=0)
    stage.send([{**ODD, "id": "seen", "time": at(2)}], partition=1)
    stage.until_committed(2)
    time.sleep(4)  # long enough for the wrong figure to appear
    assert not counts(replica)[1]

    replica.stop()
    settles(stage.start(plain_file), (2, 0, 0, 0))


def test_figures_outlive_the_alert_and_label_topics(real_stage, stage, plain_file, client):
    stage.send([{**f, "id": i, "time": at(i)} for i, f in enumerate((ODD, USUAL, ODD))])
    junk = [b"junk", {"id": 1}, label(1, fraud="perhaps"), label(1, known_at="soon")]
    stage.send([label(0, 0), label(1, 1), *junk], stage.labels_topic)
    replica = stage.start(plain_file, client=client)
    settles(replica, (1, 1, 0, 1))
    replica.reaches(4, "dead_letters_total", source="labels")
    replica.stop()
    for topic in (stage.alerts_topic, stage.labels_topic):
        ends = stage.places(topic)
        for place in ends:
            place.offset = -1
        for deleted in stage.admin.delete_records(ends).values():
            deleted.result()

    stage.send([label(2, 2)], stage.labels_topic)
    settles(stage.start(plain_file, client=client), (2, 1, 0, 0))
    assert sorted(letter["value"] for letter in stage.dead_letters()) == sorted(
        map(data.encoded, junk)
    )


def test_every_replica_reports_what_evaluate_does(real_stage, stage, plain_file, tmp_path):
    rows = data.plain(4000, seed=3, fraud_share=0.05)
    rows.write_csv(tmp_path / "all.csv")
    offline = json.loads(oddwire("evaluate", plain_file, tmp_path / "all.csv", "--json").stdout)
    replicas = [stage.start(plain_file).ready(), stage.start(plain_file).ready()]
    for i, half in enumerate((rows[:2000], rows[2000:])):
        half.write_csv(tmp_path / "half.csv")
        oddwire("replay", tmp_path / "half.csv", *stage.flags, "--label-delay", "1h")
        replicas[i].kill()
        replicas[i] = stage.start(plain_file)

    assert 0 < offline["recall"] < 1
    for replica in replicas:
        for figure in ("recall", "precision"):
            replica.reaches(offline[figure], f"{figure}_ratio", window="all")
        replica.reaches(pytest.approx(offline["money_recall"]), "money_recall_ratio", window="all")
