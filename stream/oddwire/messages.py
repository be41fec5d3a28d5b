"""The messages that oddwire publishes and reads. Their JSON Schemas are made from these types."""

import msgspec


class Reason(msgspec.Struct, gc=False):
    """One thing that made a transaction stand out, in the training file's own names and units.

    `share` is this feature's part, from 0 to 1, of what lifts the score above a usual one.
    """

    feature: str
    value: float | str | None
    usual: float | str | None
    share: float
    text: str


class Source(msgspec.Struct, gc=False):
    """Where the transaction lies in Kafka."""

    topic: str
    partition: int
    offset: int


class Alert(msgspec.Struct, gc=False):
    """A transaction that looks like fraud. It may come more than once, with the same `alert_id`.

    A score of 3 means that about one normal transaction in 10^3 scores as high.
    """

    alert_id: str
    transaction_id: str | int | float | bool | None
    time: str | float | None
    score: float
    threshold: float
    detectors: dict[str, float]
    fired: list[str]
    reasons: list[Reason]
    model: str
    source: Source


class Label(msgspec.Struct, gc=False, omit_defaults=True):
    """What became known about a transaction. The latest `known_at` wins.

    `time` is the transaction's. Times are ISO 8601, or epoch seconds or milliseconds. Without
    `known_at`, the record's Kafka timestamp counts.
    """

    id: str | int | float
    fraud: bool
    time: str | float | None = None
    amount: float | None = None
    merchant: str | int | float | None = None
    known_at: str | float | None = None
