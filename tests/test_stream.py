"""The main job, through a broker."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import polars as pl
import pytest
from confluent_kafka import Producer

from tests.support import data
from tests.support.sabotage import program
from tests.support.stage import ODDWIRE, Replica, oddwire, until

ROOT = Path(__file__).parent.parent
USUAL = {**{f"v{i}": 0.1 for i in range(6)}, "amount": 12.5, "channel": "chip"}
ODD = {**USUAL, "v0": 9.0, "v1": 9.0}


def test_alerts_are_exactly_the_rows_that_score_flags(stage, plain_file, tmp_path, client):
    data.plain(3000, seed=2).drop("id").write_csv(tmp_path / "new.csv")
    oddwire("score", plain_file, tmp_path / "new.csv", "--out", tmp_path / "scores.csv")
    flagged = pl.read_csv(tmp_path / "scores.csv").filter("alert")
    oddwire("replay", tmp_path / "new.csv", *stage.flags, "--client", client)

    replica = stage.start(plain_file, client=client)
    replica.reaches(3000, "transactions_total", outcome="scored")
    replica.stop()

    alerts = stage.alerts()
    assert flagged.height > 30
    assert (
        sorted((a["transaction_id"], a["score"]) for a in alerts) == flagged["id", "score"].rows()
    )
    assert stage.committed() == 3000
    schema = json.loads((ROOT / "docs/schemas/alert.json").read_text())
    for alert in alerts:
        jsonschema.validate(alert, schema)
        assert alert["fired"]
        assert 0 < sum(reason["share"] for reason in alert["reasons"]) <= 1
    assert np.mean([a["reasons"][0]["feature"] in ("v0", "v1") for a in alerts]) > 0.9
    printed = oddwire("alerts", *stage.flags, "--json", "--no-follow", "--client", client).stdout
    assert sorted(map(json.loads, printed.splitlines()), key=str) == sorted(alerts, key=str)


def test_bad_messages_are_dead_lettered_and_their_neighbours_score(stage, plain_file, client):
    text = json.dumps(ODD)
    bad = {
        **{text.replace("12.5", v): "amount" for v in ("NaN", "1e999", "null", "true", '"12,50"')},
        text.replace('"v3"', '"other"'): "v3",
        "garbage": "not JSON",
        f"[{text}]": "one JSON object",
        text + text: "not JSON",
        "": "not JSON",
    }
    messages = [m for i, b in enumerate(bad) for m in (b.encode(), {**ODD, "id": i}, None)]
    stage.create().send(messages, partition=0)

    replica = stage.start(plain_file, client=client)
    stage.until_committed(len(messages))

    letters = sorted(stage.dead_letters(), key=lambda letter: int(letter["source.offset"]))
    assert [letter["value"].decode() for letter in letters] == list(bad)
    for i, (letter, named) in enumerate(zip(letters, bad.values(), strict=True)):
        assert named in letter["reason"]
        assert (letter["source.topic"], letter["source.offset"]) == (stage.input, str(3 * i))
    assert sorted(alert["transaction_id"] for alert in stage.alerts()) == list(range(len(bad)))
    for outcome in ("scored", "rejected", "skipped"):
        assert replica.metric("transactions_total", outcome=outcome) == len(bad)
    assert replica.metric("alerts_total") == replica.metric("dead_letters_total") == len(bad)
    assert "12.5" not in re.sub(r'"time": "[^"]*"', "", replica.log)


def test_a_kill_between_poll_and_publish_loses_nothing(stage, plain_file, client):
    stage.create().send([{**ODD, "id": i} for i in range(50)] + [ODD] * 5)
    assert (
        stage.start(
            plain_file, client=client, program=program("die_before_publishing")
        ).exit_status()
        == -9
    )
    assert stage.committed() == 0

    stage.start(plain_file, client=client)
    stage.until_committed(55)
    first = {alert["alert_id"] for alert in stage.alerts()}
    stage.group += "-again"
    stage.start(plain_file, client=client)
    stage.until_committed(55)

    assert len(first) == 55
    assert sorted(alert["alert_id"] for alert in stage.alerts()) == sorted(2 * list(first))


@pytest.mark.parametrize("fifth", [ODD, b"garbage"], ids=["alert", "dead letter"])
def test_the_commit_does_not_pass_a_failed_send(stage, plain_file, client, fifth):
    stage.create().send([USUAL] * 5 + [fifth, ODD, USUAL], partition=0)
    replica = stage.start(plain_file, client=client, program=program("fail_offset_5"))
    assert replica.exit_status() == 1
    assert "was not committed" in replica.log
    assert stage.committed() <= 5


def test_an_alert_that_the_broker_refuses_stops_the_commit(real_stage, plain_file, client):
    stage = real_stage.create().create(real_stage.alerts_topic, max_message_bytes=2000)
    stage.send([USUAL] * 5 + [{**ODD, "id": "x" * 3000}, ODD], partition=0)
    replica = stage.start(plain_file, client=client)
    assert replica.exit_status() == 2
    assert "max.message.bytes" in replica.log
    assert stage.committed() <= 5


def test_messages_past_the_limits_leave_their_position(real_stage, plain_file, client):
    stage = real_stage.create(max_message_bytes=4_000_000)
    stage.create(stage.dead_topic, max_message_bytes=400_000)
    deep = json.dumps(ODD)[:-1].encode() + b', "x": ' + b"[" * 40 + b"]" * 40 + b"}"
    sizes = [{**ODD, "note": "x" * size} for size in (300_000, 500_000, 2_000_000, 200_000)]
    stage.send([deep, *sizes], partition=0, config={"message.max.bytes": 4_000_000})

    stage.start(plain_file, client=client)
    stage.until_committed(5)

    letters = {int(letter["source.offset"]): letter for letter in stage.dead_letters()}
    assert {offset: letter["cause"] for offset, letter in letters.items()} == {
        0: "too_deep",
        **dict.fromkeys((1, 2, 3), "too_large"),
    }
    assert json.loads(letters[1]["value"]) == sizes[0]
    assert [int(letters[offset]["omitted.bytes"]) // 100_000 for offset in (2, 3)] == [5, 20]
    assert [alert["source"]["offset"] for alert in stage.alerts()] == [4]


def test_every_codec_is_read_and_aborted_input_is_not(real_stage, plain_file, client):
    stage, codecs = real_stage.create(), ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        stage.send([{**ODD, "id": codec, "pad": "x" * 999}], config={"compression.type": codec})
    producer = Producer({**stage.config, "transactional.id": stage.group})
    producer.init_transactions(60)
    for name, end in (("kept", producer.commit_transaction), ("gone", producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(stage.input, data.encoded({**ODD, "id": name}), partition=0)
        producer.flush(60)
        end(60)

    replica = stage.start(plain_file, client=client)
    stage.until_committed(len(codecs) + 4)

    assert sorted(alert["transaction_id"] for alert in stage.alerts()) == sorted([*codecs, "kept"])
    replica.reaches(0, "lag_records")
    assert replica.metric("expired_records_total") == 0


def test_it_waits_for_its_topic_and_loads_no_training_library(real_stage, plain_file):
    verbose = (sys.executable, "-X", "importtime", *ODDWIRE[1:])
    replica = real_stage.start(plain_file, client="kafka-python", program=verbose)
    replica.until(lambda: replica.events("waiting_for_topic"))
    assert replica.get("/healthz")[0] == 200
    assert replica.get("/readyz") == (503, f"topic {real_stage.input} does not exist\n")

    real_stage.create().send([ODD])
    replica.reaches(1, "alerts_total")
    assert replica.address.startswith("127.0.0.1:")
    replica.stop()
    imported = {line.split("|")[-1].strip().split(".")[0] for line in replica.log.splitlines()}
    assert "numba" in imported
    assert not imported & {"sklearn", "tensorflow", "keras", "polars", "oddwire_training"}


def test_settings_come_from_flags_then_variables_then_a_file(stage, plain_file, tmp_path):
    settings = tmp_path / "oddwire.toml"
    settings.write_text(
        f'brokers = "{stage.brokers}"\ngroup = "wrong"\ntopic = "wrong"\nmetrics-port = 0\n'
        f'alerts_topic = "{stage.alerts_topic}"\nkafka = ["fetch_max_wait_ms=20"]\n'
    )
    stage.create().send([ODD])
    command = [*ODDWIRE, "run", plain_file, "--config", settings, "--group", stage.group]
    env = {"ODDWIRE_TOPIC": stage.input, "ODDWIRE_GROUP": "also-wrong"}
    stage.replicas.append(Replica(command, tmp_path / "log", env))
    stage.until_committed(1)
    assert len(stage.alerts()) == 1


def test_the_example_subscriber_drops_repeats(stage, tmp_path):
    alerts = [
        {"alert_id": name, "transaction_id": name, "score": 4, "reasons": []} for name in "aabca"
    ]
    stage.create(stage.alerts_topic).send(alerts, stage.alerts_topic, key="alert_id")
    output = tmp_path / "out"

    def subscribe(lines):
        command = [ROOT / "examples/subscriber.py", stage.brokers, stage.alerts_topic, stage.group]
        with output.open("a") as out:
            process = subprocess.Popen([sys.executable, *command], cwd=tmp_path, stdout=out)
        until(lambda: len(output.read_text().splitlines()) >= lines or process.poll() is not None)
        process.terminate()
        assert process.wait() == 0

    subscribe(3)
    stage.send(
        [alerts[0], {**alerts[0], "alert_id": "d", "transaction_id": "d"}],
        stage.alerts_topic,
        partition=0,
    )
    subscribe(4)
    assert sorted(line.split()[0] for line in output.read_text().splitlines()) == list("abcd")
