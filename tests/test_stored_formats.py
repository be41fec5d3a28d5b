"""What format 1 wrote still opens, and gives the same scores. Never make these fixtures again.

The model has every kind of member, and alerts on every transaction. The state is the card and
ledger topics after 80 transactions and 30 labels, 10 of them fraud.
"""

import json
from base64 import b64decode
from pathlib import Path

import pytest

import oddwire

FOLDER = Path(__file__).parent / "fixtures/format1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def test_the_model_file():
    scores = oddwire.load(FOLDER / "model.oddwire").score(EXPECTED["messages"])
    assert scores.score == pytest.approx(EXPECTED["scores_from_model"], abs=1e-4)
    assert len(scores.detectors) == 6


def test_the_card_state_and_the_ledger(real_broker, stage):
    stage.create(partitions=1).send(EXPECTED["messages"], partition=0)
    for name, records in EXPECTED["state_after_80"].items():
        topic = f"{stage.group}-{stage.input}-{name}"
        stage.create(topic, partitions=1, cleanup_policy="compact")
        with stage.producer(topic=topic, partition=0) as produce:
            for key, value in records:
                produce(b64decode(value), b64decode(key))

    replica = stage.start(FOLDER / "model.oddwire")
    stage.until_committed(120)

    alerts = sorted(stage.alerts(), key=lambda alert: alert["source"]["offset"])
    assert [a["score"] for a in alerts] == pytest.approx(EXPECTED["scores_after_state"], abs=1e-4)
    replica.reaches(10 / 30, "precision_ratio", window="all")
