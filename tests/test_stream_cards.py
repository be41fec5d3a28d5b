"""Card state in Kafka."""

import signal

import polars as pl
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import NewPartitions
from msgspec.structs import replace

import oddwire
from oddwire_training.options import TrainOptions
from oddwire_training.training import train_frame
from tests.support import data
from tests.support.sabotage import program
from tests.support.stage import oddwire as command
from tests.support.stage import until

FUTURE = data.future(days=4)
MESSAGES = data.dicts(FUTURE)


@pytest.fixture
def stage(real_broker, stage, request):
    return stage.create(partitions=getattr(request, "param", 4))


@pytest.fixture(scope="module")
def telling_file(card_model, tmp_path_factory):
    """Alerts on every transaction, so that every score can be compared."""
    path = tmp_path_factory.mktemp("telling") / "model.oddwire"
    replace(card_model, threshold=-1.0).save(path)
    return path


def scores_of(stage):
    found = {}
    for alert in stage.alerts():
        assert found.setdefault(alert["transaction_id"], alert["score"]) == alert["score"]
    return found


def expected(model, messages):
    return dict(zip((m["id"] for m in messages), model.score(messages).score, strict=True))


def test_scores_equal_the_files_as_replicas_die_and_join(stage, telling_file, tmp_path, client):
    FUTURE.write_parquet(tmp_path / "future.parquet")
    command("score", telling_file, tmp_path / "future.parquet", "--out", tmp_path / "s.parquet")
    command(
        "replay", tmp_path / "future.parquet", *stage.flags, "--send=labels", "--label-delay=1d"
    )
    thirds = [MESSAGES[i * len(MESSAGES) // 3 : (i + 1) * len(MESSAGES) // 3] for i in range(3)]

    first = stage.start(telling_file, client=client).ready()
    stage.send(thirds[0], key="card")
    second = stage.start(telling_file, client=client).ready()
    stage.send(thirds[1], key="card")
    first.kill()
    stage.start(telling_file, client=client)
    stage.send(thirds[2], key="card")
    second.stop()
    stage.until_committed(len(MESSAGES))

    assert scores_of(stage) == dict(pl.read_parquet(tmp_path / "s.parquet")["id", "score"].rows())


def test_a_crash_between_state_and_commit_counts_nothing_twice(stage, telling_file, card_model):
    stage.send(MESSAGES[:900], key="card")
    assert stage.start(telling_file, program=program("die_before_committing")).exit_status() == -9
    assert stage.committed() == 0
    stage.send(MESSAGES[900:], key="card")

    replica = stage.start(telling_file)
    stage.until_committed(len(MESSAGES))

    assert replica.metric("transactions_total", outcome="skipped") > 0
    assert scores_of(stage) == expected(card_model, MESSAGES)


def test_a_save_of_very_many_records_is_restored(stage, telling_file, card_model):
    stage.send(MESSAGES[:900], key="card")
    first = stage.start(telling_file, program=program("save_a_card_at_a_time"))
    stage.until_committed(900)
    first.kill()
    assert len(stage.read(f"{stage.group}-{stage.input}-cards")) > 200
    stage.send(MESSAGES[900:], key="card")
    stage.start(telling_file)
    stage.until_committed(len(MESSAGES))
    assert scores_of(stage) == expected(card_model, MESSAGES)


def test_a_join_during_restore_and_a_closing_marker(stage, telling_file, card_model, client):
    stage.send(MESSAGES[:900], key="card")
    replica = stage.start(telling_file, client=client)
    stage.until_committed(900)
    replica.stop()
    producer = Producer({**stage.config, "transactional.id": stage.group})
    producer.init_transactions(60)
    producer.begin_transaction()
    for partition in range(4):
        producer.produce(f"{stage.group}-{stage.input}-cards", b"x", b"0/x/0", partition)
    producer.flush(60)
    producer.abort_transaction(60)
    stage.send(MESSAGES[900:], key="card")

    slow = stage.start(telling_file, client=client, program=program("restore_slowly"))
    slow.until(lambda: slow.events("restoring_slowly"))
    assert slow.get("/readyz")[0] == 503
    assert slow.metric("restoring_partitions") == 4
    joiner = stage.start(telling_file, client=client).ready()
    stage.until_committed(len(MESSAGES))

    assert slow.process.poll() is joiner.process.poll() is None
    assert scores_of(stage) == expected(card_model, MESSAGES)


def test_a_replica_paused_while_taking_over_counts_nothing_twice(stage, telling_file, card_model):
    """It wakes with a batch in hand, and restores state that already holds that batch."""
    stage.send(MESSAGES[:900], key="card")
    paused = stage.start(telling_file, program=program("pause_with_a_batch_in_hand"))
    paused.until(lambda: paused.events("pausing"))
    other = stage.start(telling_file)
    stage.until_committed(900)
    other.stop()
    paused.process.send_signal(signal.SIGCONT)
    stage.send(MESSAGES[900:], key="card")
    stage.until_committed(len(MESSAGES))

    assert paused.metric("transactions_total", outcome="skipped") > 0
    assert not paused.events("offsets_went_back")
    assert scores_of(stage) == expected(card_model, MESSAGES)


def test_expired_offsets_are_counted_and_state_is_kept(stage, telling_file, card_model, client):
    stage.send(MESSAGES[:800], partition=0)
    replica = stage.start(telling_file, client=client)
    stage.until_committed(800)
    replica.stop()
    stage.send(MESSAGES[800:], partition=0)
    for deleted in stage.admin.delete_records([TopicPartition(stage.input, 0, 1000)]).values():
        deleted.result()

    replica = stage.start(telling_file, client=client)
    stage.until_committed(len(MESSAGES))

    replica.reaches(200, "expired_records_total")
    assert replica.events("records_expired")[0]["offset"] == 800
    assert scores_of(stage) == expected(card_model, MESSAGES[:800] + MESSAGES[1000:])


def test_a_rejected_message_leaves_its_card_alone(stage, telling_file, card_model):
    spoilt = [{**m, "id": "bad", "amount": "NaN"} for m in MESSAGES[:200]]
    stage.send([m for pair in zip(spoilt, MESSAGES, strict=False) for m in pair], key="card")
    stage.start(telling_file)
    stage.until_committed(400)
    assert scores_of(stage) == expected(card_model, MESSAGES[:200])


def test_input_not_keyed_by_card_stops_the_service(stage, card_file):
    stage.send(MESSAGES[:500], key="card")
    stage.send(MESSAGES[500:], key="card", config={"partitioner": "consistent"})
    replica = stage.start(card_file)
    assert replica.exit_status() == 2
    assert "Key every producer by card" in replica.log

    stage.start(card_file, "--allow-moved-cards")
    stage.until_committed(len(MESSAGES))


@pytest.mark.parametrize("stage", [2], indirect=True)
def test_cards_split_between_replicas_stop_them(stage, card_file):
    replicas = [stage.start(card_file) for _ in range(2)]
    until(lambda: all(len(replica.series("lag_records")) == 1 for replica in replicas))
    stage.send(MESSAGES, key="id")
    assert [replica.exit_status() for replica in replicas] == [2, 2]
    assert all("more than one partition" in replica.log for replica in replicas)


def test_more_partitions_stop_the_service(stage, card_file):
    replica = stage.start(card_file).ready()
    stage.send(MESSAGES[:100], key="card")
    stage.until_committed(100)
    stage.admin.create_partitions([NewPartitions(stage.input, 6)])[stage.input].result()
    assert replica.exit_status() == 2
    assert "from 4 to 6 partitions" in replica.log
    assert stage.start(card_file).exit_status() == 2


@pytest.mark.parametrize("stage", [1], indirect=True)
def test_idle_cards_expire_but_not_through_absurd_times(stage, card_file):
    replica, sent = stage.start(card_file), 0

    def pay(cards, time):
        nonlocal sent
        stage.send([{**MESSAGES[0], "card": card, "time": time} for card in cards])
        sent += len(cards)
        stage.until_committed(sent)

    pay([f"old-{i}" for i in range(100)], "2025-02-01T00:00:00Z")
    for year in (2900, 2901):
        pay(["odd"] * 20, f"{year}-01-01T00:00:00Z")
    replica.reaches(102, "cards")
    replica.stop()

    replica = stage.start(card_file)
    for month in (6, 7, 8):
        pay(["busy"] * 20, f"2025-0{month}-01T00:00:00Z")
    replica.reaches(3, "cards")
    replica.stop()
    assert stage.start(card_file).ready().events("cards_restored")[0]["cards"] == 3


def test_card_numbers_reach_no_output_and_need_their_key(stage, tmp_path):
    numbers = dict(zip(data.history()["card"].unique().sort(), data.card_numbers(), strict=False))
    history, future = (
        f.with_columns(pl.col("card").replace(numbers)) for f in (data.history(), FUTURE)
    )
    model = train_frame(history, TrainOptions(supervised=False, alert_rate=0.2)).model
    model.save(tmp_path / "model.oddwire")
    messages = data.dicts(future.head(500))
    number = messages[0]["card"]
    messages += [
        {**messages[0], "id": f"{number}-1", "amount": int(number), "channel": f"card {number}"},
        {**messages[0], "id": f"r-{'.'.join(number)}", "amount": 1e9},
    ]
    stage.send(messages, key="card")

    replica = stage.start(tmp_path / "model.oddwire")
    stage.until_committed(len(messages))

    topics = [
        stage.alerts_topic,
        *(f"{stage.group}-{stage.input}-{t}" for t in ("cards", "ledger")),
    ]
    written = b"".join(r.key() + r.value() for topic in topics for r in stage.read(topic))
    written += (tmp_path / "model.oddwire").read_bytes()
    written += (replica.log + replica.get("/metrics")[1]).encode()
    assert len(stage.alerts()) > 50
    assert {"[hidden]-1", "r-[hidden]"} <= {alert["transaction_id"] for alert in stage.alerts()}
    assert not [number for number in numbers.values() if number[:15].encode() in written]
    for env in ({"ODDWIRE_CARD_KEY": "another" * 9}, {"XDG_CONFIG_HOME": str(tmp_path)}):
        refused = stage.start(tmp_path / "model.oddwire", env=env)
        assert refused.exit_status() == 2
        assert "needs the card key" in refused.log


def test_a_model_without_a_key_stores_no_card_number(stage, card_file):
    stage.send([{**MESSAGES[0], "card": next(data.card_numbers())}, MESSAGES[1]], key="card")
    replica = stage.start(card_file)
    stage.until_committed(2)
    assert "no key to hide one" in stage.dead_letters()[0]["reason"]
    replica.reaches(1, "cards")


def test_state_carries_over_to_a_retrained_model(stage, telling_file, tmp_path):
    retrained = train_frame(
        data.history(), TrainOptions(seed=5, supervised=False, label_delay_s=data.LABEL_DELAY_S)
    ).model
    path = tmp_path / "live.oddwire"
    path.write_bytes(telling_file.read_bytes())
    replica = stage.start(path)
    stage.send(MESSAGES[:900], key="card")
    stage.until_committed(900)

    replace(retrained, threshold=-1.0).save(path)
    replica.reaches(1, "model_reloads_total", outcome="swapped")
    stage.send(MESSAGES[900:], key="card")
    stage.until_committed(len(MESSAGES))

    before, after = (expected(oddwire.load(file), MESSAGES) for file in (telling_file, path))
    assert scores_of(stage) == after | {m["id"]: before[m["id"]] for m in MESSAGES[:900]}
    assert len(stage.alerts()) == len(MESSAGES)
