"""librdkafka's own broker, in this process, for the demo.

It keeps 5 MiB per partition and drops the oldest records without a word, so pace what is sent.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import confluent_kafka


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Yield its address, on loopback."""
    owner = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 3})
    (broker,) = owner.list_topics(timeout=10).brokers.values()
    yield f"{broker.host}:{broker.port}"
