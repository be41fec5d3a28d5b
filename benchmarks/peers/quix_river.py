"""Quix Streams with River's half-space trees: `BROKERS TOPIC GROUP ALERTS SAMPLE`.

The trees are trained beforehand and only score, which is River's fastest way.
"""

import json
import sys
from pathlib import Path

from quixstreams import Application
from river.anomaly import HalfSpaceTrees

brokers, topic, group, alerts, sample_file = sys.argv[1:]
sample = json.loads(Path(sample_file).read_text())
limits = {name: (min(r[name] for r in sample), max(r[name] for r in sample)) for name in sample[0]}
trees = HalfSpaceTrees(limits=limits, seed=0)
for row in sample:
    trees.learn_one(row)
threshold = sorted(map(trees.score_one, sample))[-len(sample) // 500]

app = Application(
    brokers,
    consumer_group=group,
    auto_offset_reset="earliest",
    commit_interval=1.0,
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
    state_dir=Path(sample_file).with_name("quix"),
    loglevel="ERROR",
)
scored = app.dataframe(app.topic(topic)).apply(lambda row: (row["id"], trees.score_one(row)))
scored.filter(lambda pair: pair[1] > threshold).to_topic(app.topic(alerts))
app.run()
